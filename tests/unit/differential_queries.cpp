#include "differential_queries.h"

#include <algorithm>
#include <utility>

namespace skerry::test {
namespace {

Scope operator+(Scope left, const Scope& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

}  // namespace

Scope scope_of(const TableModel& table, const std::string& alias) {
  Scope scope = table.columns;
  for (ColumnModel& column : scope) column.name = alias + "." + column.name;
  return scope;
}

std::string QueryGenerator::sample(const ColumnModel& column) {
  std::string literal = dice_.literal();
  if (!column.formula.empty() && !column.formula.starts_with("(SELECT") && !dice_.one_in(5))
    literal = dice_.evaluate(column.formula, dice_.between(1, dice_.element(schema_).rows + 3));
  return dice_.one_in(4) ? "{" + literal + "}" : literal;
}

std::string QueryGenerator::comparison() {
  return dice_.word({" = ", " = ", " < ", " <= ", " > ", " >= ", " <> ", " IS ", " IS NOT "});
}

std::string QueryGenerator::value(const Scope& scope, int depth, int nesting) {
  if (depth <= 0 || dice_.one_in(3))
    return dice_.one_in(5) ? sample(dice_.element(scope)) : dice_.element(scope).name;
  const auto operand = [&] { return value(scope, depth - 1, nesting); };
  const auto test = [&] { return condition(scope, depth - 1, nesting); };
  switch (dice_.between(0, 12)) {
    case 0:
    case 1:
    case 2:
      return join({"(", operand(),
                   has_current_sqlite() ? dice_.word({" + ", " - ", " * ", " / ", " % ", " & ", " || "})
                                        : dice_.word({" + ", " - ", " % "}),
                   operand(), ")"});
    case 3:
      return join({"CAST(", operand(), " AS ", dice_.word({"INTEGER", "REAL", "TEXT", "NUMERIC"}), ")"});
    case 4:
      return join({"CASE WHEN ", test(), " THEN ", operand(), dice_.maybe(2, " ELSE " + operand()), " END"});
    case 5:
      return join(
          {"CASE ", operand(), " WHEN ", operand(), " THEN ", operand(), " ELSE ", operand(), " END"});
    case 6:
      return join({dice_.word({"coalesce(", "ifnull(", "nullif("}), operand(), ", ", operand(), ")"});
    case 7:
      return join({dice_.word({"length(", "typeof(", "+(", "-("}), operand(), ")"});
    case 8:
      return join(
          {"substr(CAST(", operand(), " AS TEXT), ", dice_.number(1, 3), ", ", dice_.number(1, 7), ")"});
    case 9:
    case 10:
      return "(" + test() + ")";
    default:
      return nesting > 0 ? scalar_subquery(scope, nesting - 1) : operand();
  }
}

/// A condition of the kind that an index or a chunk's bounds can answer.
std::string QueryGenerator::simple_condition(const Scope& scope) {
  const ColumnModel& column = dice_.element(scope);
  const std::string name =
      column.name + (dice_.one_in(12) ? dice_.word({" COLLATE NOCASE", " COLLATE BINARY"}) : "");
  switch (dice_.between(0, 9)) {
    case 0:
      return name + dice_.word({" IS NULL", " IS NOT NULL"});
    case 1:
      return join({name, dice_.maybe(5, " NOT"), " BETWEEN ", sample(column), " AND ", sample(column)});
    case 2:
    case 3: {
      std::string members;
      for (int64_t count = dice_.between(1, 6); count > 0; --count) append_item(members, sample(column));
      return join({name, dice_.maybe(4, " NOT"), " IN (", members, ")"});
    }
    case 4:
      return join({sample(column), comparison(), name});
    default:
      return join({name, comparison(), sample(column)});
  }
}

std::string QueryGenerator::condition(const Scope& scope, int depth, int nesting) {
  if (depth <= 0) return simple_condition(scope);
  const auto part = [&] { return condition(scope, depth - 1, nesting); };
  switch (dice_.between(0, 11)) {
    case 0:
    case 1:
      return join({part(), " AND ", part()});
    case 2:
    case 3:
      return join({"(", part(), " OR ", part(), ")"});
    case 4:
      return join({"NOT (", part(), ")"});
    case 5:
      return join({value(scope, depth, nesting), comparison(), value(scope, depth - 1, nesting)});
    case 6:
      return join({"CAST(", dice_.element(scope).name, " AS TEXT)",
                   dice_.word({" LIKE 'a%'", " LIKE '%1%'", " NOT LIKE '_'", " GLOB '[a2]*'"})});
    case 7:
    case 8:
      return nesting > 0 ? subquery_condition(scope, nesting - 1) : link(scope, scope);
    default:
      return simple_condition(scope);
  }
}

std::string QueryGenerator::link(const Scope& left, const Scope& right) {
  const std::string one = dice_.element(left).name;
  const std::string other = dice_.one_in(3) ? right[0].name : dice_.element(right).name;
  const std::string op = dice_.one_in(4) ? comparison() : " = ";
  return dice_.one_in(2) ? one + op + other : join({other, op, one, dice_.maybe(6, " + 1")});
}

std::string QueryGenerator::subquery_condition(const Scope& scope, int nesting) {
  if (dice_.one_in(5)) {
    const Select inner =
        dice_.one_in(2) ? compound(1, nesting) : select(1, true, nesting, dice_.one_in(2) ? scope : Scope());
    return join({dice_.element(scope).name, dice_.maybe(3, " NOT"), " IN (", inner.sql, ")"});
  }
  const bool is_exists = dice_.one_in(2);
  const Source source = from_where(is_exists || dice_.one_in(3) ? scope : Scope(), nesting);
  if (is_exists) return join({dice_.maybe(2, "NOT "), "EXISTS (SELECT 1", source.sql, ")"});
  return join({value(scope, dice_.one_in(4) ? 1 : 0, 0), dice_.maybe(3, " NOT"), " IN (SELECT ",
               value(source.scope, dice_.one_in(4) ? 1 : 0, 0), source.sql, ")"});
}

std::string QueryGenerator::scalar_subquery(const Scope& scope, int nesting) {
  const Source source = from_where(dice_.one_in(3) ? Scope() : scope, nesting);
  if (dice_.one_in(3))
    return join({"(SELECT ", term(source.scope, true, 0).name, source.sql, total_order(1), " LIMIT 1)"});
  return join({"(SELECT ", aggregate(source.scope, true).name, source.sql, ")"});
}

/// An expression that reads at least one column of the scope.
ColumnModel QueryGenerator::term(const Scope& scope, bool needs_one_spelling, int nesting) {
  ColumnModel result = dice_.element(scope);
  if (dice_.one_in(3)) {
    result.name = dice_.one_in(2)
                      ? join({"coalesce(", value(scope, 2, nesting), ", ", result.name, ")"})
                      : join({"(", result.name, dice_.word({" + ", " % "}), value(scope, 1, nesting), ")"});
    result.has_one_spelling = false;
  } else if (!needs_one_spelling && dice_.one_in(12)) {
    result.name += " COLLATE NOCASE";
    result.has_one_spelling = false;
  }
  if (needs_one_spelling && !result.has_one_spelling) {
    // A cast keeps its operand's collation, which a function drops.
    result.name =
        join({"CAST(ifnull(", result.name, ", NULL) AS ", dice_.word({"INTEGER", "REAL", "TEXT"}), ")"});
    result.has_one_spelling = result.name.find("COLLATE") == std::string::npos;
    if (!result.has_one_spelling) return term(scope, true, 0);
  }
  return result;
}

ColumnModel QueryGenerator::aggregate(const Scope& scope, bool needs_one_spelling) {
  ColumnModel result{"", "", true};
  switch (dice_.between(0, 6)) {
    case 0:
      result.name = "count(*)";
      break;
    case 1:
      result.name = join({"count(", dice_.maybe(2, "DISTINCT "), term(scope, false, 0).name, ")"});
      break;
    case 2:
    case 3:
      if (const ColumnModel& column = dice_.element(scope); column.is_summable) {
        result.name =
            join({dice_.word({"sum(", "sum(", "total("}), column.name, dice_.maybe(4, " * 3 - 1"), ")"});
        break;
      }
      // Small whole numbers and quarters add up exactly, in any order.
      result.name =
          join({dice_.word({"sum(", "sum(", "total(", "avg("}), dice_.maybe(6, "DISTINCT "), "CAST(",
                term(scope, false, 0).name, " AS INTEGER) % 1000", dice_.maybe(3, " * 0.25"), ")"});
      if (!has_current_sqlite() && result.name.starts_with("avg")) result.name.replace(0, 3, "sum");
      break;
    default:
      result = term(scope, needs_one_spelling, 0);
      result.name = dice_.word({"min(", "max("}) + result.name + ")";
  }
  if (dice_.one_in(8)) result.name += " FILTER (WHERE " + simple_condition(scope) + ")";
  return result;
}

std::string QueryGenerator::direction() {
  return join({dice_.maybe(2, " DESC"), dice_.one_in(6) ? dice_.word({" NULLS FIRST", " NULLS LAST"}) : ""});
}

std::string QueryGenerator::total_order(size_t width) {
  const auto first = static_cast<size_t>(dice_.between(0, 11));
  std::string terms;
  for (size_t i = 0; i < width; ++i)
    append_item(terms, std::to_string((first + i) % width + 1) + direction());
  return " ORDER BY " + terms;
}

std::string QueryGenerator::limit() {
  return join({" LIMIT ", dice_.word({"0", "1", "3", "{5}", "10", "40", "1500", "-1"}),
               dice_.one_in(3) ? " OFFSET " + dice_.word({"1", "{2}", "7", "1100"}) : ""});
}

QueryGenerator::Source QueryGenerator::table_source() {
  const TableModel& table =
      dice_.element(!common_tables_.empty() && dice_.one_in(2) ? common_tables_ : schema_);
  const std::string alias = "r" + std::to_string(++aliases_);
  return {table.name + " " + alias, scope_of(table, alias)};
}

QueryGenerator::Source QueryGenerator::derived_source(const Scope& outer, int nesting) {
  const auto width = static_cast<size_t>(dice_.between(1, 3));
  const bool is_compound = dice_.one_in(4);
  Select inner = is_compound ? compound(width, nesting)
                             : select(width, true, nesting, dice_.one_in(3) ? outer : Scope());
  if (!inner.has_lookalikes && dice_.one_in(4)) inner.sql += join({total_order(width), limit()});
  const std::string alias = "r" + std::to_string(++aliases_);
  Source source{"(" + inner.sql + ") " + alias, {}};
  for (size_t i = 0; i < width; ++i)
    source.scope.push_back({alias + ".c" + std::to_string(i), "", !inner.has_lookalikes});
  return source;
}

/// The clauses are correlated with `outer` unless that is empty.
QueryGenerator::Source QueryGenerator::from_where(const Scope& outer, int nesting) {
  const auto next = [&] {
    return nesting > 0 && dice_.one_in(4) ? derived_source(outer, nesting - 1) : table_source();
  };
  Source all = next();
  all.sql = " FROM " + all.sql;
  std::string where;
  const auto require = [&](const std::string& text) {
    where += (where.empty() ? " WHERE " : " AND ") + text;
  };
  for (int64_t joins = dice_.pick({0, 0, 0, 0, 1, 1, nesting, nesting + 1}); joins > 0; --joins) {
    const Source right = next();
    std::string on = link(all.scope, right.scope);
    if (dice_.one_in(8)) on = join({"(", on, " OR ", link(all.scope, right.scope), ")"});
    if (dice_.one_in(8)) on += " AND " + link(all.scope, right.scope);
    all.scope = all.scope + right.scope;
    if (dice_.one_in(3)) on += " AND " + condition(all.scope, 1, nesting);
    if (dice_.one_in(5)) {
      all.sql += ", " + right.sql;
      require(on);
    } else {
      all.sql += dice_.word({" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " CROSS JOIN "}) + right.sql +
                 " ON " + on;
    }
  }
  if (!outer.empty()) require(link(outer, all.scope));
  if (!dice_.one_in(3)) require(condition(dice_.one_in(4) ? all.scope + outer : all.scope, 2, nesting));
  all.sql += where;
  return all;
}

/// What an inner query returns is computed with further, so it must not depend on a choice among lookalikes.
QueryGenerator::Select QueryGenerator::select(size_t width, bool is_inner, int nesting, const Scope& outer) {
  const Source source = from_where(outer, nesting);
  const bool is_aggregate = dice_.one_in(2);
  const bool is_distinct = dice_.one_in(5);
  const bool needs_one_spelling =
      (is_inner && (is_aggregate || is_distinct)) || (is_aggregate && is_distinct) || dice_.one_in(4);
  const int64_t keys = is_aggregate ? dice_.between(0, std::min<int64_t>(width, 2)) : 0;
  Select result;
  std::string outputs;
  std::string groups;
  Scope tested;
  for (int64_t i = 0; std::cmp_less(i, width); ++i) {
    ColumnModel output = is_aggregate && i >= keys
                             ? aggregate(source.scope, needs_one_spelling)
                             : term(source.scope, needs_one_spelling, is_aggregate ? 0 : nesting);
    if (!is_aggregate && !needs_one_spelling && dice_.one_in(4))
      output = {value(source.scope, 2, nesting), ""};
    if (i < keys) append_item(groups, output.name);
    if (output.has_one_spelling) tested.push_back(output);
    result.has_lookalikes |= !output.has_one_spelling;
    append_item(outputs, output.name + " AS c" + std::to_string(i));
  }
  result.sql = join({"SELECT ", is_distinct ? "DISTINCT " : "", outputs, source.sql});
  if (keys > 0) result.sql += " GROUP BY " + groups;
  if (keys > 0 && dice_.one_in(3)) {
    tested.push_back(aggregate(source.scope, true));
    result.sql += " HAVING " + condition(tested, 1, 0);
  }
  return result;
}

/// The arms agree in affinity, since SQLite leaves open which arm's would count.
QueryGenerator::Select QueryGenerator::compound(size_t width, int nesting) {
  std::vector<std::string> types;
  for (size_t i = 0; i < width; ++i) types.push_back(dice_.word({"INTEGER", "INTEGER", "REAL", "TEXT"}));
  Select result;
  for (int64_t arms = dice_.between(2, 3); arms > 0; --arms) {
    const Source source = from_where({}, nesting);
    std::string outputs;
    for (size_t i = 0; i < width; ++i) {
      append_item(outputs, join({"CAST(ifnull(", dice_.element(source.scope).name, ", NULL) AS ", types[i],
                                 ") AS c", std::to_string(i)}));
    }
    result.sql += "SELECT " + outputs + source.sql;
    if (arms > 1)
      result.sql += dice_.word({" UNION ALL ", " UNION ALL ", " UNION ", " INTERSECT ", " EXCEPT "});
  }
  return result;
}

/// One table in an order that an index may provide. The row id settles ties.
GeneratedQuery QueryGenerator::ordered_scan() {
  const TableModel& table = dice_.element(schema_);
  const Scope scope = scope_of(table, table.name);
  std::string order;
  for (int64_t count = dice_.between(0, 2); count > 0; --count)
    append_item(order, join({dice_.element(scope).name, dice_.maybe(10, " COLLATE NOCASE"), direction()}));
  append_item(order, "rowid" + direction());
  return {
      join({"SELECT rowid, * FROM ", table.name, dice_.one_in(4) ? "" : " WHERE " + condition(scope, 1, 0),
            " ORDER BY ", order, dice_.one_in(3) ? "" : limit()}),
      true};
}

/// SQL leaves these answers open, but Skerry promises SQLite's habits: scans in key order, stable sorts,
/// sorted groups and unions, and the first of several lookalikes.
GeneratedQuery QueryGenerator::scan_in_habitual_order() {
  const TableModel& table = dice_.element(schema_);
  const Scope scope = scope_of(table, table.name);
  const auto column = [&] { return dice_.element(scope).name; };
  const auto from = [&] {
    return join({" FROM ", table.name, " NOT INDEXED", dice_.maybe(2, " WHERE " + simple_condition(scope))});
  };
  switch (dice_.between(0, 5)) {
    case 0:
      return {join({"SELECT rowid, ", column(), from(), " ORDER BY ", column(), direction(),
                    dice_.maybe(2, limit())}),
              true};
    case 1:
      return {join({"SELECT DISTINCT ", column(), dice_.maybe(2, ", " + column()), from(),
                    dice_.maybe(2, limit())}),
              true};
    case 2:
      return {join({"SELECT ", column(), ", count(*), group_concat(rowid)", from(), " GROUP BY 1"}), true};
    case 3:
      return {
          join({"SELECT ", column(), ", min(", column(), "), max(", column(), ")", from(), " GROUP BY 1"}),
          true, true};
    case 4:
      return {join({"SELECT min(", column(), "), max(", column(), ")", from()}), true};
    default:
      return {join({"SELECT ", column(), from(), dice_.word({" UNION", " EXCEPT", " INTERSECT"}), " SELECT ",
                    column(), from()}),
              true, true};
  }
}

std::string QueryGenerator::ordered_select(size_t width) {
  const Source source = table_source();
  std::string outputs;
  for (size_t i = 0; i < width; ++i) append_item(outputs, value(source.scope, 1, 0));
  return join({"SELECT ", outputs, " FROM ", source.sql, " WHERE ", condition(source.scope, 1, 0),
               " ORDER BY rowid", direction(), " LIMIT ", dice_.word({"2", "30", "1500"})});
}

std::string QueryGenerator::common_table() {
  TableModel table;
  table.name = "w";
  Select body;
  if (dice_.one_in(3)) {
    body.sql = join({"SELECT 1, 0 ", dice_.word({"UNION", "UNION ALL"}),
                     " SELECT c0 + 1, (c1 + c0) % 7 FROM w WHERE c0 < ", dice_.number(1, 30)});
  } else {
    body = select(2, true, 1);
  }
  table.columns = {{"c0", "", !body.has_lookalikes}, {"c1", "", !body.has_lookalikes}};
  common_tables_.push_back(std::move(table));
  return join({"WITH w(c0, c1) AS ", dice_.word({"", "", "MATERIALIZED ", "NOT MATERIALIZED "}), "(",
               body.sql, ") "});
}

GeneratedQuery QueryGenerator::query() {
  aliases_ = 0;
  if (dice_.one_in(5)) return ordered_scan();
  if (dice_.one_in(6)) return scan_in_habitual_order();
  const std::string with = dice_.one_in(8) ? common_table() : "";
  const auto width = static_cast<size_t>(dice_.between(1, 4));
  const int nesting = dice_.pick({0, 1, 1, 2});
  const Select body = dice_.one_in(8) ? compound(width, nesting / 2) : select(width, false, nesting);
  common_tables_.clear();
  GeneratedQuery result{with + body.sql, dice_.one_in(2), body.has_lookalikes};
  if (result.is_ordered) result.sql += join({total_order(width), dice_.one_in(2) ? limit() : ""});
  return result;
}

}  // namespace skerry::test
