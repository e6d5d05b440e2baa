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
  const std::string head =
      fmt::format("INSERT INTO {} ({}){}", quoted_name(table_.name, dialect_), join(names).text,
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
  return digest;
}

Sql Rows::deletion() const {
  return fmt::format("DELETE FROM {} WHERE ", quoted_name(table_.name, dialect_)) +
         key_filter(table_, keys_, dialect_);
}

std::vector<std::pair<Sql, std::string>> Rows::outside_references(std::span<const Table> tables) const {
  std::vector<std::pair<Sql, std::string>> queries;
  const auto quote = [&](const std::string& name) { return quoted_name(name, dialect_); };
  for (const Table& child : tables) {
    for (const ForeignKey& key : child.foreign_keys) {
      const bool joins_keys = std::ranges::any_of(key.columns, [&](const auto& pair) {
        return same_name(pair.first, child.key_column) && same_name(pair.second, table_.key_column);
      });
      if (key.parent != table_.name || joins_keys) continue;
      std::vector<Sql> own;
      std::vector<Sql> parents;
      for (const auto& [column, parent] : key.columns) {
        own.emplace_back(quote(column));
        parents.emplace_back(quote(parent));
      }
      queries.emplace_back(
          fmt::format("SELECT 1 FROM {} WHERE ({}) IN (SELECT {} FROM {} WHERE ", quote(child.name),
                      join(own).text, join(parents).text, quote(table_.name)) +
              key_filter(table_, keys_, dialect_) + ") AND (" + key_filter(child, keys_, dialect_) +
              ") IS NOT TRUE LIMIT 1",
          child.name);
    }
  }
  return queries;
}

}  // namespace skerry::shard
