#include "fan_out/aggregation.h"

#include <fmt/format.h>

#include <algorithm>

#include "fan_out/colocation.h"
#include "fan_out/snapshot.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

/// The number of tokens of the aggregate call that starts here, or 0.
size_t aggregate_at(Tokens tokens, size_t at, const Names& names) {
  if (!tokens[at].is_name() || !token_at(tokens, at + 1).is("(") || is_subquery(tokens, at + 1)) return 0;
  if (tokens[at].is_any({"min", "max"}) && split_at(inside(tokens, at + 1), ",").size() != 1) return 0;
  if (!tokens[at].is_any({"count", "sum", "avg", "min", "max"}) &&
      !names.is_aggregate(lower_case(tokens[at].name())))
    return 0;
  size_t end = at + 1 + tokens[at + 1].extent;
  if (token_at(tokens, end).is("filter") && token_at(tokens, end + 1).is("("))
    end += 1 + tokens[end + 1].extent;
  return end - at;
}

class Aggregation {
 public:
  Aggregation(Cluster& cluster, const Select& select, std::span<const Value> parameters, const Names& names)
      : cluster_(cluster),
        dialect_(cluster.dialect),
        select_(select),
        parameters_(parameters),
        names_(names) {}

  Result run() {
    if (std::ranges::any_of(select_.items, &SelectItem::is_star))
      refuse_fan_out("* with GROUP BY or DISTINCT");
    for (const Tokens term : select_.groups) add_group(grouped_expression(select_, term, names_));
    if (select_.is_distinct && select_.groups.empty() && !is_aggregated()) {
      for (const SelectItem& item : select_.items) add_group(item.expression);
    }
    // The first pass finds the parts. The second knows their types.
    write_merge();
    const std::vector<Result> answers = query_one_cut(cluster_, partial_query());
    columns_ = answers[0].columns;
    Merge merge = write_merge();
    merge.width = parts_.size();
    merge.shape = dialect_ == Dialect::Sqlite
                      ? "SELECT " + part_list(&Part::shape) + " " + text(select_.source) + " LIMIT 0"
                      : partial_query() + " LIMIT 0";
    for (const Result& answer : answers)
      merge.values.insert(merge.values.end(), answer.values.begin(), answer.values.end());
    Result result = run_merge(cluster_, merge, columns_);
    for (size_t i = 0; i < select_.items.size(); ++i) {
      const SelectItem& item = select_.items[i];
      result.columns.at(i).name = !item.name.empty() ? item.name : std::string(source_of(item.expression));
    }
    return result;
  }

 private:
  /// A column of the shards' answers.
  struct Part {
    Sql expression;
    /// For SQLite, an expression with the collation by which the values are to be compared.
    Sql shape;
    bool is_grouped_on_shards = false;
    bool is_grouped_in_merge = false;
  };

  Sql text(Tokens tokens) const { return render(tokens, parameters_); }

  bool is_aggregated() const {
    return !select_.having.empty() || has_aggregate(select_.item_list, names_) ||
           has_aggregate(select_.order_clause, names_);
  }

  bool are_same(Tokens left, Tokens right) const {
    return std::ranges::equal(left, right, [](const Token& one, const Token& other) {
      if (one.kind == Token::Kind::Parameter)
        return other.kind == one.kind && one.parameter == other.parameter;
      return one.kind == Token::Kind::Word ? other.is(one.text) : one.text == other.text;
    });
  }

  /// `source` and `role` name the part, so that the second pass finds it again.
  size_t part_for(Tokens source, char role, Part part) {
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (origins_[i].second == role && are_same(origins_[i].first, source)) return i;
    }
    origins_.emplace_back(source, role);
    parts_.push_back(std::move(part));
    return parts_.size() - 1;
  }

  void add_group(Tokens expression) {
    groups_.emplace_back(expression,
                         part_for(expression, 'g', {text(expression), text(expression), true, true}));
  }

  Sql part_list(Sql Part::* which) const {
    std::vector<Sql> list;
    for (const Part& part : parts_) list.push_back(part.*which + Sql(" AS " + part_name(list.size())));
    return join(list);
  }

  Sql partial_query() const {
    std::vector<Sql> numbers;
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (parts_[i].is_grouped_on_shards) numbers.emplace_back(std::to_string(i + 1));
    }
    const Sql query = "SELECT " + part_list(&Part::expression) + " " + text(select_.source);
    if (!numbers.empty()) return query + " GROUP BY " + join(numbers);
    // SQLite takes a bare column from any row, which must not be the NULL of a shard without rows.
    const bool has_bare_column = std::ranges::count(origins_, 'c', &std::pair<Tokens, char>::second) != 0;
    return query + (dialect_ == Dialect::Sqlite && has_bare_column ? " HAVING count(*) > 0" : "");
  }

  Merge write_merge() {
    is_plain_ = true;
    std::vector<Sql> items;
    for (const SelectItem& item : select_.items) items.push_back(merged(item.expression));
    const Sql having = select_.having.empty() ? Sql() : " HAVING " + merged(select_.having);
    std::vector<Sql> order;
    for (const OrderTerm& term : select_.order) {
      const SelectItem* item = select_.item_named_by(term.expression);
      const auto same = std::ranges::find_if(
          select_.items, [&](const SelectItem& own) { return are_same(own.expression, term.expression); });
      if (item == nullptr && same != select_.items.end()) item = &*same;
      order.push_back(
          (item != nullptr ? Sql(std::to_string(item - select_.items.data() + 1)) : merged(term.expression)) +
          Sql(direction_of(term, dialect_)));
    }
    std::vector<Sql> groups;
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (parts_[i].is_grouped_in_merge) groups.emplace_back(part_name(i));
    }
    Merge merge{(select_.is_distinct ? "SELECT DISTINCT " : "SELECT ") + join(items), {}, {}};
    if (!groups.empty()) merge.tail += " GROUP BY " + join(groups);
    merge.tail += having;
    if (!order.empty()) merge.tail += " ORDER BY " + join(order);
    if (select_.limit || select_.offset != 0)
      merge.tail += fmt::format(" LIMIT {} OFFSET {}", select_.limit.value_or(INT64_MAX / 2), select_.offset);
    merge.is_plain = is_plain_;
    return merge;
  }

  /// The expression in terms of the parts.
  Sql merged(Tokens expression) {
    for (const auto& [group, part] : groups_) {
      if (are_same(group, expression)) return part_name(part);
    }
    const bool names_an_item =
        std::ranges::any_of(expression, [&](const Token& token) { return aliased({&token, 1}) != nullptr; });
    if (!has_aggregate(expression, names_) && !names_an_item) return carried(expression);
    Sql sql;
    for (size_t at = 0; at < expression.size();) {
      const Tokens rest = expression.subspan(at);
      size_t size = aggregate_at(expression, at, names_);
      is_plain_ = is_plain_ && size == expression.size();
      if (rest[0].follows_space) sql.text += ' ';
      if (size != 0) {
        sql += merged_aggregate(rest.first(size));
      } else if (const auto* group = group_at(expression, at)) {
        size = group->first.size();
        sql += part_name(group->second);
      } else if (const SelectItem* item =
                     token_at(rest, 1).is_any({"(", "."}) ? nullptr : aliased(rest.first(1))) {
        size = 1;
        const bool was_within = std::exchange(is_within_alias_, true);
        sql += "(" + merged(item->expression) + ")";
        is_within_alias_ = was_within;
      } else {
        size = is_subquery(rest, 0) ? rest[0].extent : 1;
        Sql plain = text(rest.first(size));
        plain.text.erase(0, rest[0].follows_space ? 1 : 0);
        sql += plain;
      }
      at += size;
    }
    return sql;
  }

  /// The item for which a name stands in HAVING or within a term of ORDER BY.
  const SelectItem* aliased(Tokens name) const {
    if (is_within_alias_ || !name[0].is_name() || name.data() < select_.source.data()) return nullptr;
    const SelectItem* item = select_.item_named_by(name);
    return item != nullptr && item->expression.back().name() != item->name &&
                   !names_.is_column(name[0].name())
               ? item
               : nullptr;
  }

  /// A grouped expression that starts here, and that no operator beside it takes apart.
  const std::pair<Tokens, size_t>* group_at(Tokens expression, size_t at) const {
    for (const auto& group : groups_) {
      const Tokens own = group.first;
      if (at + own.size() > expression.size() || !are_same(own, expression.subspan(at, own.size()))) continue;
      const Token& before = token_at(expression, at - 1);
      const Token& after = token_at(expression, at + own.size());
      const bool is_primary = own.size() == 1 || own[0].extent == own.size() ||
                              (own.size() == 3 && own[1].is(".")) ||
                              (own[0].is_name() && own[1].extent + 1 == own.size() && own[1].is("("));
      if (is_primary ? !before.is(".") && !after.is_any({".", "("})
                     : before.is_any({"(", ","}) && after.is_any({")", ","}))
        return &group;
    }
    return nullptr;
  }

  /// An expression that has one value in each group.
  Sql carried(Tokens expression) {
    if (std::ranges::none_of(expression, &Token::is_name)) {
      is_plain_ = false;
      return text(expression);
    }
    const std::string part = part_name(part_for(
        expression, 'c', {text(expression), text(expression), false, dialect_ == Dialect::Postgresql}));
    return dialect_ == Dialect::Mysql ? "min(" + part + ")" : part;
  }

  Sql merged_aggregate(Tokens call) {
    const std::string name = lower_case(call[0].name());
    const Tokens argument = inside(call, 1);
    const Tokens filter = call.subspan(1 + call[1].extent);
    if (token_at(argument, 0).is("distinct")) {
      if (!filter.empty() || split_at(argument, ",").size() != 1 ||
          find_word(argument, {"order", "separator"}) != argument.size())
        refuse_fan_out("this form of " + name + "(DISTINCT)");
      const Sql values = text(argument.subspan(1));
      is_plain_ = is_plain_ && name == "count";
      return name + "(DISTINCT " + part_name(part_for(argument.subspan(1), 'd', {values, values, true})) +
             ")";
    }
    if (name == "avg") {
      is_plain_ = false;
      const Sql sum =
          "sum((" + text(argument) + (dialect_ == Dialect::Mysql ? "))" : ") * 1.0)") + text(filter);
      const Sql count = "count(" + text(argument) + ")" + text(filter);
      const std::string sums = part_name(part_for(call, 's', {sum, "0"}));
      return fmt::format("(sum({}) / nullif(sum({}), 0))", sums,
                         part_name(part_for(call, 'n', {count, "0"})));
    }
    const bool adds = name == "count" || name == "sum" || name == "total";
    const bool repeats =
        call[0].is_any({"min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or", "bit_xor"});
    if (!adds && !repeats) refuse_fan_out(name + "(), unless the query groups by the key");
    is_plain_ = is_plain_ && call[0].is_any({"count", "sum", "min", "max"});
    const size_t part = part_for(call, 'a', {text(call), repeats ? text(argument) : "0"});
    std::string total = fmt::format("{}({})", name == "count" ? "sum" : name, part_name(part));
    if (name == "count") total = "coalesce(" + total + ", 0)";
    // PostgreSQL adds up integers as decimals, which divide differently.
    const bool is_integer = adds && part < columns_.size() && columns_[part].kind == Column::Kind::Integer;
    return is_integer ? "CAST(" + total + " AS BIGINT)" : total;
  }

  Cluster& cluster_;
  Dialect dialect_;
  const Select& select_;
  std::span<const Value> parameters_;
  const Names& names_;
  std::vector<Part> parts_;
  std::vector<std::pair<Tokens, char>> origins_;
  /// Each with its part.
  std::vector<std::pair<Tokens, size_t>> groups_;
  std::vector<Column> columns_;
  bool is_plain_ = true;
  bool is_within_alias_ = false;
};

}  // namespace

bool has_aggregate(Tokens expression, const Names& names) {
  for (size_t at = 0; at < expression.size(); at += is_subquery(expression, at) ? expression[at].extent : 1) {
    if (aggregate_at(expression, at, names) != 0) return true;
  }
  return false;
}

Tokens grouped_expression(const Select& select, Tokens term, const Names& names) {
  const SelectItem* item = select.item_named_by(term);
  if (item == nullptr) return term;
  // Here a column comes before an alias.
  const bool is_plain_column = item->expression.size() <= 3 && item->expression.back().name() == item->name &&
                               (item->expression.size() == 1 || item->expression[1].is("."));
  return term[0].is_name() && !is_plain_column && names.is_column(term[0].name()) ? term : item->expression;
}

Result aggregate_in_two_steps(Cluster& cluster, const Select& select, std::span<const Value> parameters,
                              const Names& names) {
  return Aggregation(cluster, select, parameters, names).run();
}

}  // namespace skerry::shard
