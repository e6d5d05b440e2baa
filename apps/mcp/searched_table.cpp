#include "mcp/searched_table.h"

#include <algorithm>
#include <array>

#include "mcp/arguments.h"
#include "mcp/rows.h"
#include "shell/quoting.h"
#include "shell/transfer/sql_tokens.h"
#include "shell/unicode.h"

namespace skerry::mcp {
namespace {

struct Metric {
  std::string_view name;
  std::string_view sql_operator;
};
/// The first is the default, as it is of an index.
constexpr std::array<Metric, 4> kMetrics{{{"l2", "<->"}, {"cosine", "<=>"}, {"dot", "<#>"}, {"l1", "<+>"}}};

std::vector<std::string> first_column(Statement& statement) {
  std::vector<std::string> texts;
  while (statement.step()) texts.push_back(statement.column(0).to_string());
  return texts;
}

std::string quoted_name(std::string_view name) { return shell::in_quotes(name, '"'); }

}  // namespace

SearchedTable SearchedTable::find(Connection& connection, const std::string& name, SearchNeeds needs) {
  // The words only spare a look at most of the tables that cannot serve.
  Statement candidates = connection.prepare(
      "SELECT DISTINCT tbl_name FROM main.sqlite_schema"
      " WHERE type IN ('table', 'index') AND sql LIKE ?1 AND (?2 = '' OR tbl_name = ?2 COLLATE NOCASE) ORDER "
      "BY 1");
  const auto suitable_tables = [&](const std::string& named) {
    std::vector<SearchedTable> tables;
    for (std::string& candidate :
         first_column(candidates.bind_all(needs.text ? "%fts%" : "%vector%", named))) {
      SearchedTable table(connection, std::move(candidate));
      if ((!needs.text || table.text_indexes_ != 0) &&
          (!needs.vectors || std::ranges::any_of(table.columns_, &Column::holds_vectors)))
        tables.push_back(std::move(table));
    }
    return tables;
  };
  if (std::vector<SearchedTable> tables = suitable_tables(name); tables.size() == 1)
    return std::move(tables[0]);

  std::vector<std::string> names;
  for (const SearchedTable& table : suitable_tables("")) names.push_back(table.name_);
  const std::string what = std::string(needs.text ? "an index USING fts" : "") +
                           (needs.text && needs.vectors ? " and " : "") +
                           (needs.vectors ? "a VECTOR column" : "");
  if (names.empty()) throw ToolError("no table has " + what + "; use the query tool");
  throw ToolError("table must be one that has " + what + ": " + shell::comma_list(names));
}

SearchedTable::SearchedTable(Connection& connection, std::string name) : name_(std::move(name)) {
  Statement columns = connection.prepare("SELECT name, pk, type FROM pragma_table_xinfo(?, 'main')");
  for (columns.bind_all(name_); columns.step();) {
    columns_.push_back({columns.column(0).to_string(), columns.column(1).to_integer() != 0,
                        is_vector_type(columns.column(2).to_string())});
  }
  Statement indexes = connection.prepare(
      "SELECT sql FROM main.sqlite_schema WHERE type = 'index' AND tbl_name = ? COLLATE NOCASE");
  for (const std::string& sql : first_column(indexes.bind_all(name_))) add_index(sql);
}

/// No pragma tells an index's method or metric.
void SearchedTable::add_index(std::string_view sql) {
  const std::vector<shell::Token> tokens = shell::split_tokens(sql);
  const size_t method_place = shell::find_token(tokens, "using") + 1;
  if (method_place >= tokens.size()) return;
  const std::string method = shell::lower_case(tokens[method_place].name());
  const size_t key_end = shell::find_token(tokens, ")", method_place);
  const auto option = [&](std::string_view name, std::string_view usual) {
    for (size_t i = key_end; i + 2 < tokens.size(); ++i) {
      if (shell::equal_ignoring_case(tokens[i].name(), name)) return shell::lower_case(tokens[i + 2].name());
    }
    return std::string(usual);
  };
  const std::string content = option("content", "true");
  if (method == "fts") ++text_indexes_;
  for (size_t i = method_place + 2; i < key_end; i = shell::find_token(tokens, ",", i) + 1) {
    for (Column& column : columns_) {
      if (!shell::equal_ignoring_case(column.name, tokens[i].name())) continue;
      if (method == "fts") column.has_text_index = true;
      if (method == "hnsw") column.metrics.push_back(option("metric", kMetrics[0].name));
      if (content != "true" && content != "1") column.is_stored = false;
    }
  }
}

std::vector<std::string> SearchedTable::names_where(Test test) const {
  std::vector<std::string> names;
  for (const Column& column : columns_) {
    if (test(column)) names.push_back(column.name);
  }
  return names;
}

const SearchedTable::Column& SearchedTable::column_where(Test test, const std::string& name,
                                                         std::string_view kind) const {
  const std::vector<std::string> names = names_where(test);
  const std::string& wanted = name.empty() && names.size() == 1 ? names[0] : name;
  for (const Column& column : columns_) {
    if (test(column) && shell::equal_ignoring_case(column.name, wanted)) return column;
  }
  throw ToolError(std::string(kind) + " must name one of these in " + name_ + ": " +
                  shell::comma_list(names));
}

/// The text functions would take the table's own name for a column that has it too.
std::string SearchedTable::alias() const {
  const auto is_namesake = [&](const Column& column) {
    return shell::equal_ignoring_case(column.name, name_);
  };
  return quoted_name(std::ranges::any_of(columns_, is_namesake) ? name_ + " table" : name_);
}

std::string SearchedTable::source() const { return "main." + quoted_name(name_) + " AS " + alias(); }

std::vector<std::string> SearchedTable::result_columns(const std::vector<std::string>& named) const {
  std::vector<std::string> names;
  for (const std::string& wanted : named)
    names.push_back(column_where([](const Column&) { return true; }, wanted, "each of columns").name);
  if (named.empty())
    names = names_where([](const Column& column) { return column.is_stored && !column.holds_vectors; });
  for (std::string& one : names) one = quoted_name(one);
  if (named.empty() && std::ranges::none_of(columns_, &Column::is_key)) names.insert(names.begin(), "rowid");
  return names;
}

TextTarget SearchedTable::text_target(const std::string& column) const {
  if (column.empty() && text_indexes_ == 1)
    return {alias(), std::ranges::all_of(columns_, &Column::is_stored)};
  const Column& found =
      column_where([](const Column& one) { return one.has_text_index; }, column, "text_column");
  return {quoted_name(found.name), found.is_stored};
}

std::string SearchedTable::distance_from(const std::string& column, const std::string& metric) const {
  const Test is_indexed = [](const Column& one) { return !one.metrics.empty(); };
  const Test is_vector = [](const Column& one) { return one.holds_vectors; };
  const bool takes_indexed = column.empty() && names_where(is_indexed).size() == 1;
  const Column& found = column_where(takes_indexed ? is_indexed : is_vector, column, "vector_column");
  std::string_view wanted = metric;
  if (wanted.empty()) wanted = found.metrics.empty() ? kMetrics[0].name : found.metrics[0];
  const auto known = std::ranges::find(kMetrics, wanted, &Metric::name);
  if (known == kMetrics.end()) throw ToolError("metric must be l2, cosine, dot or l1");
  return quoted_name(found.name) + ' ' + std::string(known->sql_operator) + ' ';
}

}  // namespace skerry::mcp
