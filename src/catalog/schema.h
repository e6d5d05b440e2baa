#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/table.h"
#include "storage/view.h"

namespace skerry::catalog {

inline constexpr std::string_view kSequenceTableName = "sqlite_sequence";

/// A row of the catalog tree. Its first five fields are the columns of sqlite_schema.
struct Entry {
  int64_t rowid = 0;
  std::string type;
  std::string name;
  std::string table_name;
  storage::TreeId tree{};
  /// Empty for an automatic index.
  std::string sql;
  /// For a table: each column's stored id, as two bytes.
  std::string stored_ids{};

  std::vector<ValueView> to_row() const;
};

/// The rows of the settings tree.
enum class Setting : uint8_t { SchemaVersion = 1, LastTreeId = 2, UserVersion = 3 };
int64_t read_setting(const storage::View& view, Setting setting);

/// The tables, indexes and views of one database. It belongs to one connection, which changes only a fresh
/// copy.
class Schema {
 public:
  static Schema load(const storage::View& view);

  /// Includes sqlite_schema itself.
  const Table* find_table(std::string_view name) const;
  const sql::CreateView* find_view(std::string_view name) const;
  const Entry* find_entry(std::string_view name) const;
  /// In order of creation.
  std::vector<const Entry*> entries() const;
  std::vector<const Table*> tables() const;

  struct Reference {
    const Table* child;
    const ForeignKey* key;
  };
  std::vector<Reference> references_to(const Table& parent) const;

  /// An index's table must have been added before it, and be removed after it.
  void add(Entry entry);
  void remove(const Entry& entry);

  int64_t version = 0;

 private:
  struct Object {
    /// The name in lower case.
    std::string key;
    Entry entry;
    std::optional<Table> table;
    std::shared_ptr<const sql::CreateView> view;
  };
  using Objects = std::vector<std::shared_ptr<const Object>>;

  Objects::const_iterator place_of(std::string_view key) const;
  const Object* find(std::string_view name) const;
  Table& copy_table_for_change(std::string_view name);

  /// In order of key.
  Objects objects_;
  /// By the parent's key. Made when first needed.
  mutable std::shared_ptr<const std::multimap<std::string, Reference>> references_;
};

/// sqlite_schema, which is the catalog tree read as a table.
const Table& schema_table();

/// Parses the text of a CREATE statement of a known kind.
template <typename Create>
std::shared_ptr<const Create> parse_definition(std::string_view sql);

}  // namespace skerry::catalog
