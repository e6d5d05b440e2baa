#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/compare.h"
#include "base/convert.h"
#include "sql/ast.h"
#include "storage/checkpoint.h"

namespace skerry::catalog {

class Collations;
class SearchIndex;

/// A connection numbers its databases: these two, and then those attached.
inline constexpr size_t kMainDatabase = 0;
inline constexpr size_t kTempDatabase = 1;
inline constexpr size_t kMostDatabases = 12;

/// The n of VECTOR(n) or VECTOR_INT8(n), or zero for another type. An error names `subject`.
size_t dimension_of(std::string_view declared_type, std::string_view subject, uint32_t offset);
bool is_int8_type(std::string_view vector_type);

struct Column {
  std::string name;
  std::string type;
  Affinity affinity = Affinity::Blob;
  Collation collation = Collation::Binary;
  /// Its place in stored rows. Unused for the row id's alias, which is stored as the key.
  size_t stored_id = 0;
  /// What to do about a NULL, if the column may not hold one.
  std::optional<sql::OnConflict> not_null{};
  /// The one type that a STRICT table lets it hold, or Null for any.
  Type strict_type = Type::Null;
  /// These point into Table::definition, and may be null. Virtual columns are stored like the others.
  const sql::Constraint* default_value = nullptr;
  const sql::Constraint* generated = nullptr;
  /// Of a column of vectors, and otherwise zero.
  size_t dimension = 0;
  bool is_int8 = false;

  /// The value as the column stores it. Throws if it is no vector for a column of vectors.
  ValueView conform(ValueView value, Arena& arena) const;
};

struct IndexColumn {
  static constexpr size_t kExpression = SIZE_MAX;

  size_t column;
  Collation collation;
  bool is_descending;
  /// Set if `column` is kExpression.
  const sql::Expr* expression = nullptr;
};

/// Its tree's keys are the columns' values and then the row id, unless it is a search index.
struct Index {
  std::string name;
  storage::TreeId tree{};
  List<IndexColumn> columns;
  /// An index of a WITHOUT ROWID table that is not unique has the primary key after these.
  size_t declared_count = 0;
  /// The columns that its keys and its condition depend on.
  List<size_t> inputs;
  bool is_unique = false;
  bool is_primary_key = false;
  bool has_expressions = false;
  /// Its tree cannot be ordered by the bytes of the values: see exec/index_tree.h.
  bool has_host_collation = false;
  sql::OnConflict on_conflict = sql::OnConflict::Default;
  /// Null for one that a constraint of the table has made, and that cannot be dropped alone.
  std::shared_ptr<const sql::CreateIndex> definition;
  /// Set for one that was made with USING: see catalog/search.h. Its `inputs` are its columns, and then those
  /// that its options name.
  std::shared_ptr<const SearchIndex> search{};
  List<sql::Name> option_columns{};
  /// With content=false: the table stores NULL in its columns, so it cannot be made again from the table.
  bool is_contentless = false;

  storage::TreeShape shape() const;
  bool is_ordered_by(size_t position) const { return !search && columns[0].column == position; }
  const sql::Expr* condition() const { return definition ? definition->where.get() : nullptr; }
  bool is_plain() const { return !has_expressions && condition() == nullptr; }
};

struct ForeignKey {
  List<size_t> columns;
  /// Names the parent, which is resolved only when needed: it may not exist yet.
  const sql::ForeignKey* definition;
};

/// A WITHOUT ROWID table has row ids like any other, which no statement can see.
struct Table {
  std::string name;
  size_t database = kMainDatabase;
  storage::TreeId tree{};
  List<Column> columns;
  /// By stored id: what rows older than the column hold.
  std::vector<Value> absent_values;
  /// The INTEGER PRIMARY KEY column.
  std::optional<size_t> rowid_alias;
  sql::OnConflict rowid_on_conflict = sql::OnConflict::Default;
  bool is_autoincrement = false;
  bool is_without_rowid = false;
  bool is_strict = false;
  /// Stands for a view that is written through INSTEAD OF triggers, and has only names and columns.
  bool is_view = false;
  /// In order of creation.
  List<Index> indexes;
  List<const sql::Constraint*> checks;
  List<ForeignKey> foreign_keys;
  /// The generated columns, each after those that it depends on.
  List<size_t> generated_columns;
  std::shared_ptr<const sql::CreateTable> definition;

  std::optional<size_t> find_column(std::string_view column_name) const;
  /// Also knows the row id's names, and gives its alias the row id's position.
  std::optional<size_t> find_position(std::string_view column_name) const;
  /// Rows in memory have a value for each column and then the row id. This is the place of the latter.
  size_t rowid_position() const { return columns.size(); }
  bool is_rowid(size_t position) const { return position == rowid_position() || position == rowid_alias; }
  std::string type_of(size_t position) const {
    return position < columns.size() ? columns[position].type
           : rowid_alias             ? columns[*rowid_alias].type
                                     : "INTEGER";
  }
  bool shows_rowid() const { return !is_without_rowid && !is_view; }
  /// Null if there is none, or it is the row id.
  const Index* primary_key() const;
  /// Newest first, but those declared to REPLACE come last, as in SQLite.
  List<const Index*> indexes_in_checking_order() const;
  /// The columns that an expression of the table's own names.
  List<size_t> inputs_of(const sql::Expr& expr) const;
  storage::TreeShape shape() const { return {storage::KeyKind::RowId, 0, absent_values}; }
};

bool is_rowid_name(std::string_view name);

/// Checks a definition, and describes the table with its automatic indexes. Their trees are left unset.
Table describe_table(std::shared_ptr<const sql::CreateTable> definition, Collations& collations);
Index describe_index(std::shared_ptr<const sql::CreateIndex> definition, const Table& table,
                     Collations& collations);

}  // namespace skerry::catalog
