#include "mcp/search_tools.h"

#include <cctype>

#include "mcp/rows.h"
#include "mcp/searched_table.h"
#include "shell/quoting.h"
#include "shell/sql_buffer.h"
#include "shell/transfer/sql_tokens.h"

namespace skerry::mcp {
namespace {

/// As deep as rrf() ranks by default.
constexpr size_t kMostSearchRows = 100;
constexpr size_t kSearchCellBytes = 1000;
constexpr const char* kWordsParameter = ":search_words";
constexpr const char* kVectorParameter = ":search_vector";

Value query_vector(GuardedDatabase& database, const Arguments& arguments) {
  if (!arguments.vector("vector").empty()) return Value(arguments.vector("vector"));
  const std::string& model =
      arguments.text("model").empty() ? database.settings().model : arguments.text("model");
  if (arguments.text("query").empty() || model.empty())
    throw ToolError("give a vector, or else a query and the model that made the table's vectors");
  Statement embed = database.connection().prepare("SELECT embed(?, ?)");
  embed.bind_all(model, arguments.text("query")).step();
  return Value(embed.column(0));
}

/// Its last column is the score or the distance.
std::string search_sql(const SearchedTable& table, const Arguments& arguments, SearchNeeds needs) {
  std::vector<std::string> columns = table.result_columns(arguments.texts("columns"));
  std::string condition = "1";
  std::string rank;
  if (needs.text) {
    const TextTarget target = table.text_target(arguments.text("text_column"));
    const std::string operands = '(' + target.sql + ", " + kWordsParameter + ')';
    if (target.is_stored) columns.push_back("snippet" + operands + " AS snippet");
    rank = "bm25_score" + operands;
    if (!needs.vectors) condition = "fts_match" + operands;
  }
  if (needs.vectors) {
    const std::string distance =
        table.distance_from(arguments.text("vector_column"), arguments.text("metric")) + kVectorParameter;
    rank = needs.text ? "rrf(" + rank + ", " + distance + ')' : distance;
  }
  columns.push_back(rank + (needs.text ? " AS score" : " AS distance"));
  // On a line of its own, which ends any comment in it, and is all that an error quotes.
  if (!arguments.text("where").empty()) condition += " AND (\n" + arguments.text("where") + "\n)";
  return "SELECT " + shell::comma_list(columns) + " FROM " + table.source() + " WHERE " + condition +
         " ORDER BY " + std::to_string(columns.size()) + (needs.text ? " DESC" : "") + " LIMIT " +
         std::to_string(arguments.count("limit"));
}

/// The search's own parameters come first, so ?1 would be one of those.
void refuse_numbered_parameters(const std::string& condition) {
  for (const shell::Token& token : shell::split_tokens(condition)) {
    const auto next = static_cast<unsigned char>(condition[token.text.data() - condition.data() + 1]);
    if (token.is("?") && std::isdigit(next) != 0) throw ToolError("where takes ? or :name, and no ?NUMBER");
  }
}

std::string run_search(GuardedDatabase& database, const Arguments& arguments, SearchNeeds needs) {
  const SearchedTable table = SearchedTable::find(database.connection(), arguments.text("table"), needs);
  const std::string sql = search_sql(table, arguments, needs);
  std::string_view rest = sql;
  Statement statement = *database.prepare_next(rest);
  if (!shell::skip_to_statement(rest).empty()) throw ToolError("where must be one condition");
  refuse_numbered_parameters(arguments.text("where"));

  const Value vector = needs.vectors ? query_vector(database, arguments) : Value();
  const SqlValues& values = arguments.sql_values("params");
  if (!bind_values(statement, values,
                   {{kWordsParameter, arguments.text("query")}, {kVectorParameter, vector}}))
    refuse_unused(values);
  // Rows that have no vector and do not match come last, but would fill the LIMIT.
  const auto is_ranked = [&](const Statement& row) {
    const ValueView rank = row.column(row.column_count() - 1);
    return needs.text ? rank.to_real() > 0 : !rank.is_null();
  };
  const RowLimits limits{arguments.count("limit"), kSearchCellBytes, database.settings().most_bytes,
                         "Name fewer columns to get more.", is_ranked};
  return read_rows(statement, limits).text();
}

std::vector<Parameter> search_parameters(const Settings& settings, SearchNeeds needs) {
  std::vector<Parameter> parameters{
      needs.text
          ? required_text("query", "Words or a question, as for a search box. Nothing in it is syntax.")
          : optional_text("query", "A text to embed with the model, in place of a vector."),
      optional_text("table", "Needed only if several tables can be searched so."),
      count_parameter("limit", "The most rows to return.", 10, 1, kMostSearchRows),
      {"columns", Parameter::Kind::Texts, "The columns to return. By default all but the vectors."},
      optional_text("where", "An SQL condition on the rows, such as: year >= ? AND author = ?"),
      {"params", Parameter::Kind::SqlValues,
       "The values for where: an array for ?, or an object for :name."}};
  if (needs.text)
    parameters.push_back(
        optional_text("text_column", "Searches only this column, of those in a text index."));
  if (!needs.vectors) return parameters;
  parameters.insert(
      parameters.end(),
      {{"vector", Parameter::Kind::Vector, "The vector to be near. Without it, the model embeds the query."},
       optional_text("model",
                     "The model that made the table's vectors, as OWNER/NAME. It is never downloaded." +
                         (settings.model.empty() ? "" : " By default " + settings.model + '.')),
       optional_text("vector_column", "Needed only if the table has several."),
       optional_text("metric", "l2, cosine, dot or l1. By default that of the column's index, or else l2.")});
  return parameters;
}

Tool search_tool(GuardedDatabase& database, SearchNeeds needs, std::string_view name, std::string_view title,
                 std::string description) {
  return {name, title, std::move(description), search_parameters(database.settings(), needs),
          [&database, needs](const Arguments& arguments) { return run_search(database, arguments, needs); }};
}

}  // namespace

Tool text_search_tool(GuardedDatabase& database) {
  return search_tool(
      database, {.text = true}, "text_search", "Search by words",
      "Finds the rows that have any of the words, best first by BM25, in a table with an index "
      "USING fts. Each ends with a snippet, whose matches are in [brackets], and its score.");
}

Tool vector_search_tool(GuardedDatabase& database) {
  return search_tool(
      database, {.vectors = true}, "vector_search", "Search by meaning",
      "Finds the rows nearest to a vector, or to a text that a model embeds, in a table with a "
      "VECTOR column. Each ends with its distance, and smaller is nearer.");
}

Tool hybrid_search_tool(GuardedDatabase& database) {
  return search_tool(database, {.text = true, .vectors = true}, "hybrid_search",
                     "Search by words and meaning",
                     "Fuses the rankings of text_search and vector_search, which is usually the best for a "
                     "question. Needs the query, and a vector or a model. Each row ends with a snippet and "
                     "its score, and greater is better.");
}

}  // namespace skerry::mcp
