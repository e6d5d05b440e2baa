#include "admin/rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_set>

#include "errors.h"
#include "key.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

/// Far below MariaDB's default limit on a packet, though values double in size there.
constexpr size_t kBytesPerTrip = 1 << 20;
constexpr size_t kValuesPerTrip = 8192;

}  // namespace

void Digest::add(std::span<const Value> row) {
  ++rows;
  for (uint64_t half = 0; half < 2; ++half) {
    uint64_t hash = half;
    for (const ValueView value : row) {
      const auto number =
          std::bit_cast<std::array<char, 8>>(value.type() == Type::Real ? std::bit_cast<int64_t>(value.real())
                                             : value.type() == Type::Integer ? value.integer()
                                                                             : 0);
      hash = hash_of(value.has_bytes() ? value.bytes() : std::string_view(number.data(), number.size()),
                     hash * 31 + static_cast<uint64_t>(value.type()));
    }
    sums[half] += hash;
  }
}

std::string exact_value(const TableColumn& column, Dialect dialect) {
  const std::string name = quoted_name(column.name, dialect);
  if (dialect == Dialect::Postgresql) return name + "::text";
  // MySQL writes a FLOAT with six digits.
  return column.kind == TableColumn::Kind::Float ? name + " + 0e0" : name;
}

Steps defer_constraints(Dialect dialect) {
  if (dialect == Dialect::Mysql) return {};
  return {Step(dialect == Dialect::Sqlite ? "PRAGMA defer_foreign_keys = ON" : "SET CONSTRAINTS ALL DEFERRED")
              .once()};
}

std::vector<const TableColumn*> Rows::stored_columns() const {
  std::vector<const TableColumn*> columns;
  for (const TableColumn& column : table_.columns) {
    if (!column.is_generated) columns.push_back(&column);
  }
  return columns;
}

Digest Rows::read(Connection& connection, const RowSink& each) const {
  const bool is_sharded = !table_.key_column.empty();
  const std::string table = quoted_name(table_.name, dialect_);
  std::vector<Sql> list;
  for (const TableColumn* column : stored_columns()) list.emplace_back(exact_value(*column, dialect_));
  const size_t width = list.size();
  if (is_sharded) list.emplace_back(exact_value(*table_.find(table_.key_column), dialect_));
  Sql query = "SELECT " + join(list) + Sql(" FROM " + table);
  if (is_sharded) query += " WHERE " + key_filter(table_, keys_, dialect_);
  // A row usually refers to an earlier one.
  if (std::ranges::count(table_.foreign_keys, table_.name, &ForeignKey::parent) != 0 &&
      !table_.primary_key().empty())
    query += " ORDER BY " + table + "." + quoted_name(table_.primary_key().back()->name, dialect_);

  std::unordered_set<std::string_view> keys;
  for (const Key& key : keys_) keys.insert(key.text());
  Digest digest;
  const RowSink take = [&](std::span<const Value> row) {
    if (const std::string key = row.back().view().to_string(); is_sharded && !keys.contains(key)) {
      fail(Fault::Inconsistent,
           fmt::format("table {} has rows for {}, which it takes for the same key, though the router "
                       "does not. Give a key exactly as its column shows it",
                       table_.name, key));
    }
    digest.add(row.first(width));
    if (each) each(row.first(width));
  };
  connection.run(Step(std::move(query)).into(take));
  return digest;
}

Digest Rows::copy(Connection& source, Connection& target) const {
  std::vector<Sql> names;
  for (const TableColumn* column : stored_columns()) names.emplace_back(quoted_name(column->name, dialect_));
  // A constraint of SQLite's may say to replace the row that is in the way.
  const std::string head =
      fmt::format("INSERT {}INTO {} ({}){}", dialect_ == Dialect::Sqlite ? "OR ABORT " : "",
                  quoted_name(table_.name, dialect_), join(names).text,
                  dialect_ == Dialect::Postgresql ? " OVERRIDING SYSTEM VALUE" : "");
  std::vector<Value> values;
  size_t bytes = 0;
  const auto flush = [&] {
    Steps steps;
    append_inserts(steps, head, names.size(), values);
    if (!steps.empty()) target.run(steps);
    values.clear();
    bytes = 0;
  };
  const Digest digest = read(source, [&](std::span<const Value> row) {
    for (const ValueView value : row) bytes += value.has_bytes() ? value.bytes().size() : 0;
    values.insert(values.end(), row.begin(), row.end());
    if (bytes >= kBytesPerTrip || values.size() >= kValuesPerTrip) flush();
  });
  flush();
  if (dialect_ == Dialect::Postgresql && digest.rows != 0) advance_sequences(target);
  return digest;
}

/// The other engines do so by themselves. A sequence with a larger step keeps shards' ids apart, and is left.
void Rows::advance_sequences(Connection& target) const {
  const std::string table = quoted_name(table_.name, dialect_);
  Steps steps;
  for (const TableColumn& column : table_.columns) {
    if (column.kind != TableColumn::Kind::Integer) continue;
    Sql greatest = fmt::format("SELECT max({}) FROM {}", quoted_name(column.name, dialect_), table);
    if (!table_.key_column.empty()) greatest += " WHERE " + key_filter(table_, keys_, dialect_);
    steps.emplace_back(
        "SELECT setval(seqrelid, copied) FROM pg_sequence, (" + greatest +
        Sql(") AS given(copied) WHERE seqrelid = pg_get_serial_sequence(?, ?)::regclass AND CASE WHEN "
            "seqincrement = 1 AND has_sequence_privilege(seqrelid, 'UPDATE') THEN "
            "copied BETWEEN coalesce(pg_sequence_last_value(seqrelid) + 1, seqstart) AND seqmax END",
            table, column.name));
  }
  target.run(steps);
}

Sql Rows::deletion() const {
  return fmt::format("DELETE FROM {} WHERE ", quoted_name(table_.name, dialect_)) +
         key_filter(table_, keys_, dialect_);
}

std::vector<std::pair<Sql, std::string>> Rows::outside_references(std::span<const Table> tables) const {
  std::vector<std::pair<Sql, std::string>> queries;
  const auto check = [&](const Table& child, const ForeignKey& key, const Table& other, bool is_parent) {
    std::vector<Sql> own;
    std::vector<Sql> equalities;
    for (const auto& [column, parent] : key.columns) {
      const std::string& own_column = is_parent ? parent : column;
      const std::string& other_column = is_parent ? column : parent;
      if (same_name(own_column, table_.key_column) && same_name(other_column, other.key_column)) return;
      const std::string name = fmt::format("referring_{}", own.size());
      own.emplace_back(quoted_name(own_column, dialect_) + " AS " + name);
      equalities.emplace_back(quoted_name(other_column, dialect_) + " = " + name);
    }
    queries.emplace_back(
        "SELECT 1 FROM (SELECT " + join(own) + Sql(" FROM " + quoted_name(table_.name, dialect_)) +
            " WHERE " + key_filter(table_, keys_, dialect_) +
            Sql(") AS moving JOIN " + quoted_name(other.name, dialect_)) + " ON " +
            join(equalities, " AND ") + " WHERE (" + key_filter(other, keys_, dialect_) +
            ") IS NOT TRUE LIMIT 1",
        fmt::format("a row of {} refers to another key's row in {}, and only one of them would move",
                    child.name, key.parent));
  };
  for (const Table& other : tables) {
    for (const ForeignKey& key : other.foreign_keys) {
      if (key.parent == table_.name) check(other, key, other, true);
    }
    for (const ForeignKey& key : table_.foreign_keys) {
      if (key.parent == other.name) check(table_, key, other, false);
    }
  }
  return queries;
}

}  // namespace skerry::shard
