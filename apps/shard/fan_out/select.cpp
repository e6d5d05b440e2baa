#include "fan_out/select.h"

#include <algorithm>

#include "errors.h"
#include "fan_out/colocation.h"
#include "key.h"

namespace skerry::shard {
namespace {

SelectItem read_item(Tokens item) {
  if (item.empty()) fail(Fault::Sql, "an expression is missing after SELECT or a comma");
  const Token& last = item.back();
  const Token& before = token_at(item, item.size() - 2);
  if (before.is("as")) return {item.first(item.size() - 2), last.name()};
  if (!last.is_name()) return {item, ""};
  if (item.size() == 1 || before.is(".")) return {item, item.size() <= 3 ? last.name() : ""};
  const bool awaits_operand =
      (before.kind == Token::Kind::Symbol && !before.is_any({")", "]"})) ||
      before.is_any({"and",  "or",     "xor",   "not",     "is",     "like",    "ilike",
                     "glob", "regexp", "rlike", "between", "escape", "collate", "div",
                     "mod",  "from",   "zone",  "binary",  "to",     "match"});
  const bool ends_expression = last.is_any({"end", "null", "true", "false", "unknown", "isnull", "notnull",
                                            "precision", "varying", "zone"}) ||
                               find_word(item, {"interval"}) + 3 == item.size();
  return awaits_operand || ends_expression ? SelectItem{item, ""}
                                           : SelectItem{item.first(item.size() - 1), last.name()};
}

OrderTerm read_term(Tokens term) {
  OrderTerm result;
  if (term.size() > 2 && term[term.size() - 2].is("nulls")) {
    result.has_nulls_first = term.back().is("first");
    term = term.first(term.size() - 2);
  }
  if (term.size() > 1 && term.back().is_any({"asc", "desc"})) {
    result.is_descending = term.back().is("desc");
    term = term.first(term.size() - 1);
  }
  if (term.empty()) fail(Fault::Sql, "an expression is missing in ORDER BY");
  result.expression = term;
  return result;
}

/// Nothing for no limit.
std::optional<int64_t> read_count(Tokens tokens, size_t& at, std::span<const Value> parameters) {
  const Token& token = token_at(tokens, at++);
  if (token.is("all") || (token.is("-") && token_at(tokens, at++).kind == Token::Kind::Literal))
    return std::nullopt;
  const bool is_bound = token.kind == Token::Kind::Parameter && token.parameter < parameters.size();
  const std::optional<int64_t> count =
      parse_integer(is_bound ? parameters[token.parameter].view().to_string() : std::string(token.text));
  if (!count) refuse_fan_out("a LIMIT or OFFSET that is not a whole number");
  return *count < 0 ? std::nullopt : std::optional(std::min(*count, INT64_MAX / 2));
}

void read_page(Tokens tokens, std::span<const Value> parameters, Select& select) {
  for (size_t at = 0; at < tokens.size();) {
    const Token& word = tokens[at++];
    if (word.is_any({"limit", "first", "next"})) {
      select.limit = token_at(tokens, at).is_any({"row", "rows"}) ? 1 : read_count(tokens, at, parameters);
    } else if (word.is("offset")) {
      select.offset = read_count(tokens, at, parameters).value_or(0);
    } else if (word.is(",")) {
      select.offset = select.limit.value_or(0);
      select.limit = read_count(tokens, at, parameters);
    } else if (!word.is_any({"fetch", "row", "rows", "only"})) {
      refuse_fan_out(std::string(word.text) + " after LIMIT");
    }
  }
}

void refuse_windows(Tokens tokens) {
  for (size_t at = 0; at < tokens.size(); at += is_subquery(tokens, at) ? tokens[at].extent : 1) {
    if (tokens[at].is("over") && token_at(tokens, at - 1).is(")")) refuse_fan_out("a window function");
    if (tokens[at].is_any({"rollup", "cube", "grouping"}) && !token_at(tokens, at - 1).is("."))
      refuse_fan_out("grouping sets");
  }
}

}  // namespace

Select::Select(Tokens statement, std::span<const Value> parameters) {
  refuse_windows(statement);
  if (const size_t at = find_word(statement, {"into", "for", "lock"}); at != statement.size())
    refuse_fan_out(std::string(statement[at].text));
  is_distinct = token_at(statement, 1).is("distinct");
  if (is_distinct && token_at(statement, 2).is("on")) refuse_fan_out("DISTINCT ON");
  const size_t start = is_distinct || token_at(statement, 1).is("all") ? 2 : 1;
  const size_t from = find_word(statement, {"from"}, start);
  const size_t page = find_word(statement, {"limit", "offset", "fetch"}, from);
  const size_t sorting = find_word(statement.first(page), {"order"}, from);
  const size_t filter = find_word(statement.first(sorting), {"having"}, from);
  const size_t grouping = find_word(statement.first(filter), {"group"}, from);
  const auto between = [&](size_t first, size_t end) {
    return statement.subspan(std::min(first, end), end - std::min(first, end));
  };

  item_list = between(start, from);
  for (const Tokens item : split_at(item_list, ",")) items.push_back(read_item(item));
  source = between(from, grouping);
  body = between(from, sorting);
  groups = split_at(between(grouping + 2, filter), ",");
  having = between(filter + 1, sorting);
  order_clause = between(sorting, page);
  for (const Tokens term : split_at(between(sorting + 2, page), ",")) order.push_back(read_term(term));
  read_page(statement.subspan(page), parameters, *this);
  if (items.empty() ||
      std::ranges::any_of(items, [](const SelectItem& item) { return item.expression.empty(); }) ||
      std::ranges::any_of(groups, [](Tokens group) { return group.empty(); }))
    fail(Fault::Sql, "an expression is missing");
}

const SelectItem* Select::item_named_by(Tokens term) const {
  while (term.size() > 2 && term[0].is("(") && term[0].extent == term.size()) term = inside(term, 0);
  if (const size_t collate = find_word(term, {"collate"}); collate != term.size() && collate != 0) {
    const SelectItem* item = item_named_by(term.first(collate));
    if (item != nullptr && (!term[0].is_name() || item->expression.back().name() != item->name))
      refuse_fan_out("COLLATE on a column's number or alias");
  }
  if (term.size() != 1) return nullptr;
  if (const std::optional<int64_t> place = parse_integer(term[0].text)) {
    const size_t count = std::min<size_t>(*place, items.size());
    if (std::any_of(items.begin(), items.begin() + count,
                    [](const SelectItem& item) { return item.is_star(); }))
      refuse_fan_out("a column's number after *");
    if (*place < 1 || *place > std::ssize(items))
      fail(Fault::Sql, "there is no column " + std::string(term[0].text));
    return &items[*place - 1];
  }
  const auto found = std::ranges::find_if(items, [&](const SelectItem& item) {
    return term[0].is_name() && same_name(item.name, term[0].name());
  });
  return found != items.end() ? &*found : nullptr;
}

}  // namespace skerry::shard
