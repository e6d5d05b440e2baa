#include <algorithm>

#include "base/fail.h"
#include "catalog/search.h"
#include "io/process.h"
#include "plan/binder.h"
#include "plan/column_types.h"

namespace skerry::plan {
namespace {

using exec::Arithmetic;
using exec::Comparison;
using Kind = sql::ExprKind;

ExprPtr make_cast(ExprPtr operand, Affinity affinity) {
  if (operand->op == Op::Constant && is_numeric(affinity)) {
    Arena unused;
    return changed_copy(*operand, [&](Expr& cast) {
      cast.constant = cast_value(cast.constant, affinity, unused);
      cast.affinity = affinity;
    });
  }
  const Expr& own = *operand;
  return make_expr({.op = Op::Cast,
                    .conversion = affinity,
                    .children = {std::move(operand)},
                    .collation = own.collation,
                    .affinity = affinity,
                    .collation_source = own.collation_source});
}

ExprPtr as_one(const Exprs& fields) { return fields.size() == 1 ? fields[0] : make_expr(Op::Row, fields); }

const sql::Expr* without_collate(const sql::Expr* expr) {
  while (expr->kind == Kind::Collate) expr = expr->children[0].get();
  return expr;
}

}  // namespace

ExprPtr Binder::bind(const sql::Expr& expr, Scope& scope) {
  io::check_stack_room();
  if (expr.is_literal()) return make_literal(expr.literal());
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
      return bind_in_query(expr, scope);
    case Kind::Exists:
      return make_expr(std::move(*bind_captured(*expr.select, Op::Exists, scope)));
    case Kind::Subquery:
      return bind_packed(expr, 1, scope);
    case Kind::Case:
      return bind_case(expr, scope);
    case Kind::Named:
      fail_at(expr.offset, ErrorCode::Sql, "this function takes no argument named {}", expr.text);
    case Kind::Directed:
      fail_at(expr.offset, ErrorCode::Sql, "only an argument of rrf() can end in ASC or DESC");
    case Kind::Function:
      return bind_call(expr, scope);
    case Kind::Row:
      fail_at(expr.offset, ErrorCode::Sql, "row value misused");
    case Kind::Raise:
      return bind_raise(expr, scope);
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

ExprPtr Binder::share(ExprPtr value, FunctionRef<ExprPtr(const ExprPtr&)> body) {
  if (value->node_count == 1 && !value->is_volatile && !value->has_query) return body(value);
  const ColumnId id = next_let_id_++;
  ExprPtr bound_body = body(make_column_like(id, *value));
  --next_let_id_;
  return make_expr({.op = Op::Let, .id = id, .children = {std::move(value), std::move(bound_body)}});
}

ExprPtr Binder::bind_chain(const sql::Expr& expr, Op op, Scope& scope) {
  List<const sql::Expr*> links;
  links.reserve(4);
  links.push_back(&expr);
  while (links.back()->children[0]->kind == expr.kind) links.push_back(links.back()->children[0].get());
  Exprs operands;
  operands.reserve(links.size() + 1);
  operands.push_back(bind(*links.back()->children[0], scope));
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
      if (operand->op != Op::Column && operand->affinity == Affinity::None &&
          (!operand->has_columns || operand->shuns_indexes))
        return operand;
      return changed_copy(*operand, [](Expr& copy) {
        copy.affinity = Affinity::None;
        copy.shuns_indexes = true;
        copy.origin = {};
      });
    case Kind::Collate:
      return changed_copy(*operand, [&](Expr& copy) {
        copy.collation = collation_named(expr);
        copy.origin = {.source_column = copy.origin.source_column};
        copy.collation_source = CollationSource::Explicit;
      });
    case Kind::Cast:
      if (catalog::dimension_of(expr.text, expr.text, expr.offset) != 0 || same_name(expr.text, "vector") ||
          same_name(expr.text, "vector_int8"))
        return make_expr({.op = Op::Call,
                          .function = catalog::find_search_function(
                              catalog::is_int8_type(expr.text) ? "vec_int8" : "vec_f32"),
                          .children = {std::move(operand)}});
      return make_cast(std::move(operand),
                       expr.text.empty() ? Affinity::Numeric : affinity_of_type(expr.text));
    case Kind::BitNot:
      return make_unary(Op::BitNot, std::move(operand));
    case Kind::Not:
      return make_unary(Op::Not, std::move(operand));
    default:
      return make_unary(expr.kind == Kind::IsNull ? Op::IsNull : Op::NotNull, std::move(operand));
  }
}

ExprPtr Binder::bind_binary(const sql::Expr& expr, Scope& scope) {
  static constexpr std::pair<Kind, Arithmetic> kArithmetic[] = {{Kind::Add, Arithmetic::Add},
                                                                {Kind::Subtract, Arithmetic::Subtract},
                                                                {Kind::Multiply, Arithmetic::Multiply},
                                                                {Kind::Divide, Arithmetic::Divide},
                                                                {Kind::Remainder, Arithmetic::Remainder},
                                                                {Kind::BitAnd, Arithmetic::BitAnd},
                                                                {Kind::BitOr, Arithmetic::BitOr},
                                                                {Kind::ShiftLeft, Arithmetic::ShiftLeft},
                                                                {Kind::ShiftRight, Arithmetic::ShiftRight}};
  for (const auto& [kind, operation] : kArithmetic) {
    if (kind != expr.kind) continue;
    ExprPtr left = bind(*expr.children[0], scope);
    return make_arithmetic(operation, std::move(left), bind(*expr.children[1], scope));
  }
  const ExprPtr left = bind_row_or_value(*expr.children[0], scope);
  const ExprPtr right = bind_row_or_value(*expr.children[1], scope);
  if (expr.kind != Kind::Is && expr.kind != Kind::IsNot) return compare(expr.kind, left, right, expr.offset);
  ExprPtr test = compare(Kind::Is, left, right, expr.offset);
  if (const sql::Expr& word = *without_collate(expr.children[1].get());
      word.is_truth_word() && right->op == Op::Constant)
    test = make_expr(Op::Case, {word.integer != 0 ? left : make_expr(Op::Not, {left}), make_constant(1),
                                make_constant(0)});
  return expr.kind == Kind::Is ? test : make_expr(Op::Not, {test});
}

ExprPtr Binder::bind_between(const sql::Expr& expr, Scope& scope) {
  const ExprPtr operand = bind_row_or_value(*expr.children[0], scope);
  const ExprPtr low = bind_row_or_value(*expr.children[1], scope);
  const ExprPtr high = bind_row_or_value(*expr.children[2], scope);
  return with_fields(operand, true, [&](const Exprs& fields) {
    const ExprPtr value = as_one(fields);
    return make_expr(Op::And, {compare(Kind::GreaterEqual, value, low, expr.offset),
                               compare(Kind::LessEqual, value, high, expr.offset)});
  });
}

ExprPtr Binder::bind_case(const sql::Expr& expr, Scope& scope) {
  if (!expr.has_base) return make_expr(Op::Case, bind_all(expr.children, scope));
  const ExprPtr base = bind_row_or_value(*expr.children[0], scope);
  return with_fields(base, true, [&](const Exprs& fields) {
    Exprs branches;
    for (size_t i = 1; i < expr.children.size(); ++i) {
      const sql::Expr& part = *expr.children[i];
      const bool is_test = i % 2 == 1 && i + 1 < expr.children.size();
      branches.push_back(
          is_test ? compare(Kind::Equal, as_one(fields), bind_row_or_value(part, scope), part.offset)
                  : bind(part, scope));
    }
    return make_expr(Op::Case, std::move(branches));
  });
}

// The items have no affinity or collation of their own here.
ExprPtr Binder::bind_in_list(const sql::Expr& expr, Scope& scope) {
  if (expr.children.size() == 1) return make_constant(0);
  if (expr.children[0]->kind == Kind::Row)
    return bind_in_rows(expr, bind_row_or_value(*expr.children[0], scope), scope);
  Exprs operands = bind_all(expr.children, scope);
  ExprPtr& operand = operands[0];
  const std::span<ExprPtr> items = std::span(operands).subspan(1);
  if (items.size() == 1 && !items[0]->has_columns && items[0]->affinity == Affinity::None) {
    return make_comparison(Comparison::Equal, operand, items[0]);
  }
  const Collation collation = operand->collation;
  const bool has_digits =
      std::ranges::any_of(items, [&](const ExprPtr& item) { return compares_digits(*operand, *item); });
  for (ExprPtr& item : items) {
    if (item->affinity != Affinity::None)
      item = changed_copy(*item, [](Expr& copy) { copy.affinity = Affinity::None; });
    item = has_digits ? as_read_from_file(item) : coerce_for(operand->affinity, item);
  }
  if (has_digits) operand = as_read_from_file(operand);
  if (std::ranges::none_of(items,
                           [](const ExprPtr& item) { return item->has_columns || item->is_volatile; })) {
    return make_expr({.op = Op::InList, .operand_collation = collation, .children = std::move(operands)});
  }
  return share(operand, [&](const ExprPtr& value) {
    Exprs tests;
    for (const ExprPtr& item : items) {
      tests.push_back(make_test(Op::Compare, Comparison::Equal, collation, value, item));
    }
    return tests.size() == 1 ? tests[0] : make_expr(Op::Or, std::move(tests));
  });
}

}  // namespace skerry::plan
