#include <algorithm>

#include "base/fail.h"
#include "io/process.h"
#include "plan/binder.h"

namespace skerry::plan {
namespace {

using exec::Arithmetic;
using exec::Comparison;
using Kind = sql::ExprKind;

template <typename Change>
ExprPtr changed_copy(const Expr& expr, const Change& change) {
  auto copy = std::make_shared<Expr>(expr);
  change(*copy);
  return copy;
}

ExprPtr make_arithmetic(Arithmetic operation, ExprPtr left, ExprPtr right) {
  return make_expr(
      {.op = Op::Arithmetic, .arithmetic = operation, .children = {std::move(left), std::move(right)}});
}

ExprPtr make_test(Op op, Comparison comparison, Collation collation, const ExprPtr& left,
                  const ExprPtr& right) {
  return make_expr({.op = op,
                    .comparison = comparison,
                    .operand_collation = collation,
                    .children = {coerce_for(right->affinity, left), coerce_for(left->affinity, right)}});
}

const sql::Expr* without_collate(const sql::Expr* expr) {
  while (expr->kind == Kind::Collate) expr = expr->children[0].get();
  return expr;
}

std::string full_name(const sql::Expr& column) {
  if (!column.qualifier) return column.text;
  const sql::QualifiedName& qualifier = *column.qualifier;
  return (qualifier.schema ? qualifier.schema.text + "." : "") + qualifier.name.text + "." + column.text;
}

ExprPtr find_in_scope(const sql::Expr& column, const Scope& scope) {
  ExprPtr found;
  const auto take = [&](ExprPtr candidate) {
    if (found) fail_at(column.offset, ErrorCode::Sql, "ambiguous column name: {}", full_name(column));
    found = std::move(candidate);
  };
  const auto is_named = [&](const ScopeItem& item) {
    return !column.qualifier || same_name(item.name, column.qualifier->name.text);
  };
  for (const ScopeItem& item : scope.items) {
    const std::optional<size_t> index = is_named(item) ? item.find(column.text) : std::nullopt;
    if (index && !(found && item.is_merged(*index))) take(item.column(*index));
  }
  if (!found && catalog::is_rowid_name(column.text)) {
    for (const ScopeItem& item : scope.items) {
      if (item.table != nullptr && is_named(item)) take(item.column(item.table->rowid_position()));
    }
  }
  if (found || column.qualifier) return found;
  const auto alias = std::ranges::find_if(
      scope.aliases, [&](const Output& output) { return same_name(output.name, column.text); });
  if (alias == scope.aliases.end()) return nullptr;
  if (alias->expr->has_aggregate && scope.aggregating == nullptr) {
    fail_at(column.offset, ErrorCode::Sql, "misuse of aliased aggregate {}", column.text);
  }
  return alias->expr;
}

Collation first_collation(const Exprs& arguments) {
  const auto found = std::ranges::find_if(
      arguments, [](const ExprPtr& argument) { return argument->collation_source != CollationSource::None; });
  return found != arguments.end() ? (*found)->collation : Collation::Binary;
}

}  // namespace

ExprPtr make_comparison(Comparison comparison, const ExprPtr& left, const ExprPtr& right) {
  return make_test(Op::Compare, comparison, comparison_collation(*left, *right), left, right);
}

ColumnId Binder::new_ids(size_t count) {
  return std::exchange(next_id_, next_id_ + static_cast<ColumnId>(count));
}

ExprPtr Binder::bind(const sql::Expr& expr, Scope& scope) {
  io::check_stack_room();
  if (expr.is_literal()) return make_constant(expr.literal());
  switch (expr.kind) {
    case Kind::Parameter:
      return make_parameter(static_cast<size_t>(expr.integer - 1));
    case Kind::Column:
      return bind_column(expr, scope);
    case Kind::Or:
      return bind_chain(expr, Op::Or, scope);
    case Kind::And:
      return bind_chain(expr, Op::And, scope);
    case Kind::Concat:
      return bind_chain(expr, Op::Concat, scope);
    case Kind::Between:
      return bind_between(expr, scope);
    case Kind::InList:
      return bind_in_list(expr, scope);
    case Kind::InSelect:
    case Kind::Exists:
    case Kind::Subquery:
      return bind_subquery(expr, scope);
    case Kind::Case:
      return bind_case(expr, scope);
    case Kind::Function:
      return bind_call(expr, scope);
    case Kind::Row:
      fail_at(expr.offset, ErrorCode::Unsupported, "row values are not supported");
    case Kind::Raise:
      fail_at(expr.offset, ErrorCode::Sql, "RAISE() may only be used within a trigger-program");
    default:
      return expr.children.size() == 1 ? bind_unary(expr, scope) : bind_binary(expr, scope);
  }
}

Exprs Binder::bind_all(std::span<const sql::ExprPtr> exprs, Scope& scope) {
  Exprs bound;
  bound.reserve(exprs.size());
  for (const sql::ExprPtr& expr : exprs) bound.push_back(bind(*expr, scope));
  return bound;
}

ExprPtr Binder::bind_column(const sql::Expr& expr, Scope& scope) {
  if (!expr.qualifier || !expr.qualifier->schema || same_name(expr.qualifier->schema.text, "main")) {
    for (const Scope* candidate = &scope; candidate != nullptr; candidate = candidate->parent) {
      if (ExprPtr found = find_in_scope(expr, *candidate)) {
        levels_used_.push_back(candidate->level);
        return capture(std::move(found), candidate->subquery_depth);
      }
    }
  }
  if (expr.is_truth_word()) return make_constant(expr.integer);
  if (expr.is_quoted && !expr.qualifier) {
    fail_at(expr.offset, ErrorCode::Sql,
            "no such column: \"{}\" - should this be a string literal in single-quotes?", expr.text);
  }
  fail_at(expr.offset, ErrorCode::Sql, "no such column: {}", full_name(expr));
}

ExprPtr Binder::capture(ExprPtr expr, size_t from_depth) {
  for (Capture& captured : std::span(captures_).subspan(from_depth)) {
    const auto known = std::ranges::find_if(
        captured.arguments, [&](const ExprPtr& argument) { return same_expr(*argument, *expr); });
    const auto index = static_cast<size_t>(known - captured.arguments.begin());
    if (known == captured.arguments.end()) {
      captured.arguments.push_back(expr);
      captured.slots.push_back(new_ids(1));
    }
    expr = make_column_like(captured.slots[index], *expr);
  }
  return expr;
}

ExprPtr Binder::share(ExprPtr value, const std::function<ExprPtr(const ExprPtr&)>& body) {
  if (value->node_count == 1 && !value->is_volatile && !value->has_query) return body(value);
  const ColumnId id = new_ids(1);
  ExprPtr bound_body = body(make_column_like(id, *value));
  return make_expr({.op = Op::Let, .id = id, .children = {std::move(value), std::move(bound_body)}});
}

ExprPtr Binder::bind_chain(const sql::Expr& expr, Op op, Scope& scope) {
  std::vector<const sql::Expr*> links{&expr};
  while (links.back()->children[0]->kind == expr.kind) links.push_back(links.back()->children[0].get());
  Exprs operands{bind(*links.back()->children[0], scope)};
  for (auto link = links.rbegin(); link != links.rend(); ++link)
    operands.push_back(bind(*(*link)->children[1], scope));
  return make_expr(op, std::move(operands));
}

ExprPtr Binder::bind_unary(const sql::Expr& expr, Scope& scope) {
  ExprPtr operand = bind(*expr.children[0], scope);
  switch (expr.kind) {
    case Kind::Negate:
      return make_arithmetic(Arithmetic::Subtract, make_constant(0), std::move(operand));
    case Kind::Plus:
      return changed_copy(*operand, [](Expr& copy) {
        copy.affinity = Affinity::None;
        copy.shuns_indexes = true;
      });
    case Kind::Collate:
      return changed_copy(*operand, [&](Expr& copy) {
        copy.collation = catalog::collation_named(expr.text, expr.offset);
        copy.collation_source = CollationSource::Explicit;
      });
    case Kind::Cast:
      return changed_copy(*make_expr(Op::Cast, {operand}), [&](Expr& cast) {
        cast.conversion = cast.affinity = expr.text.empty() ? Affinity::Numeric : affinity_of_type(expr.text);
        cast.collation = operand->collation;
        cast.collation_source = operand->collation_source;
      });
    case Kind::BitNot:
      return make_expr(Op::BitNot, {std::move(operand)});
    case Kind::Not:
      return make_expr(Op::Not, {std::move(operand)});
    default:
      return make_expr(expr.kind == Kind::IsNull ? Op::IsNull : Op::NotNull, {std::move(operand)});
  }
}

ExprPtr Binder::bind_binary(const sql::Expr& expr, Scope& scope) {
  static constexpr std::pair<Kind, Comparison> kComparisons[] = {
      {Kind::Equal, Comparison::Equal},     {Kind::NotEqual, Comparison::NotEqual},
      {Kind::Less, Comparison::Less},       {Kind::LessEqual, Comparison::LessEqual},
      {Kind::Greater, Comparison::Greater}, {Kind::GreaterEqual, Comparison::GreaterEqual}};
  static constexpr std::pair<Kind, Arithmetic> kArithmetic[] = {{Kind::Add, Arithmetic::Add},
                                                                {Kind::Subtract, Arithmetic::Subtract},
                                                                {Kind::Multiply, Arithmetic::Multiply},
                                                                {Kind::Divide, Arithmetic::Divide},
                                                                {Kind::Remainder, Arithmetic::Remainder},
                                                                {Kind::BitAnd, Arithmetic::BitAnd},
                                                                {Kind::BitOr, Arithmetic::BitOr},
                                                                {Kind::ShiftLeft, Arithmetic::ShiftLeft},
                                                                {Kind::ShiftRight, Arithmetic::ShiftRight}};
  ExprPtr left = bind(*expr.children[0], scope);
  ExprPtr right = bind(*expr.children[1], scope);
  for (const auto& [kind, comparison] : kComparisons) {
    if (kind == expr.kind) return make_comparison(comparison, left, right);
  }
  for (const auto& [kind, operation] : kArithmetic) {
    if (kind == expr.kind) return make_arithmetic(operation, std::move(left), std::move(right));
  }
  ExprPtr test;
  if (const sql::Expr& word = *without_collate(expr.children[1].get());
      word.is_truth_word() && right->op == Op::Constant) {
    test = make_expr(Op::Case, {word.integer != 0 ? left : make_expr(Op::Not, {left}), make_constant(1),
                                make_constant(0)});
  } else {
    test = make_test(Op::Is, Comparison::Equal, comparison_collation(*left, *right), left, right);
  }
  return expr.kind == Kind::Is ? test : make_expr(Op::Not, {test});
}

ExprPtr Binder::bind_between(const sql::Expr& expr, Scope& scope) {
  const Exprs operands = bind_all(expr.children, scope);
  return share(operands[0], [&](const ExprPtr& value) {
    return make_expr(Op::And, {make_comparison(Comparison::GreaterEqual, value, operands[1]),
                               make_comparison(Comparison::LessEqual, value, operands[2])});
  });
}

ExprPtr Binder::bind_case(const sql::Expr& expr, Scope& scope) {
  Exprs operands = bind_all(expr.children, scope);
  if (!expr.has_base) return make_expr(Op::Case, std::move(operands));
  return share(operands[0], [&](const ExprPtr& base) {
    Exprs branches(operands.begin() + 1, operands.end());
    for (size_t i = 0; i + 1 < branches.size(); i += 2)
      branches[i] = make_comparison(Comparison::Equal, base, branches[i]);
    return make_expr(Op::Case, std::move(branches));
  });
}

// The items have no affinity or collation of their own here.
ExprPtr Binder::bind_in_list(const sql::Expr& expr, Scope& scope) {
  if (expr.children.size() == 1) return make_constant(0);
  Exprs operands = bind_all(expr.children, scope);
  const ExprPtr operand = operands[0];
  const std::span<ExprPtr> items = std::span(operands).subspan(1);
  if (items.size() == 1 && !items[0]->has_columns && items[0]->affinity == Affinity::None) {
    return make_comparison(Comparison::Equal, operand, items[0]);
  }
  for (ExprPtr& item : items) {
    if (item->affinity != Affinity::None)
      item = changed_copy(*item, [](Expr& copy) { copy.affinity = Affinity::None; });
    item = coerce_for(operand->affinity, item);
  }
  if (std::ranges::none_of(items,
                           [](const ExprPtr& item) { return item->has_columns || item->is_volatile; })) {
    return make_expr(
        {.op = Op::InList, .operand_collation = operand->collation, .children = std::move(operands)});
  }
  return share(operand, [&](const ExprPtr& value) {
    Exprs tests;
    for (const ExprPtr& item : items) {
      tests.push_back(make_expr({.op = Op::Compare,
                                 .comparison = Comparison::Equal,
                                 .operand_collation = value->collation,
                                 .children = {value, item}}));
    }
    return tests.size() == 1 ? tests[0] : make_expr(Op::Or, std::move(tests));
  });
}

ExprPtr Binder::bind_subquery(const sql::Expr& expr, Scope& scope) {
  auto bound = std::make_unique<Expr>();
  bound->op = expr.kind == Kind::Exists ? Op::Exists : expr.kind == Kind::Subquery ? Op::Scalar : Op::InQuery;
  const ExprPtr operand = bound->op == Op::InQuery ? bind(*expr.children[0], scope) : nullptr;
  captures_.emplace_back();
  bound->query = bind_select(*expr.select, &scope);
  Capture captured = std::move(captures_.back());
  captures_.pop_back();

  const std::vector<Output>& outputs = bound->query->outputs;
  if (bound->op != Op::Exists && outputs.size() != 1) {
    fail_at(expr.offset, ErrorCode::Sql, "sub-select returns {} columns - expected 1", outputs.size());
  }
  // Here a compound takes after its last arm.
  const Query& model = bound->query->arms.empty() ? *bound->query : *bound->query->arms.back();
  const ExprPtr& result = model.outputs[0].expr;
  if (bound->op == Op::Scalar) bound->affinity = result->affinity;
  if (operand) {
    bound->operand_collation = comparison_collation(*operand, *result);
    const ExprPtr coerced = coerce_for(operand->affinity, make_column_like(0, *result));
    if (coerced->op == Op::Coerce) bound->conversion = coerced->conversion;
    bound->children.push_back(coerce_for(result->affinity, operand));
  }
  bound->children.insert(bound->children.end(), captured.arguments.begin(), captured.arguments.end());
  bound->slots = std::move(captured.slots);
  return make_expr(std::move(*bound));
}

ExprPtr Binder::bind_call(const sql::Expr& expr, Scope& scope) {
  const std::string& name = expr.text;
  const int count = static_cast<int>(expr.children.size());
  if (expr.clauses && expr.clauses->over)
    fail_at(expr.offset, ErrorCode::Unsupported, "window functions are not supported");
  if (count == 0 && same_name(name, "count")) return bind_aggregate(expr, nullptr, scope);
  if (const catalog::AggregateFunction* function = functions_.find_aggregate(name, count))
    return bind_aggregate(expr, function, scope);

  const catalog::ScalarFunction* function = functions_.find_scalar(name, count);
  const bool is_coalesce = same_name(name, "coalesce") || same_name(name, "ifnull");
  const bool is_if = same_name(name, "iif") || same_name(name, "if");
  if (function == nullptr && !is_coalesce && !is_if && !functions_.has_name(name)) {
    fail_at(expr.offset, ErrorCode::Sql, "no such function: {}", name);
  }
  if (function == nullptr &&
      (!(is_coalesce || is_if) || count < 2 || (count > 2 && same_name(name, "ifnull")))) {
    fail_at(expr.offset, ErrorCode::Sql, "wrong number of arguments to function {}()", name);
  }
  if (expr.clauses) {
    fail_at(expr.offset, ErrorCode::Sql, "{} may not be used with non-aggregate {}()",
            expr.clauses->filter ? "FILTER" : "ORDER BY", name);
  }
  Exprs arguments = bind_all(expr.children, scope);
  if (is_if && count % 2 == 0) arguments.push_back(make_constant({}));
  if (function == nullptr) return make_expr(is_if ? Op::Case : Op::Coalesce, std::move(arguments));
  const Collation collation = first_collation(arguments);
  return make_expr({.op = Op::Call,
                    .operand_collation = collation,
                    .function = function,
                    .children = std::move(arguments)});
}

ExprPtr Binder::bind_aggregate(const sql::Expr& expr, const catalog::AggregateFunction* function,
                               Scope& scope) {
  if (expr.clauses && !expr.clauses->order_by.empty()) {
    fail_at(expr.offset, ErrorCode::Unsupported, "ORDER BY within an aggregate is not supported");
  }
  if (expr.is_distinct && expr.children.size() != 1) {
    fail_at(expr.offset, ErrorCode::Sql, "DISTINCT aggregates must have exactly one argument");
  }
  const size_t first_use = levels_used_.size();
  Query* query = std::exchange(scope.aggregating, nullptr);
  Aggregate aggregate{0,
                      function,
                      Collation::Binary,
                      bind_all(expr.children, scope),
                      expr.is_distinct,
                      expr.clauses && expr.clauses->filter ? bind(*expr.clauses->filter, scope) : nullptr};
  scope.aggregating = query;

  // An aggregate belongs to the innermost query whose columns it uses.
  size_t level = 0;
  for (const size_t used : std::span(levels_used_).subspan(first_use))
    level = used <= scope.level ? std::max(level, used) : level;
  if (level != 0 && level != scope.level) {
    Scope* owner = scope.parent;
    while (owner->level != level) owner = owner->parent;
    const auto inner_begin = captures_.begin() + static_cast<ptrdiff_t>(owner->subquery_depth);
    const std::vector<Capture> inner(inner_begin, captures_.end());
    captures_.erase(inner_begin, captures_.end());
    ExprPtr result = bind_aggregate(expr, function, *owner);
    captures_.insert(captures_.end(), inner.begin(), inner.end());
    return capture(std::move(result), owner->subquery_depth);
  }
  if (query == nullptr) fail_at(expr.offset, ErrorCode::Sql, "misuse of aggregate function {}()", expr.text);

  if (function == nullptr && aggregate.filter) {
    aggregate.function = functions_.find_aggregate("count", 1);
    aggregate.arguments.push_back(make_constant(1));
  }
  aggregate.collation = first_collation(aggregate.arguments);
  const ExprPtr inherited = make_expr(Op::Call, aggregate.arguments);
  const auto same = [](const ExprPtr& a, const ExprPtr& b) { return a && b ? same_expr(*a, *b) : a == b; };
  auto known = std::ranges::find_if(query->aggregates, [&](const Aggregate& other) {
    return other.function == aggregate.function && other.is_distinct == aggregate.is_distinct &&
           other.collation == aggregate.collation && same(other.filter, aggregate.filter) &&
           std::ranges::equal(other.arguments, aggregate.arguments, same);
  });
  if (known == query->aggregates.end()) {
    aggregate.id = new_ids(1);
    known = query->aggregates.insert(known, std::move(aggregate));
  }
  return changed_copy(*make_column_like(known->id, *inherited),
                      [](Expr& column) { column.has_aggregate = true; });
}

}  // namespace skerry::plan
