#include "schema_listing.h"

#include <algorithm>

#include "printer.h"
#include "quoting.h"
#include "transfer/copy_plan.h"
#include "unicode.h"

namespace skerry::shell {
namespace {

struct SchemaObject {
  std::string database;
  std::string type;
  std::string name;
  /// Empty for the index behind a constraint.
  std::string sql;
  std::string table;

  bool needs_empty_table() const { return type == "index" && is_contentless_index(sql); }
  bool is_internal() const { return name.starts_with("sqlite_"); }
  std::string listed_name() const { return database == "main" ? name : database + '.' + name; }
  /// What goes before its name in SQL.
  std::string qualifier() const {
    return database == "main" ? "" : (database == "temp" ? database : sql_name(database)) + '.';
  }
  std::string quoted_name() const { return in_quotes(database, '"') + '.' + in_quotes(name, '"'); }
};

/// The matching tables and views with their indexes and triggers, in order of creation.
std::vector<SchemaObject> read_schema(Connection& connection, const std::string& database,
                                      const std::vector<std::string>& patterns) {
  std::string sql =
      "SELECT type, name, sql, tbl_name FROM " + in_quotes(database, '"') + ".sqlite_schema WHERE 0";
  for (const std::string& pattern : patterns) {
    const std::string is_like = "tbl_name LIKE " + in_quotes(pattern, '\'');
    sql += " OR " + is_like;
    if (pattern.find('.') != std::string::npos)
      sql += " OR " + in_quotes(database + '.', '\'') + " || " + is_like;
  }
  std::vector<SchemaObject> objects;
  for (Statement rows = connection.prepare(sql); rows.step();) {
    objects.push_back({database, rows.column(0).to_string(), rows.column(1).to_string(),
                       rows.column(2).to_string(), rows.column(3).to_string()});
  }
  return objects;
}

std::vector<SchemaObject> read_schemas(Connection& connection, const std::string& pattern) {
  std::vector<SchemaObject> objects;
  for (const Connection::DatabaseInfo& database : connection.databases()) {
    std::ranges::move(read_schema(connection, database.name, {pattern}), std::back_inserter(objects));
  }
  return objects;
}

/// Sorted down the columns, as `ls` does.
void print_in_columns(std::vector<std::string> names, Output& output) {
  constexpr size_t kLineWidth = 80;
  std::ranges::sort(names);
  size_t width = 0;
  for (const std::string& name : names) width = std::max(width, display_width(name));
  const size_t columns = std::max<size_t>(1, kLineWidth / (width + 2));
  const size_t rows = (names.size() + columns - 1) / columns;
  for (size_t row = 0; row < rows; ++row) {
    std::string line;
    for (size_t i = row; i < names.size(); i += rows) {
      line.append(i == row ? 0 : 2, ' ').append(names[i]).append(width - display_width(names[i]), ' ');
    }
    output.write(line + '\n');
  }
}

void print_definition(std::string sql, Output& output) {
  constexpr std::string_view kCreateTable = "CREATE TABLE ";
  if (sql.starts_with("CREATE TABLE \"") || sql.starts_with("CREATE TABLE '")) {
    sql.insert(kCreateTable.size(), "IF NOT EXISTS ");  // A habit of sqlite3, which scripts compare against.
  }
  // A comment left open at the end would swallow the semicolon.
  for (const char* closer : {"", "\n", "*/"}) {
    if (is_complete_sql(sql + closer + ';')) {
      sql += closer;
      break;
    }
  }
  output.write(sql + ";\n");
}

std::string view_columns_comment(Connection& connection, const SchemaObject& view) {
  try {
    const Statement select = connection.prepare("SELECT * FROM " + view.quoted_name());
    std::string text = view.qualifier() + sql_name(view.name);
    for (size_t i = 0; i < select.column_count(); ++i)
      text += (i == 0 ? '(' : ',') + sql_name(select.column_name(i));
    return text.find("*/") == std::string::npos ? "\n/* " + text + ") */" : "";
  } catch (const Error&) {
    return "";  // A view may outlive its tables.
  }
}

/// The stored text is CREATE, the kind of object and then its bare name.
std::string qualified_definition(const SchemaObject& object) {
  const size_t kind = lower_case(object.sql).find(object.type + ' ');
  std::string sql = object.sql;
  return kind == std::string::npos ? sql : sql.insert(kind + object.type.size() + 1, object.qualifier());
}

void dump_rows(Connection& connection, const SchemaObject& table, Output& output) {
  Format format;
  format.mode = Mode::Insert;
  format.table = table.name;
  const std::string columns = comma_list(stored_columns(*borrow_skerry_store(connection), table.name));
  Statement select =
      connection.prepare("SELECT " + columns + " FROM " + table.quoted_name() + " NOT INDEXED");
  print_result(select, format, output);
}

void dump_contentless_index(const SchemaObject& index, Output& output) {
  print_diagnostic("Warning: index " + index.name +
                   " has content=false, so its words are not in the dump: write its columns of " +
                   index.table + " again after loading");
  output.write("-- This index has content=false, so its words are not in the dump.\n");
  print_definition(index.sql, output);
}

void dump_internal_table(Connection& connection, const SchemaObject& table, Output& output) {
  if (table.name == "sqlite_stat1") {
    output.write("ANALYZE sqlite_schema;\n");
  } else if (table.name == "sqlite_sequence" &&
             connection.prepare("SELECT 1 FROM " + table.quoted_name()).step()) {
    // When it is empty, there may be no AUTOINCREMENT table left that would create it.
    output.write("DELETE FROM sqlite_sequence;\n");
  } else {
    return;
  }
  dump_rows(connection, table, output);
}

}  // namespace

void print_databases(Connection& connection, Output& output) {
  for (const Connection::DatabaseInfo& database : connection.databases()) {
    if (database.name == "temp" && read_schema(connection, database.name, {"%"}).empty()) continue;
    constexpr const char* kStates[] = {"", " read-txn", " write-txn"};
    output.write(database.name + ": " + (database.path.empty() ? "\"\"" : database.path) +
                 (database.is_read_only ? " r/o" : " r/w") + kStates[static_cast<size_t>(database.state)] +
                 '\n');
  }
}

void print_tables(Connection& connection, const std::string& pattern, Output& output) {
  std::vector<std::string> names;
  for (const SchemaObject& object : read_schemas(connection, pattern)) {
    if ((object.type == "table" || object.type == "view") && !object.is_internal())
      names.push_back(object.listed_name());
  }
  print_in_columns(std::move(names), output);
}

void print_indexes(Connection& connection, const std::string& pattern, Output& output) {
  std::vector<std::string> names;
  for (const SchemaObject& object : read_schemas(connection, pattern)) {
    if (object.type == "index") names.push_back(object.listed_name());
  }
  print_in_columns(std::move(names), output);
}

void print_schema(Connection& connection, const std::string& pattern, Output& output) {
  for (const SchemaObject& object : read_schemas(connection, pattern)) {
    if (object.sql.empty()) continue;
    const std::string comment = object.type == "view" ? view_columns_comment(connection, object) : "";
    print_definition(qualified_definition(object) + comment, output);
  }
}

void print_dump(Connection& connection, const std::vector<std::string>& patterns, Output& output) {
  std::optional<Transaction> snapshot;
  if (!connection.in_transaction()) snapshot.emplace(connection);
  const std::vector<SchemaObject> objects = read_schema(connection, "main", patterns);
  std::vector<SchemaObject> early_indexes;
  std::ranges::copy_if(objects, std::back_inserter(early_indexes), &SchemaObject::needs_empty_table);

  // A failure leaves out the COMMIT, so that half a dump loads nothing.
  output.write("PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n");
  for (const SchemaObject& object : objects) {
    if (object.type != "table" || object.is_internal()) continue;
    print_definition(object.sql, output);
    for (const SchemaObject& index : early_indexes) {
      if (equal_ignoring_case(index.table, object.name)) dump_contentless_index(index, output);
    }
    dump_rows(connection, object, output);
  }
  for (const SchemaObject& object : objects) {
    if (object.type == "table" && object.is_internal()) dump_internal_table(connection, object, output);
  }
  for (const SchemaObject& object : objects) {
    if (object.type != "table" && !object.sql.empty() && !object.needs_empty_table())
      print_definition(object.sql, output);
  }
  output.write("COMMIT;\n");
}

}  // namespace skerry::shell
