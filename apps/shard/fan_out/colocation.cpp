#include "fan_out/colocation.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "config_rules.h"
#include "errors.h"

namespace skerry::shard {
namespace {

const Words kJoinWords = {",", "join", "straight_join", "inner", "cross", "left", "right", "full", "natural"};
const Words kAfterTables = {"where",  "group", "having", "order",    "limit",
                            "offset", "fetch", "set",    "returning"};

const Words kPureTableFunctions = {"generate_series",
                                   "unnest",
                                   "string_to_table",
                                   "regexp_split_to_table",
                                   "json_table",
                                   "json_each",
                                   "json_tree",
                                   "json_each_text",
                                   "json_array_elements",
                                   "json_array_elements_text",
                                   "jsonb_each",
                                   "jsonb_each_text",
                                   "jsonb_array_elements",
                                   "jsonb_array_elements_text"};

bool is_sharded(const TableUse& use) { return !use.key_column.empty(); }

/// One SELECT, UPDATE or DELETE. Its tables follow those of the statements around it.
class Scope {
 public:
  Scope(Tokens statement, const Config& config, std::vector<TableUse> outer)
      : statement_(statement), config_(config), tables_(std::move(outer)), first_own_(tables_.size()) {}

  /// `is_compared_with_key` is for the subquery of `key IN (SELECT ...)`.
  std::vector<TableUse> check(bool is_compared_with_key) {
    if (statement_[0].is_any({"with", "table"})) refuse_fan_out(std::string(statement_[0].text));
    const size_t compound = find_word(statement_, {"union", "intersect", "except"});
    if (compound != statement_.size()) refuse_fan_out(std::string(statement_[compound].text));
    if (statement_[0].is("update")) read_tables(1);
    if (const size_t from = find_word(statement_, {"from"}); from != statement_.size()) read_tables(from + 1);

    groups_.resize(tables_.size());
    std::iota(groups_.begin(), groups_.end(), 0);
    const std::optional<size_t> anchor = first_sharded(0);
    for (size_t i = 0; i < first_own_; ++i) {
      if (is_sharded(tables_[i])) unite(i, *anchor);
    }
    for (const Join& join : joins_) read_join(join);
    if (const size_t where = find_word(statement_, {"where"}); where != statement_.size())
      read_equalities(
          statement_.subspan(where + 1, find_word(statement_, kAfterTables, where + 1) - where - 1), {});
    if (is_compared_with_key) tie_selected_key(*anchor);

    for (size_t i = first_own_; i < tables_.size(); ++i) {
      if (!is_sharded(tables_[i])) continue;
      if (is_nested_ && *anchor >= first_own_)
        refuse_fan_out("a subquery on " + tables_[i].table + " within a query of no sharded table");
      if (groups_[i] != groups_[*anchor])
        refuse_fan_out(tables_[i].table + " unless an equality of key columns ties it to " +
                       tables_[*anchor].table);
    }
    check_subqueries(statement_);
    return std::move(tables_);
  }

 private:
  struct Join {
    size_t table;
    bool is_outer;
    /// From ON or USING.
    Tokens condition;
  };

  std::optional<size_t> first_sharded(size_t from) const {
    const auto found = std::find_if(tables_.begin() + from, tables_.end(), is_sharded);
    return found != tables_.end() ? std::optional<size_t>(found - tables_.begin()) : std::nullopt;
  }

  void unite(size_t left, size_t right) {
    std::ranges::replace(groups_, size_t{groups_[left]}, size_t{groups_[right]});
  }

  void read_tables(size_t start) {
    const Tokens list = statement_.subspan(start, find_word(statement_, kAfterTables, start) - start);
    bool keeps_later_rows = false;
    for (size_t at = 0; at < list.size();) {
      bool is_outer = false;
      for (; token_at(list, at).is_any(kJoinWords) || token_at(list, at).is_any({"outer", "lateral", "only"});
           ++at) {
        is_outer |= list[at].is_any({"left", "right", "full"});
        keeps_later_rows |= list[at].is_any({"right", "full"});
      }
      size_t end = find_word(list, kJoinWords, at);
      // LEFT and RIGHT are functions too.
      while (end + 1 < list.size() && list[end].is_any({"left", "right"}) && list[end + 1].is("("))
        end = find_word(list, kJoinWords, end + 1);
      const Tokens item = list.subspan(at, end - at);
      const size_t condition = find_word(item, {"on", "using"});
      const bool has_sharded_before = first_sharded(first_own_).has_value();
      tables_.push_back(read_table(item.first(condition)));
      tables_.back().is_optional = is_outer;
      if (is_outer && is_sharded(tables_.back()) && !has_sharded_before)
        refuse_fan_out("an outer join from a shared table");
      joins_.push_back({tables_.size() - 1, is_outer, item.subspan(condition)});
      at = end;
    }
    for (size_t i = first_own_; keeps_later_rows && i < tables_.size(); ++i) {
      if (!is_sharded(tables_[i])) refuse_fan_out("a RIGHT or FULL join with a shared table");
      tables_[i].is_optional = true;
    }
  }

  TableUse read_table(Tokens item) const {
    if (!token_at(item, 0).is_name()) refuse_fan_out("a subquery or brackets in FROM");
    size_t at = 0;
    while (token_at(item, at + 1).is(".")) at += 2;
    TableUse use{token_at(item, at).name(), token_at(item, at).name(), ""};
    const bool is_function = token_at(item, ++at).is("(");
    if (is_function) at += item[at].extent;
    if (token_at(item, at).is("as")) ++at;
    if (token_at(item, at).is_name() && !item[at].is_any({"indexed", "not", "use", "force", "ignore"}))
      use.label = item[at].name();
    if (is_function && !item[0].is_any(kPureTableFunctions))
      refuse_fan_out(use.table + "(), which may read a sharded table");
    if (is_function || is_shared(config_, use.table)) return use;
    const std::string* key = key_column_of(config_, use.table);
    if (key == nullptr) refuse_fan_out(use.table + ", which is under neither `tables` nor `shared_tables`");
    use.key_column = *key;
    return use;
  }

  void read_join(const Join& join) {
    if (join.condition.size() < 2) return;
    if (join.condition[0].is("on"))
      return read_equalities(join.condition.subspan(1),
                             join.is_outer ? std::optional(join.table) : std::nullopt);
    if (!join.condition[1].is("(")) refuse_fan_out("DELETE with USING");
    const std::string& key = tables_[join.table].key_column;
    if (std::ranges::none_of(inside(join.condition, 1),
                             [&](const Token& name) { return same_name(name.name(), key); }))
      return;
    for (size_t i = first_own_; i < join.table; ++i) {
      if (same_name(tables_[i].key_column, key)) unite(i, join.table);
    }
  }

  /// The condition of an outer join binds only the table that it joins, and so no two others through that.
  void read_equalities(Tokens condition, std::optional<size_t> outer_table) {
    if (find_word(condition, {"or", "xor", "|"}) != condition.size()) return;
    bool is_upper_bound = false;
    for (const Tokens term : split_at(condition, "and")) {
      if (std::exchange(is_upper_bound, find_word(term, {"between"}) != term.size()) || term.empty())
        continue;
      if (term[0].is("(") && term[0].extent == term.size() && !is_subquery(term, 0))
        read_equalities(inside(term, 0), outer_table);
      const std::vector<Tokens> sides = split_at(term, "=");
      if (sides.size() != 2) continue;
      const TableUse* left = table_keyed_by(sides[0], tables_);
      const TableUse* right = table_keyed_by(sides[1], tables_);
      if (is_outer_guess(sides[0], left) || is_outer_guess(sides[1], right)) continue;
      if (left == nullptr || right == nullptr) continue;
      const bool binds =
          !outer_table || ((left == &tables_[*outer_table] || right == &tables_[*outer_table]) &&
                           std::ranges::count(groups_, groups_[*outer_table]) == 1);
      if (binds) unite(left - tables_.data(), right - tables_.data());
    }
  }

  /// A bare name may be the key of an outer table, or a column of an inner one.
  bool is_outer_guess(Tokens name, const TableUse* table) const {
    return table != nullptr && name.size() == 1 && table < tables_.data() + first_own_;
  }

  void tie_selected_key(size_t anchor) {
    const size_t start = token_at(statement_, 1).is("distinct") ? 2 : 1;
    const size_t from = find_word(statement_, {"from"});
    if (from < start || find_word(statement_, {"limit", "offset", "fetch"}) != statement_.size()) return;
    const size_t group = find_word(statement_, {"group"});
    const size_t end = find_word(statement_, {"having", "order"}, group);
    if (group + 2 <= end &&
        std::ranges::none_of(split_at(statement_.subspan(group + 2, end - group - 2), ","),
                             [&](Tokens term) { return table_keyed_by(term, tables_) != nullptr; }))
      return;
    const TableUse* selected = table_keyed_by(statement_.subspan(start, from - start), tables_);
    if (selected != nullptr && selected >= tables_.data() + first_own_ && !selected->is_optional)
      unite(selected - tables_.data(), anchor);
  }

  void check_subqueries(Tokens tokens) const {
    for (size_t at = 0; at < tokens.size(); at += tokens[at].extent) {
      if (tokens[at].extent == 1) continue;
      if (!is_subquery(tokens, at)) {
        check_subqueries(inside(tokens, at));
        continue;
      }
      Scope nested(inside(tokens, at), config_, tables_);
      nested.is_nested_ = true;
      nested.check(follows_key_in(tokens, at));
    }
  }

  bool follows_key_in(Tokens tokens, size_t at) const {
    if (at < 2 || !tokens[at - 1].is("in")) return false;
    const size_t end = at - (tokens[at - 2].is("not") ? 2 : 1);
    const size_t size = end >= 3 && tokens[end - 2].is(".") ? 3 : 1;
    if (end < size ||
        (end > size && !tokens[end - size - 1].is_any({"where", "and", "or", "not", "on", "when"})))
      return false;
    const Tokens name = tokens.subspan(end - size, size);
    const TableUse* compared = table_keyed_by(name, tables_);
    return compared != nullptr && !compared->is_optional && !is_outer_guess(name, compared);
  }

  Tokens statement_;
  const Config& config_;
  std::vector<TableUse> tables_;
  size_t first_own_;
  bool is_nested_ = false;
  std::vector<Join> joins_;
  /// Tables in one group have equal keys in each row.
  std::vector<size_t> groups_;
};

}  // namespace

void refuse_fan_out(const std::string& what) {
  fail(Fault::Misuse,
       "the shards' answers cannot be merged for " + what + ". Each shard can still be asked for its own");
}

bool is_subquery(Tokens tokens, size_t position) {
  return tokens[position].is("(") && token_at(tokens, position + 1).is_any({"select", "with", "table"});
}

const TableUse* table_keyed_by(Tokens expression, const std::vector<TableUse>& tables) {
  const bool is_qualified = expression.size() == 3 && expression[1].is(".");
  if ((expression.size() != 1 && !is_qualified) || !expression.back().is_name()) return nullptr;
  // The innermost table comes last, and hides the others.
  for (size_t i = tables.size(); i-- > 0;) {
    const bool is_key = same_name(expression.back().name(), tables[i].key_column);
    if (is_qualified ? same_name(expression[0].name(), tables[i].label) : is_key)
      return is_key ? &tables[i] : nullptr;
  }
  return nullptr;
}

std::vector<TableUse> check_colocation(Tokens statement, const Config& config) {
  for (size_t at = 0; at < statement.size(); ++at) {
    if (statement[at].is_any({"bm25_score", "rrf"}) && token_at(statement, at + 1).is("("))
      refuse_fan_out(std::string(statement[at].text) + "(), which depends on a shard's other rows");
  }
  return Scope(statement, config, {}).check(false);
}

}  // namespace skerry::shard
