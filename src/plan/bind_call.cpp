#include "base/fail.h"
#include "exec/trigger.h"
#include "plan/binder.h"

namespace skerry::plan {
namespace {

using exec::WindowKind;

struct WindowFunction {
  std::string_view name;
  int min_arguments;
  int max_arguments;
  WindowKind kind;
};

constexpr WindowFunction kWindowFunctions[] = {{"row_number", 0, 0, WindowKind::RowNumber},
                                               {"rank", 0, 0, WindowKind::Rank},
                                               {"dense_rank", 0, 0, WindowKind::DenseRank},
                                               {"percent_rank", 0, 0, WindowKind::PercentRank},
                                               {"cume_dist", 0, 0, WindowKind::CumeDist},
                                               {"ntile", 1, 1, WindowKind::Ntile},
                                               {"lag", 1, 3, WindowKind::Lag},
                                               {"lead", 1, 3, WindowKind::Lead},
                                               {"first_value", 1, 1, WindowKind::FirstValue},
                                               {"last_value", 1, 1, WindowKind::LastValue},
                                               {"nth_value", 2, 2, WindowKind::NthValue}};

const WindowFunction* find_window_function(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kWindowFunctions, [&](const WindowFunction& function) { return same_name(function.name, name); });
  return found != std::end(kWindowFunctions) ? found : nullptr;
}

Collation first_collation(const Exprs& arguments) {
  const auto found = std::ranges::find_if(
      arguments, [](const ExprPtr& argument) { return argument->collation_source != CollationSource::None; });
  return found != arguments.end() ? (*found)->collation : Collation::Binary;
}

bool same_or_absent(const ExprPtr& a, const ExprPtr& b) { return a && b ? same_expr(*a, *b) : a == b; }

[[noreturn]] void fail_unknown(const sql::Expr& call, bool is_known_name) {
  const char* advice = same_name(call.text, "match")  ? "; a text index is searched with fts_match()"
                       : same_name(call.text, "bm25") ? "; a text index scores with bm25_score()"
                                                      : "";
  if (!is_known_name) fail_at(call.offset, ErrorCode::Sql, "no such function: {}{}", call.text, advice);
  fail_at(call.offset, ErrorCode::Sql, "wrong number of arguments to function {}()", call.text);
}

/// A window with all that it takes from the named ones.
struct WholeWindow {
  const sql::ExprList* partition_by;
  const List<sql::OrderTerm>* order_by;
  const std::optional<sql::Frame>* frame;
};

WholeWindow resolve(const sql::Window& window, std::span<const sql::Window> named) {
  WholeWindow whole{&window.partition_by, &window.order_by, &window.frame};
  if (!window.base) return whole;
  const auto base = std::find_if(named.rbegin(), named.rend(), [&](const sql::Window& other) {
    return same_name(other.name.text, window.base.text);
  });
  if (base == named.rend())
    fail_at(window.base.offset, ErrorCode::Sql, "no such window: {}", window.base.text);
  io::check_stack_room();
  const WholeWindow inherited = resolve(*base, named.first(static_cast<size_t>(named.rend() - base) - 1));
  if (window.is_reference) return inherited;
  const char* clash = !window.partition_by.empty()                               ? "PARTITION clause"
                      : !window.order_by.empty() && !inherited.order_by->empty() ? "ORDER BY clause"
                      : inherited.frame->has_value()                             ? "frame specification"
                                                                                 : nullptr;
  if (clash != nullptr)
    fail_at(window.base.offset, ErrorCode::Sql, "cannot override {} of window: {}", clash, window.base.text);
  whole.partition_by = inherited.partition_by;
  if (window.order_by.empty()) whole.order_by = inherited.order_by;
  return whole;
}

}  // namespace

List<catalog::FunctionListing> list_special_functions() {
  constexpr int kAny = catalog::kAnyArgumentCount;
  List<catalog::FunctionListing> all{{"coalesce", false, 2, kAny, true}, {"ifnull", false, 2, 2, true},
                                     {"iif", false, 2, kAny, true},      {"if", false, 2, kAny, true},
                                     {"count", true, 0, 0, false},       {"rrf", true, 1, kAny, false}};
  for (const WindowFunction& function : kWindowFunctions)
    all.push_back({function.name, true, function.min_arguments, function.max_arguments, false});
  return all;
}

ExprPtr Binder::bind_raise(const sql::Expr& expr, Scope& scope) {
  if (!from_.is_trigger)
    fail_at(expr.offset, ErrorCode::Sql, "RAISE() may only be used within a trigger-program");
  const sql::OnConflict action = expr.text == "ignore"     ? sql::OnConflict::Ignore
                                 : expr.text == "rollback" ? sql::OnConflict::Rollback
                                 : expr.text == "fail"     ? sql::OnConflict::Fail
                                                           : sql::OnConflict::Abort;
  return make_expr(
      {.op = Op::Call,
       .function = &exec::kRaise,
       .children = {make_constant(static_cast<int>(action)),
                    expr.children.empty() ? make_constant({}) : bind(*expr.children[0], scope)}});
}

Exprs Binder::bind_arguments(const sql::Expr& call, const catalog::FunctionTraits& traits, Scope& scope) {
  const bool is_distrusted =
      traits.is_host && !traits.is_innocuous && !settings_.is_on(Switch::TrustedSchema);
  if ((traits.is_direct_only || is_distrusted) && from_.is_stored)
    fail_at(call.offset, ErrorCode::Sql, "unsafe use of {}()", call.text);
  if (traits.is_host) ++host_call_count_;
  Exprs arguments = bind_all(call.children, scope);
  for (ExprPtr& argument : arguments) {
    if (traits.reads_subtypes && (argument->is_subquery_column || argument->op == Op::Scalar))
      argument = make_expr({.op = Op::Call, .function = &exec::kClearSubtype, .children = {argument}});
  }
  return arguments;
}

ExprPtr Binder::bind_call(const sql::Expr& expr, Scope& scope) {
  const std::string& name = expr.text;
  const int count = static_cast<int>(expr.children.size());
  const catalog::FunctionLibrary& functions = *settings_.functions;
  if (settings_.hooks.authorize && !allows(Action::Function, nullptr, ascii_lower(name).c_str()))
    return make_constant({});
  if (expr.clauses && expr.clauses->over) return bind_window_call(expr, scope);
  if (const catalog::AggregateFunction* function = functions.find_aggregate(name, count))
    return bind_aggregate(expr, function, scope);
  const catalog::ScalarFunction* function = functions.find_scalar(name, count);
  const bool is_if = function == nullptr && (same_name(name, "iif") || same_name(name, "if"));
  if (function == nullptr) {
    if (count == 0 && same_name(name, "count")) return bind_aggregate(expr, nullptr, scope);
    if (same_name(name, "rrf")) return bind_fusion(expr, scope);
    if (find_window_function(name) != nullptr)
      fail_at(expr.offset, ErrorCode::Sql, "misuse of window function {}()", name);
    const bool is_lazy = is_if || same_name(name, "coalesce") || same_name(name, "ifnull");
    // A text that is only being rewritten may call what this connection lacks.
    if (!is_lazy && from_.observer != nullptr) return make_expr(Op::Coalesce, bind_all(expr.children, scope));
    if (!is_lazy || count < 2 || (count > 2 && same_name(name, "ifnull")))
      fail_unknown(expr, is_lazy || functions.has_name(name));
  }
  if (expr.clauses) {
    fail_at(expr.offset, ErrorCode::Sql, "{} may not be used with non-aggregate {}()",
            expr.clauses->filter ? "FILTER" : "ORDER BY", name);
  }
  if (function != nullptr && function->traits.search_role > catalog::SearchRole::Distance)
    return bind_text_call(expr, *function, scope);
  Exprs arguments =
      bind_arguments(expr, function != nullptr ? function->traits : catalog::FunctionTraits(), scope);
  if (is_if && count % 2 == 0) arguments.push_back(make_constant({}));
  if (function == nullptr) return make_expr(is_if ? Op::Case : Op::Coalesce, std::move(arguments));
  if (from_.is_stored && function->when_stored != nullptr) function = function->when_stored;
  if (!function->is_pure) ++volatile_count_;
  const Collation collation = first_collation(arguments);
  return make_expr({.op = Op::Call,
                    .operand_collation = collation,
                    .function = function,
                    .children = std::move(arguments)});
}

OrderItem Binder::bind_order_term(const sql::OrderTerm& term, Scope& scope) {
  return order_item(bind(*term.expr, scope), term);
}

ExprPtr Binder::bind_aggregate(const sql::Expr& expr, const catalog::AggregateFunction* function,
                               Scope& scope) {
  if (expr.is_distinct && expr.children.size() != 1) {
    fail_at(expr.offset, ErrorCode::Sql, "DISTINCT aggregates must have exactly one argument");
  }
  const size_t first_use = levels_used_.size();
  Query* query = std::exchange(scope.aggregating, nullptr);
  Query* windowing = std::exchange(scope.windowing, nullptr);
  Aggregate aggregate{
      0,
      function,
      Collation::Binary,
      bind_arguments(expr, function != nullptr ? function->traits : catalog::FunctionTraits(), scope),
      expr.is_distinct,
      expr.clauses && expr.clauses->filter ? bind(*expr.clauses->filter, scope) : nullptr};
  for (size_t i = 0; expr.clauses && i < expr.clauses->order_by.size(); ++i)
    aggregate.order_by.push_back(bind_order_term(expr.clauses->order_by[i], scope));
  if (function == nullptr || function->is_order_free) aggregate.order_by.clear();
  scope.aggregating = query;
  scope.windowing = windowing;

  // An aggregate belongs to the innermost query whose columns it uses.
  size_t level = 0;
  for (const size_t used : std::span(levels_used_).subspan(first_use))
    level = used <= scope.level ? std::max(level, used) : level;
  if (level != 0 && level != scope.level) {
    Scope* owner = scope.parent;
    while (owner->level != level) owner = owner->parent;
    const auto inner_begin = captures_.begin() + static_cast<ptrdiff_t>(owner->subquery_depth);
    const List<Capture> inner(inner_begin, captures_.end());
    captures_.erase(inner_begin, captures_.end());
    ExprPtr result = bind_aggregate(expr, function, *owner);
    captures_.insert(captures_.end(), inner.begin(), inner.end());
    return capture(std::move(result), owner->subquery_depth);
  }
  if (query == nullptr) fail_at(expr.offset, ErrorCode::Sql, "misuse of aggregate function {}()", expr.text);

  if (function == nullptr && aggregate.filter) {
    aggregate.function = settings_.functions->find_aggregate("count", 1);
    aggregate.arguments.push_back(make_constant(1));
  }
  aggregate.collation = first_collation(aggregate.arguments);
  const ExprPtr inherited = make_expr(Op::Call, aggregate.arguments);
  auto known = std::ranges::find_if(query->aggregates, [&](const Aggregate& other) {
    return other.function == aggregate.function && other.is_distinct == aggregate.is_distinct &&
           other.collation == aggregate.collation && same_or_absent(other.filter, aggregate.filter) &&
           std::ranges::equal(other.arguments, aggregate.arguments, same_or_absent) &&
           std::ranges::equal(other.order_by, aggregate.order_by, same_order);
  });
  if (known == query->aggregates.end()) {
    aggregate.id = new_ids(1);
    known = query->aggregates.insert(known, std::move(aggregate));
  }
  return changed_copy(*make_column_like(known->id, *inherited),
                      [](Expr& column) { column.has_aggregate = true; });
}

void Binder::bind_window(const sql::Window& window, Window& bound, WindowCall& call, Scope& scope) {
  const WholeWindow whole = resolve(window, scope.windows);
  for (const sql::ExprPtr& key : *whole.partition_by) bound.keys.push_back({bind(*key, scope)});
  bound.partition_key_count = bound.keys.size();
  for (const sql::OrderTerm& term : *whole.order_by) bound.keys.push_back(bind_order_term(term, scope));
  const std::optional<sql::Frame>& frame = *whole.frame;
  if (!frame) return;
  call.frame = &*frame;
  const auto bind_distance = [&](const sql::FrameBound& edge) -> ExprPtr {
    if (!edge.distance) return nullptr;
    if (frame->unit == sql::Frame::Unit::Range && whole.order_by->size() != 1)
      fail_at(edge.distance->offset, ErrorCode::Sql,
              "RANGE with offset PRECEDING/FOLLOWING requires one ORDER BY expression");
    // One that is not constant fails when it is used, as a NULL does.
    const ExprPtr distance = bind(*edge.distance, scope);
    return distance->has_columns || distance->has_query || distance->is_volatile ? make_constant({})
                                                                                 : distance;
  };
  call.start_distance = bind_distance(frame->start);
  call.end_distance = bind_distance(frame->end);
}

ExprPtr Binder::bind_window_call(const sql::Expr& expr, Scope& scope) {
  const std::string& name = expr.text;
  const int count = static_cast<int>(expr.children.size());
  const sql::CallClauses& clauses = *expr.clauses;
  WindowCall call{new_ids(1), WindowKind::Aggregate, settings_.functions->find_aggregate(name, count)};
  if (call.function != nullptr ? !call.function->allows_window
                               : settings_.functions->find_scalar(name, count) != nullptr)
    fail_at(expr.offset, ErrorCode::Sql, "{}() may not be used as a window function", name);
  if (call.function == nullptr && count == 0 && same_name(name, "count")) {
    call.kind = WindowKind::CountRows;
  } else if (call.function == nullptr) {
    const WindowFunction* own = find_window_function(name);
    const bool fits = own != nullptr && count >= own->min_arguments && count <= own->max_arguments;
    if (!fits && from_.observer == nullptr)
      fail_unknown(expr, own != nullptr || settings_.functions->has_name(name));
    if (clauses.filter && fits)
      fail_at(expr.offset, ErrorCode::Sql, "FILTER clause may only be used with aggregate window functions");
    if (fits) call.kind = own->kind;
  } else if (!call.function->traits.is_host && (same_name(name, "min") || same_name(name, "max"))) {
    call.kind = same_name(name, "min") ? WindowKind::Min : WindowKind::Max;
  }
  if (expr.is_distinct)
    fail_at(expr.offset, ErrorCode::Sql, "DISTINCT is not supported for window functions");
  if (!clauses.order_by.empty())
    fail_at(expr.offset, ErrorCode::Sql, "ORDER BY may not be used with non-aggregate {}()", name);
  Query* query = std::exchange(scope.windowing, nullptr);
  if (query == nullptr) fail_at(expr.offset, ErrorCode::Sql, "misuse of window function {}()", name);
  call.arguments = bind_arguments(
      expr, call.function != nullptr ? call.function->traits : catalog::FunctionTraits(), scope);
  call.collation = first_collation(call.arguments);
  if (clauses.filter) call.filter = bind(*clauses.filter, scope);
  if (call.filter && call.kind == WindowKind::CountRows) {
    call.kind = WindowKind::Aggregate;
    call.function = settings_.functions->find_aggregate("count", 1);
    call.arguments.push_back(make_constant(1));
  }
  Window window;
  if (clauses.over) bind_window(*clauses.over, window, call, scope);
  scope.windowing = query;

  auto known = std::ranges::find_if(query->windows, [&](const Window& other) {
    return other.partition_key_count == window.partition_key_count &&
           std::ranges::equal(other.keys, window.keys, same_order);
  });
  if (known == query->windows.end()) known = query->windows.insert(known, std::move(window));
  const WindowCall& added = known->calls.emplace_back(std::move(call));
  const ExprPtr inherited = make_expr(Op::Call, added.arguments);
  return changed_copy(*make_column_like(added.id, *inherited), [&](Expr& column) {
    column.has_window = true;
    column.has_aggregate = inherited->has_aggregate;
  });
}

}  // namespace skerry::plan
