#include "fan_out/query.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "fan_out/aggregation.h"
#include "fan_out/colocation.h"
#include "fan_out/snapshot.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

/// MySQL has no catalog of its built-in functions.
const Words kMysqlAggregates = {"bit_and",  "bit_or",  "bit_xor",    "group_concat", "json_arrayagg",
                                "std",      "stddev",  "stddev_pop", "stddev_samp",  "json_objectagg",
                                "variance", "var_pop", "var_samp",   "st_collect"};

bool is_aggregate(View& view, const std::string& function) {
  const Dialect dialect = view.shards[0]->dialect();
  if (dialect == Dialect::Mysql) return std::ranges::count(kMysqlAggregates, function) != 0;
  const std::lock_guard lock(view.mutex);
  if (view.known_aggregates.empty()) {
    const Result names = view.shards[0]->read(Sql(
        dialect == Dialect::Postgresql ? "SELECT DISTINCT proname FROM pg_proc WHERE prokind = 'a'"
                                       : "SELECT DISTINCT name FROM pragma_function_list WHERE type <> 's'"));
    for (const Value& name : names.values)
      view.known_aggregates.push_back(lower_case(name.view().to_string()));
  }
  return std::ranges::count(view.known_aggregates, function) != 0;
}

/// Each shard's rows are rows of the answer. Gives the page of them that the query asks for.
Result gather_page(Cluster& cluster, const Select& select, std::span<const Value> parameters) {
  const auto text = [&](Tokens tokens) { return render(tokens, parameters); };
  Sql sort_columns;
  Sql sort_names;
  std::vector<Sql> order;
  for (const OrderTerm& term : select.order) {
    const SelectItem* item = select.item_named_by(term.expression);
    sort_columns += ", " + text(item != nullptr ? item->expression : term.expression) +
                    Sql(" AS " + part_name(order.size() + 1));
    sort_names += ", " + part_name(order.size() + 1);
    order.emplace_back(part_name(order.size() + 1) + direction_of(term, cluster.dialect));
  }
  const size_t width = order.size();
  const Sql query = "SELECT " + text(select.item_list) + sort_columns + " " + text(select.body);
  Sql partial = query;
  if (select.limit)
    partial += " " + text(select.order_clause) + Sql(" LIMIT ?", *select.limit + select.offset);
  const std::vector<Result> answers = query_one_cut(cluster, partial);

  std::vector<std::span<const Value>> rows;
  for (const Result& answer : answers) {
    if (answer.columns.size() != answers[0].columns.size())
      fail_at(answer.shard, Fault::Inconsistent, "it has other columns than shard " + answers[0].shard);
    for (size_t row = 0; row < answer.size(); ++row) rows.push_back(answer.row(row));
  }
  std::vector<size_t> places(rows.size());
  std::iota(places.begin(), places.end(), 0);
  if (width != 0 && rows.size() > 1) {
    // Only the sort keys are merged, each with the number of its row.
    // GROUP BY and HAVING may name the items, but MySQL refuses a subquery that has two columns of one name.
    const Sql shape = select.groups.empty() && select.having.empty()
                          ? sort_columns + " " + text(select.body) + " LIMIT 0"
                          : sort_names + " FROM (" + query + " LIMIT 0) AS parts";
    Merge merge{"SELECT " + part_name(0), " ORDER BY " + join(order) + Sql(", " + part_name(0)),
                Sql("SELECT 2000000000 AS " + part_name(0)) + shape, width + 1};
    std::vector<Column> kinds(1);
    kinds.insert(kinds.end(), answers[0].columns.end() - width, answers[0].columns.end());
    for (size_t row = 0; row < rows.size(); ++row) {
      merge.values.emplace_back(row);
      merge.values.insert(merge.values.end(), rows[row].end() - width, rows[row].end());
    }
    const Result sorted = run_merge(cluster, merge, kinds);
    for (size_t row = 0; row < rows.size(); ++row) places[row] = sorted.at(row).to_integer();
  }
  Result result;
  result.columns.assign(answers[0].columns.begin(), answers[0].columns.end() - width);
  const size_t end = std::min<size_t>(places.size(), select.offset + select.limit.value_or(INT64_MAX / 2));
  for (size_t row = select.offset; row < end; ++row)
    result.values.insert(result.values.end(), rows[places[row]].begin(), rows[places[row]].end() - width);
  return result;
}

}  // namespace

Result query_as_one(Cluster& cluster, const Sql& sql) {
  const std::vector<Token> tokens = tokenize(sql.text, cluster.dialect);
  const std::vector<Tokens> statements = split_statements(tokens);
  if (statements.size() != 1 || !statements[0][0].is_any({"select", "with"}))
    fail(Fault::Misuse, "a query of all shards must be one SELECT");
  size_t placeholders = 0;
  for (const Token& token : tokens) {
    if (token.kind == Token::Kind::Parameter) placeholders = std::max(placeholders, token.parameter + 1);
  }
  if (placeholders != sql.parameters.size())
    fail(Fault::Sql, "the numbers of placeholders and values differ");
  const std::shared_ptr<View> view = cluster.view();
  const std::vector<TableUse> tables = check_colocation(statements[0], cluster.config);
  if (std::ranges::all_of(tables, [](const TableUse& use) { return use.key_column.empty(); }))
    return std::move(query_one_cut(cluster, sql)[0]);

  const Names names{[&](const std::string& function) { return is_aggregate(*view, function); },
                    [&](const std::string& column) {
                      return std::ranges::any_of(tables, [&](const TableUse& use) {
                        std::shared_ptr<const Schema> schema = view->schema();
                        if (schema->find(use.table) == nullptr && !use.key_column.empty())
                          schema = view->schema(true);
                        const Table* table = schema->find(use.table);
                        return table != nullptr && table->find(column) != nullptr;
                      });
                    }};
  const Select select(statements[0], sql.parameters);
  const bool groups_by_key = std::ranges::any_of(select.groups, [&](Tokens term) {
    const TableUse* table = table_keyed_by(grouped_expression(select, term, names), tables);
    return table != nullptr && !table->is_optional;
  });
  const bool is_aggregated = !select.groups.empty() || has_aggregate(select.having, names) ||
                             has_aggregate(select.item_list, names) ||
                             has_aggregate(select.order_clause, names);
  if (select.is_distinct && !is_aggregated && !select.having.empty())
    refuse_fan_out("DISTINCT with HAVING but no groups");
  if (select.is_distinct || (is_aggregated && !groups_by_key))
    return aggregate_in_two_steps(cluster, select, sql.parameters, names);
  return gather_page(cluster, select, sql.parameters);
}

}  // namespace skerry::shard
