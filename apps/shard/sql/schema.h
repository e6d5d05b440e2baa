#pragma once

#include <span>
#include <string>
#include <vector>

#include "drivers/connection.h"
#include "sql/tokens.h"

namespace skerry::shard {

struct TableColumn {
  /// Typed is any other type that a word could fail to convert to.
  enum class Kind : uint8_t { Other, Integer, Float, Uuid, Typed };

  std::string name;
  Kind kind = Kind::Other;
  bool is_generated = false;
  /// Its place in the primary key, from 1, or 0.
  int64_t key_position = 0;
  bool operator==(const TableColumn&) const = default;
};

struct ForeignKey {
  std::string parent;
  /// The child's and the parent's.
  std::vector<std::pair<std::string, std::string>> columns;
};

struct Table {
  const TableColumn* find(std::string_view column) const;
  std::vector<const TableColumn*> primary_key() const;

  std::string name;
  std::vector<TableColumn> columns{};
  std::vector<ForeignKey> foreign_keys{};
  bool has_transactions = true;
  /// Empty unless it is sharded.
  std::string key_column{};
};

/// A shard's tables, without the router's own, with parents before their children.
struct Schema {
  static Schema read(Connection& connection, const Config& config);

  const Table* find(std::string_view table) const;
  /// All that hold a key's rows, with the aliases last. Throws if that is not certain.
  std::vector<Table> sharded_tables(const Config& config, const std::string& shard) const;
  /// Empty if there is none in the tables and their columns.
  std::string difference_from(const Schema& other) const;

  std::vector<Table> tables;
  /// Those that the configuration lists, though they lie outside PostgreSQL's search path.
  std::vector<std::string> hidden_tables;
};

/// The condition for the rows of these keys. It may also pass other spellings of them, as the column
/// compares.
Sql key_filter(const Table& table, std::span<const Key> keys, Dialect dialect);
/// A step for each table that gives a row if one of the keys has any there.
Steps probe_rows(std::span<const Table> tables, std::span<const Key> keys, Dialect dialect);
bool has_any_row(std::span<const Result> results);

/// Inserts rows in statements of a bounded size. `values` holds them one after the other.
void append_inserts(Steps& steps, const std::string& head, size_t width, std::span<const Value> values);

}  // namespace skerry::shard
