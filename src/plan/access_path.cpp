#include "plan/access_path.h"

#include <algorithm>
#include <cmath>

namespace skerry::plan {
namespace {

using exec::Comparison;
using Kind = Constraint::Kind;

constexpr double kScanStartCost = 100;
constexpr double kScanRowCost = 3;
constexpr double kRowidFetchCost = 25;
constexpr double kIndexSeekCost = 150;
constexpr double kIndexRowCost = 35;
// A range is taken to be narrow. Where that is wrong, the plan changes to a scan when it runs.
constexpr double kOneBoundShare = 1.0 / 16;
constexpr double kTwoBoundsShare = 1.0 / 64;

/// What is at hand for the relation that is read first.
constexpr Needs kFirstRelation{0, true};

void find_constraints(const ExprPtr& condition, size_t relation, std::span<const Relation> relations,
                      std::vector<Constraint>& found) {
  if (condition->is_volatile || condition->shuns_indexes) return;
  const auto add = [&](const Expr& column, Kind kind, bool is_inclusive, ExprPtr value, Needs needs) {
    if (column.op != Op::Column || column.shuns_indexes || !relations[relation].has(column.id) ||
        (needs.relations >> relation & 1U) != 0)
      return;
    found.push_back({kind, column.id - relations[relation].first_id, condition->operand_collation,
                     is_inclusive, std::move(value), needs, condition.get()});
  };
  const Exprs& operands = condition->children;
  if (condition->op == Op::IsNull) {
    add(*operands[0], Kind::Is, true, make_constant({}), {});
  } else if (condition->op == Op::InList || (condition->op == Op::InQuery && condition->slots.empty())) {
    add(*operands[0], Kind::In, true, condition, {});
  } else if (condition->op == Op::Is ||
             (condition->op == Op::Compare && condition->comparison != Comparison::NotEqual)) {
    for (size_t side = 0; side < 2; ++side) {
      const Comparison comparison = side == 0 ? condition->comparison : exec::mirrored(condition->comparison);
      const Kind kind = condition->op == Op::Is             ? Kind::Is
                        : comparison == Comparison::Equal   ? Kind::Equal
                        : comparison >= Comparison::Greater ? Kind::Lower
                                                            : Kind::Upper;
      const bool is_inclusive = comparison != Comparison::Less && comparison != Comparison::Greater;
      add(*operands[side], kind, is_inclusive, operands[1 - side], needs_of(*operands[1 - side], relations));
    }
  }
}

/// The key columns of an index, or of the table itself. Each ends with the row id.
class KeyColumns {
 public:
  KeyColumns(const catalog::Table& table, const catalog::Index* index) : table_(table), index_(index) {}

  size_t size() const { return (index_ != nullptr ? index_->columns.size() : 0) + 1; }
  size_t seekable() const { return std::max<size_t>(size() - 1, 1); }
  bool is_rowid(size_t i) const { return i + 1 == size() || table_.is_rowid(index_->columns[i].column); }
  bool is_descending(size_t i) const { return i + 1 < size() && index_->columns[i].is_descending; }
  bool matches(size_t i, size_t position, std::optional<Collation> collation) const {
    if (is_rowid(i)) return position == table_.rowid_position();
    return position == index_->columns[i].column &&
           collation.value_or(index_->columns[i].collation) == index_->columns[i].collation;
  }

 private:
  const catalog::Table& table_;
  const catalog::Index* index_;
};

SeekPlan plan_seek(const catalog::Table& table, const catalog::Index* index,
                   std::span<const Constraint> constraints, Needs available) {
  SeekPlan seek{index};
  const KeyColumns key(table, index);
  for (size_t i = 0; i < key.seekable(); ++i) {
    const Constraint* equality = nullptr;
    for (const Constraint& constraint : constraints) {
      const bool is_null_test = constraint.condition->op == Op::IsNull;
      if (!key.matches(i, constraint.position,
                       is_null_test ? std::nullopt : std::optional(constraint.collation)) ||
          !constraint.needs.are_met_by(available)) {
        continue;
      }
      if (constraint.kind == Kind::Lower) {
        seek.lower = &constraint;
      } else if (constraint.kind == Kind::Upper) {
        seek.upper = &constraint;
      } else if (equality == nullptr || constraint.kind < equality->kind) {
        equality = &constraint;
      }
    }
    if (equality == nullptr) break;
    seek.equalities.push_back(equality);
    seek.lower = seek.upper = nullptr;
  }
  return seek;
}

double cost_of(const SeekPlan& seek, const catalog::Table& table, bool is_probe, Statistics& statistics) {
  double seeks = 1;
  for (const Constraint* equality : seek.equalities)
    seeks *= equality->kind == Kind::In ? member_count(*equality->value) : 1;
  if (seek.index == nullptr && !seek.equalities.empty()) return seeks * kRowidFetchCost;
  double rows = statistics.rows(table);
  if (!seek.equalities.empty())
    rows = std::min(rows, seeks * statistics.rows_per_key(table, *seek.index, seek.equalities.size()));
  if (seek.lower != nullptr || seek.upper != nullptr)
    rows *= seek.lower != nullptr && seek.upper != nullptr ? kTwoBoundsShare : kOneBoundShare;
  if (seek.index != nullptr) return seeks * kIndexSeekCost + rows * kIndexRowCost;
  return kScanStartCost + rows * (is_probe ? kRowidFetchCost : kScanRowCost);
}

/// Calls `visit` with each index that may be used, and with null for the row id.
template <typename Visit>
void for_each_key(const Relation& relation, const Visit& visit) {
  if (relation.forced_index != nullptr) {
    visit(relation.forced_index);
    return;
  }
  visit(nullptr);
  if (relation.forbids_indexes) return;
  for (const catalog::Index& index : relation.table->indexes) visit(&index);
}

/// Any search beats reading everything, however small the table is now: it may grow, and programs count on
/// the order of the index that SQLite would use.
Access cheapest_seek(const Relation& relation, std::span<const Constraint> constraints, Needs available,
                     bool is_probe, Statistics& statistics) {
  Access best;
  best.cost = INFINITY;
  for_each_key(relation, [&](const catalog::Index* index) {
    SeekPlan seek = plan_seek(*relation.table, index, constraints, available);
    if (seek.is_unbounded() && !std::isinf(best.cost)) return;
    const double cost = cost_of(seek, *relation.table, is_probe, statistics);
    if (cost > best.cost && !best.seeks[0].is_unbounded()) return;
    best.seeks[0] = std::move(seek);
    best.cost = cost;
  });
  return best;
}

/// Whether to scan backwards, if the seek can yield this order at all.
std::optional<bool> direction_for(const SeekPlan& seek, const Relation& relation,
                                  std::span<const OrderItem> order) {
  if (seek.finds_one_row()) return false;
  const KeyColumns key(*relation.table, seek.index);
  const auto is_fixed = [&](size_t i) {
    return i < seek.equalities.size() && seek.equalities[i]->kind != Kind::In;
  };
  std::optional<bool> reverse;
  size_t next = 0;
  for (const OrderItem& item : order) {
    const size_t position = item.expr->id - relation.first_id;
    bool is_constant = false;
    for (size_t i = 0; i < seek.equalities.size(); ++i)
      is_constant |= is_fixed(i) && key.matches(i, position, item.expr->collation);
    if (is_constant) continue;
    for (; is_fixed(next); ++next) {
      if (key.is_rowid(next)) return reverse.value_or(false);
    }
    const bool is_reversed = item.is_descending != key.is_descending(next);
    if (!key.matches(next, position, item.expr->collation) || reverse.value_or(is_reversed) != is_reversed ||
        (item.nulls_first == item.is_descending && !key.is_rowid(next))) {
      return std::nullopt;
    }
    reverse = is_reversed;
    if (key.is_rowid(next++)) break;
  }
  return reverse.value_or(false);
}

}  // namespace

Needs needs_of(const Expr& expr, std::span<const Relation> relations) {
  Needs needs;
  for_each_column(expr, [&](ColumnId id) {
    const auto owner =
        std::ranges::find_if(relations, [&](const Relation& relation) { return relation.has(id); });
    if (owner == relations.end()) {
      needs.outer_row = true;
    } else {
      needs.relations |= RelationSet{1} << (owner - relations.begin());
    }
  });
  return needs;
}

bool has_too_many_seeks(const Access& access, double table_rows) {
  double seeks = 1;
  for (const Constraint* equality : access.seeks[0].equalities)
    seeks *= equality->condition->op == Op::InList ? member_count(*equality->value) : 1;
  return seeks * (kIndexSeekCost + kIndexRowCost) > 2 * table_rows * kScanRowCost;
}

double member_count(const Expr& condition) {
  constexpr double kTypicalSubqueryRows = 25;
  return condition.op == Op::InList ? static_cast<double>(condition.children.size() - 1)
                                    : kTypicalSubqueryRows;
}

void Constraints::add(const ExprPtr& condition, size_t relation, std::span<const Relation> relations) {
  find_constraints(condition, relation, relations, all);
  if (condition->op != Op::Or || condition->is_volatile) return;
  std::vector<std::vector<Constraint>> branches;
  for (const ExprPtr& branch : condition->children) {
    Exprs conjuncts;
    split_conjuncts(branch, conjuncts);
    branches.emplace_back();
    for (const ExprPtr& conjunct : conjuncts)
      find_constraints(conjunct, relation, relations, branches.back());
    if (branches.back().empty()) return;
  }
  alternatives.push_back(std::move(branches));
}

bool SeekPlan::finds_one_row() const {
  return equalities.size() == (index != nullptr ? index->columns.size() : 1) &&
         (index == nullptr || index->is_unique) &&
         std::ranges::all_of(equalities,
                             [](const Constraint* equality) { return equality->kind == Kind::Equal; });
}

bool Access::settles(const Expr& condition) const {
  const auto is_it = [&](const Constraint* used) { return used != nullptr && used->condition == &condition; };
  return seeks.size() == 1 &&
         (is_it(seeks[0].lower) || is_it(seeks[0].upper) || std::ranges::any_of(seeks[0].equalities, is_it));
}

Access cheapest_access(const Relation& relation, const Constraints& constraints, Needs available,
                       bool is_probe, Statistics& statistics) {
  Access best = cheapest_seek(relation, constraints.all, available, is_probe, statistics);
  for (const auto& branches : constraints.alternatives) {
    Access united{{}};
    for (const std::vector<Constraint>& branch : branches) {
      Access part = cheapest_seek(relation, branch, available, true, statistics);
      united.cost += part.seeks[0].is_unbounded() ? INFINITY : part.cost;
      united.seeks.push_back(std::move(part.seeks[0]));
    }
    if (united.cost < best.cost || (best.seeks[0].is_unbounded() && !std::isinf(united.cost)))
      best = std::move(united);
  }
  return best;
}

std::optional<Access> ordered_access(const Relation& relation, const Constraints& constraints,
                                     std::span<const OrderItem> order, Statistics& statistics) {
  std::optional<Access> best;
  for_each_key(relation, [&](const catalog::Index* index) {
    SeekPlan seek = plan_seek(*relation.table, index, constraints.all, kFirstRelation);
    const std::optional<bool> reverse = direction_for(seek, relation, order);
    if (!reverse) return;
    const double cost = cost_of(seek, *relation.table, false, statistics);
    if (!best || cost < best->cost) best = Access{{std::move(seek)}, *reverse, cost};
  });
  return best;
}

std::optional<Access> unique_access(const Relation& relation, const Constraints& constraints) {
  std::optional<Access> found;
  for_each_key(relation, [&](const catalog::Index* index) {
    if (found || (index != nullptr && !index->is_unique)) return;
    SeekPlan seek = plan_seek(*relation.table, index, constraints.all, kFirstRelation);
    if (seek.finds_one_row()) found = Access{{std::move(seek)}};
  });
  return found;
}

}  // namespace skerry::plan
