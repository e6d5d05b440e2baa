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

struct Column {
  std::string name;
  std::string type;
  Affinity affinity = Affinity::Blob;
  Collation collation = Collation::Binary;
  /// Its place in stored rows, which never changes. Unused for the row id's alias, which is stored as the
  /// key.
  size_t stored_id = 0;
  /// These point into Table::definition, and may be null.
  const sql::Constraint* not_null = nullptr;
  const sql::Constraint* default_value = nullptr;
};

struct IndexColumn {
  size_t column;
  Collation collation;
  bool is_descending;
};

/// Its tree's keys are the columns' values and then the row id.
struct Index {
  std::string name;
  storage::TreeId tree{};
  std::vector<IndexColumn> columns;
  bool is_unique = false;
  bool is_primary_key = false;
  /// Made by a constraint of the table, and so not to be dropped alone.
  bool is_automatic = false;
  sql::OnConflict on_conflict = sql::OnConflict::Default;
};

struct ForeignKey {
  std::vector<size_t> columns;
  /// Names the parent, which is resolved only when needed: it may not exist yet.
  const sql::ForeignKey* definition;
};

struct Table {
  std::string name;
  storage::TreeId tree{};
  std::vector<Column> columns;
  /// By stored id: what rows older than the column hold.
  std::vector<Value> absent_values;
  /// The INTEGER PRIMARY KEY column.
  std::optional<size_t> rowid_alias;
  sql::OnConflict rowid_on_conflict = sql::OnConflict::Default;
  bool is_autoincrement = false;
  /// In order of creation.
  std::vector<Index> indexes;
  std::vector<const sql::Constraint*> checks;
  std::vector<ForeignKey> foreign_keys;
  std::shared_ptr<const sql::CreateTable> definition;

  std::optional<size_t> find_column(std::string_view column_name) const;
  /// Rows in memory have a value for each column and then the row id. This is the place of the latter.
  size_t rowid_position() const { return columns.size(); }
  bool is_rowid(size_t position) const { return position == rowid_position() || position == rowid_alias; }
  storage::TreeShape shape() const { return {storage::KeyKind::RowId, 0, absent_values}; }
};

bool is_rowid_name(std::string_view name);

/// Checks a definition, and describes the table with its automatic indexes. Their trees are left unset.
Table describe_table(std::shared_ptr<const sql::CreateTable> definition);
Index describe_index(const sql::CreateIndex& definition, const Table& table);

/// Throws if there is no such collation.
Collation collation_named(std::string_view name, size_t offset);

}  // namespace skerry::catalog
