#include "sql/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "config_rules.h"
#include "errors.h"
#include "key.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

struct CatalogQueries {
  /// Table, column, kind, whether it is generated, its place in the primary key, whether there are
  /// transactions.
  const char* columns;
  /// Child, constraint, parent, the child's column, the parent's or NULL for its primary key.
  const char* foreign_keys;
};

constexpr CatalogQueries kCatalogQueries[] = {
    {"SELECT t.name, c.name, c.type LIKE '%INT%', c.hidden <> 0, c.pk, 1 FROM sqlite_schema AS t, "
     "pragma_table_xinfo(t.name) AS c WHERE t.type = 'table' AND substr(t.name, 1, 7) <> 'sqlite_' ORDER BY "
     "1, 2",
     R"(SELECT t.name, k.id, k."table", k."from", k."to" FROM sqlite_schema AS t, pragma_foreign_key_list(t.name) AS k
        WHERE t.type = 'table' ORDER BY 1, 2, k.seq)"},
    {R"(SELECT t.relname, c.attname,
          CASE WHEN c.atttypid IN (20, 21, 23) THEN 1 WHEN c.atttypid = 2950 THEN 3
            WHEN (SELECT typcategory FROM pg_type WHERE oid = c.atttypid) <> 'S' THEN 4 ELSE 0 END, c.attgenerated <> '',
          coalesce((SELECT array_position(conkey, c.attnum) FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p'), 0), 1
        FROM pg_class AS t JOIN pg_attribute AS c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
        WHERE t.relkind IN ('r', 'p') AND NOT t.relispartition AND t.relpersistence <> 't' AND pg_table_is_visible(t.oid)
          AND t.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
          AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = t.oid AND deptype = 'e')
        ORDER BY 1, 2)",
     R"(SELECT CASE WHEN pg_table_is_visible(t.oid) THEN t.relname::text ELSE t.oid::regclass::text END, k.conname,
          p.relname, c.attname, pc.attname
        FROM pg_constraint AS k CROSS JOIN unnest(k.conkey, k.confkey) AS pair(child, parent)
          JOIN pg_class AS t ON t.oid = k.conrelid JOIN pg_class AS p ON p.oid = k.confrelid
          JOIN pg_attribute AS c ON c.attrelid = t.oid AND c.attnum = pair.child
          JOIN pg_attribute AS pc ON pc.attrelid = p.oid AND pc.attnum = pair.parent
        WHERE k.contype = 'f' AND k.conparentid = 0 AND pg_table_is_visible(p.oid) ORDER BY 1, 2)"},
    {R"(SELECT c.table_name, c.column_name,
          CASE WHEN c.data_type IN ('tinyint', 'smallint', 'mediumint', 'int', 'bigint') THEN 1 WHEN c.data_type = 'float' THEN 2
            WHEN c.data_type = 'uuid' THEN 3 ELSE 0 END,
          coalesce(c.generation_expression, '') <> '', c.column_key = 'PRI',
          c.table_name NOT IN (SELECT table_name FROM information_schema.tables WHERE table_schema = database()
            AND engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'NO'))
        FROM information_schema.columns AS c WHERE c.table_schema = database() AND c.table_name IN
          (SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_type NOT LIKE '%VIEW')
        ORDER BY CAST(c.table_name AS BINARY), CAST(c.column_name AS BINARY))",
     R"(SELECT table_name, constraint_name, referenced_table_name, column_name, referenced_column_name
        FROM information_schema.key_column_usage WHERE table_schema = database() AND referenced_table_schema = database()
        ORDER BY 1, 2, ordinal_position)"}};

Table& table_named(std::vector<Table>& tables, const std::string& name) {
  const auto found = std::ranges::find(tables, name, &Table::name);
  return found != tables.end() ? *found : tables.emplace_back(Table{name});
}

/// In any of the spellings that the servers take.
bool is_uuid(std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  size_t digits = 0;
  for (; !text.empty(); text.remove_prefix(1), ++digits) {
    if (digits != 0 && digits % 4 == 0 && text.size() > 1 && text[0] == '-') text.remove_prefix(1);
    if (std::string_view("0123456789abcdefABCDEF").find(text[0]) == std::string_view::npos) return false;
  }
  return digits == 32;
}

/// Tables in a circle of foreign keys stay in the order of their names.
std::vector<Table> parents_first(std::vector<Table> waiting) {
  std::vector<Table> ordered;
  while (!waiting.empty()) {
    auto next = std::ranges::find_if(waiting, [&](const Table& table) {
      return std::ranges::none_of(table.foreign_keys, [&](const ForeignKey& key) {
        return key.parent != table.name && std::ranges::count(waiting, key.parent, &Table::name) != 0;
      });
    });
    if (next == waiting.end()) next = waiting.begin();
    ordered.push_back(std::move(*next));
    waiting.erase(next);
  }
  return ordered;
}

}  // namespace

const TableColumn* Table::find(std::string_view column) const {
  const auto found =
      std::ranges::find_if(columns, [&](const TableColumn& own) { return same_name(own.name, column); });
  return found != columns.end() ? &*found : nullptr;
}

std::vector<const TableColumn*> Table::primary_key() const {
  std::vector<const TableColumn*> key;
  for (const TableColumn& column : columns) {
    if (column.key_position != 0) key.push_back(&column);
  }
  std::ranges::stable_sort(key, {}, &TableColumn::key_position);
  return key;
}

Schema Schema::read(Connection& connection, const Config& config) {
  const CatalogQueries& queries =
      kCatalogQueries[static_cast<size_t>(dialect_of(config.shards[0].endpoint.engine))];
  const std::vector<Result> results =
      connection.run(Steps{Step(queries.columns).once(), Step(queries.foreign_keys).once()});
  Schema schema;
  const Result& columns = results[0];
  for (size_t row = 0; row < columns.size(); ++row) {
    const std::string name = columns.at(row).to_string();
    if (name.starts_with("skerry_")) continue;
    Table& table = table_named(schema.tables, name);
    table.columns.push_back({columns.at(row, 1).to_string(),
                             static_cast<TableColumn::Kind>(columns.at(row, 2).to_integer()),
                             columns.at(row, 3).to_integer() != 0, columns.at(row, 4).to_integer()});
    table.has_transactions = columns.at(row, 5).to_integer() != 0;
    if (const std::string* key = key_column_of(config, name)) table.key_column = *key;
  }
  const Result& keys = results[1];
  for (size_t row = 0; row < keys.size(); ++row) {
    const auto text = [&](size_t column, size_t back = 0) { return keys.at(row - back, column).to_string(); };
    std::vector<ForeignKey>& foreign_keys = table_named(schema.tables, text(0)).foreign_keys;
    const Table* parent = schema.find(text(2));
    if (row == 0 || text(0) != text(0, 1) || text(1) != text(1, 1))
      foreign_keys.push_back({parent != nullptr ? parent->name : text(2), {}});
    auto& pairs = foreign_keys.back().columns;
    const bool is_implied =
        text(4).empty() && parent != nullptr && pairs.size() < parent->primary_key().size();
    pairs.emplace_back(text(3), is_implied ? parent->primary_key()[pairs.size()]->name : text(4));
  }
  schema.tables = parents_first(std::move(schema.tables));
  if (dialect_of(config.shards[0].endpoint.engine) != Dialect::Postgresql) return schema;
  const Result hidden =
      connection.run(Sql("SELECT relname, oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'p') "
                         "AND relpersistence <> 't' AND NOT pg_table_is_visible(oid)"));
  for (size_t row = 0; row < hidden.size(); ++row) {
    const std::string name = hidden.at(row, 0).to_string();
    const std::string full_name = hidden.at(row, 1).to_string();
    if (key_column_of(config, full_name) != nullptr ||
        (key_column_of(config, name) != nullptr && schema.find(name) == nullptr))
      schema.hidden_tables.push_back(full_name);
  }
  return schema;
}

const Table* Schema::find(std::string_view table) const {
  const auto found =
      std::ranges::find_if(tables, [&](const Table& own) { return same_name(own.name, table); });
  return found != tables.end() ? &*found : nullptr;
}

std::vector<Table> Schema::sharded_tables(const Config& config, const std::string& shard) const {
  if (!hidden_tables.empty())
    fail_at(
        shard, Fault::Config,
        "table " + hidden_tables[0] + " must be on the user's search_path, and listed without its schema");
  std::vector<Table> sharded;
  for (const Table& table : tables) {
    const auto refuse = [&](const std::string& problem) {
      fail_at(shard, Fault::Config, "table " + table.name + problem);
    };
    if (is_shared(config, table.name)) {
      for (const ForeignKey& key : table.foreign_keys) {
        if (key_column_of(config, key.parent) != nullptr)
          refuse(" is shared, but refers to the sharded table " + key.parent);
      }
      continue;
    }
    if (table.key_column.empty())
      refuse(" must be listed under `tables`, with its key column, or under `shared_tables`");
    const TableColumn* key = table.find(table.key_column);
    if (key == nullptr) refuse(" lacks its key column " + table.key_column);
    if (!table.has_transactions) refuse(" has a storage engine without transactions");
    sharded.emplace_back(table).key_column = key->name;
  }
  sharded.push_back(
      {.name = "skerry_aliases", .columns = {{"alias"}, {"shard_key"}}, .key_column = "shard_key"});
  return sharded;
}

std::string Schema::difference_from(const Schema& other) const {
  for (const Table& table : tables) {
    const Table* twin = other.find(table.name);
    if (twin == nullptr) return "only one has the table " + table.name;
    if (twin->columns != table.columns) return "table " + table.name + " has other columns";
  }
  return tables.size() == other.tables.size() ? "" : other.difference_from(*this);
}

Sql key_filter(const Table& table, std::span<const Key> keys, Dialect dialect) {
  // SQLite's columns hold any type. The servers would fail on a word for an integer, or take it for 0.
  const TableColumn::Kind kind = table.find(table.key_column)->kind;
  const bool is_integer = kind == TableColumn::Kind::Integer;
  const bool takes_both = dialect == Dialect::Sqlite;
  std::vector<Sql> values;
  for (const Key& key : keys) {
    if (kind == TableColumn::Kind::Uuid && !is_uuid(key.text())) continue;
    const std::optional<int64_t> number = parse_integer(key.text());
    const bool is_plain_number = number && std::to_string(*number) == key.text();
    if (is_integer ? number.has_value() : takes_both && is_plain_number)
      values.emplace_back(dialect == Dialect::Postgresql ? "?::bigint" : "?", *number);
    if (!is_integer || takes_both ||
        (dialect == Dialect::Mysql && !number &&
         key.text().find_first_not_of("0123456789") == std::string::npos))
      values.emplace_back("?", key.text());
  }
  if (values.empty()) return "1 = 0";
  return quoted_name(table.key_column, dialect) +
         (kind == TableColumn::Kind::Typed ? "::text IN (" : " IN (") + join(values) + ")";
}

Steps probe_rows(std::span<const Table> tables, std::span<const Key> keys, Dialect dialect) {
  Steps steps;
  for (const Table& table : tables) {
    steps.emplace_back(fmt::format("SELECT 1 FROM {} WHERE ", quoted_name(table.name, dialect)) +
                       key_filter(table, keys, dialect) + " LIMIT 1");
  }
  return steps;
}

bool has_any_row(std::span<const Result> results) { return !std::ranges::all_of(results, &Result::empty); }

void append_inserts(Steps& steps, const std::string& head, size_t width, std::span<const Value> values) {
  // Powers of two keep the number of prepared statements small.
  for (size_t rows = std::bit_floor(std::max<size_t>(1, 1024 / width)); !values.empty();) {
    while (rows * width > values.size()) rows /= 2;
    Sql insert = head + " VALUES ";
    for (size_t row = 0; row < rows; ++row, values = values.subspan(width)) {
      if (row != 0) insert.text += ", ";
      insert += tuple_of(values.first(width));
    }
    steps.emplace_back(std::move(insert));
  }
}

}  // namespace skerry::shard
