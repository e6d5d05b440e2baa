#include "schema_listing.h"

#include <algorithm>

#include "printer.h"
#include "quoting.h"
#include "unicode.h"

namespace skerry::shell {
namespace {

struct SchemaObject {
  std::string type;
  std::string name;
  /// Empty for the index behind a constraint.
  std::string sql;

  bool is_internal() const { return name.starts_with("sqlite_"); }
};

/// The matching tables and views with their indexes and triggers, in order of creation.
std::vector<SchemaObject> read_schema(Connection& connection, const std::vector<std::string>& patterns) {
  std::string sql = "SELECT type, name, sql FROM sqlite_schema WHERE 0";
  for (const std::string& pattern : patterns) sql += " OR tbl_name LIKE " + quoted(pattern, '\'');
  std::vector<SchemaObject> objects;
  for (Statement rows = connection.prepare(sql); rows.step();) {
    objects.push_back({rows.column(0).to_string(), rows.column(1).to_string(), rows.column(2).to_string()});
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

std::string view_columns_comment(Connection& connection, const std::string& view) {
  try {
    const Statement select = connection.prepare("SELECT * FROM " + quoted(view, '"'));
    std::string text = sql_name(view);
    for (size_t i = 0; i < select.column_count(); ++i)
      text += (i == 0 ? '(' : ',') + sql_name(select.column_name(i));
    return text.find("*/") == std::string::npos ? "\n/* " + text + ") */" : "";
  } catch (const Error&) {
    return "";  // A view may outlive its tables.
  }
}

void dump_rows(Connection& connection, const std::string& table, Output& output) {
  Format format;
  format.mode = Mode::Insert;
  format.table = table;
  Statement select = connection.prepare("SELECT * FROM " + quoted(table, '"'));
  print_result(select, format, output);
}

}  // namespace

void print_tables(Connection& connection, const std::string& pattern, Output& output) {
  std::vector<std::string> names;
  for (const SchemaObject& object : read_schema(connection, {pattern})) {
    if ((object.type == "table" || object.type == "view") && !object.is_internal())
      names.push_back(object.name);
  }
  print_in_columns(std::move(names), output);
}

void print_indexes(Connection& connection, const std::string& pattern, Output& output) {
  std::vector<std::string> names;
  for (const SchemaObject& object : read_schema(connection, {pattern})) {
    if (object.type == "index") names.push_back(object.name);
  }
  print_in_columns(std::move(names), output);
}

void print_schema(Connection& connection, const std::string& pattern, Output& output) {
  for (const SchemaObject& object : read_schema(connection, {pattern})) {
    if (object.sql.empty()) continue;
    print_definition(
        object.sql + (object.type == "view" ? view_columns_comment(connection, object.name) : ""), output);
  }
}

void print_dump(Connection& connection, const std::vector<std::string>& patterns, Output& output) {
  std::optional<Transaction> snapshot;
  if (!connection.in_transaction()) snapshot.emplace(connection);
  const std::vector<SchemaObject> objects = read_schema(connection, patterns);

  // A failure leaves out the COMMIT, so that half a dump loads nothing.
  output.write("PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n");
  for (const SchemaObject& object : objects) {
    if (object.type != "table" || object.is_internal()) continue;
    print_definition(object.sql, output);
    dump_rows(connection, object.name, output);
  }
  if (std::ranges::count(objects, "sqlite_sequence", &SchemaObject::name) != 0) {
    output.write("DELETE FROM sqlite_sequence;\n");
    dump_rows(connection, "sqlite_sequence", output);
  }
  for (const SchemaObject& object : objects) {
    if (object.type != "table" && !object.sql.empty()) print_definition(object.sql, output);
  }
  output.write("COMMIT;\n");
}

}  // namespace skerry::shell
