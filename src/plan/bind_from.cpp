#include <algorithm>

#include "base/fail.h"
#include "plan/binder.h"

namespace skerry::plan {
namespace {

using sql::JoinKind;

constexpr size_t kMostRelations = 64;

/// Whether a subquery's relations and conditions can simply become those of the query around it.
bool can_flatten(const Query& inner, const Query& outer) {
  constexpr uint32_t kLargestCopiedExpr = 64;
  return inner.kind == Query::Kind::Select && !inner.relations.empty() && !inner.is_aggregate &&
         !inner.is_distinct && inner.order_by.empty() && !inner.limit &&
         inner.relations.size() + outer.relations.size() <= kMostRelations / 2 &&
         std::ranges::none_of(inner.where, [](const ExprPtr& term) { return term->is_volatile; }) &&
         std::ranges::all_of(inner.outputs, [](const Output& output) {
           return !output.expr->is_volatile && !output.expr->has_query &&
                  output.expr->node_count <= kLargestCopiedExpr;
         });
}

/// On the right of a LEFT JOIN, every column must turn NULL with the one table.
bool can_flatten_as_left(const Query& inner) {
  return inner.relations.size() == 1 && std::ranges::all_of(inner.outputs, [&](const Output& output) {
           return output.expr->op == Op::Column && inner.relations[0].has(output.expr->id);
         });
}

/// Whether computing it again for each use gives the same rows, at no more cost than keeping them.
bool is_cheap_to_repeat(const Query& inner) {
  return can_flatten(inner, {}) && inner.relations.size() == 1 && inner.relations[0].table != nullptr &&
         std::ranges::none_of(inner.where, [](const ExprPtr& term) { return term->has_query; });
}

ExprPtr as_column_of_subquery(const Expr& expr) {
  auto copy = std::make_shared<Expr>(expr);
  copy->collation_source = CollationSource::Column;
  return copy;
}

void rename(std::vector<Output>& columns, const std::vector<sql::Name>& names, const std::string& table) {
  if (!names.empty() && names.size() != columns.size()) {
    fail(ErrorCode::Sql, "table {} has {} values for {} columns", table, columns.size(), names.size());
  }
  for (size_t i = 0; i < names.size(); ++i) columns[i].name = names[i].text;
  make_names_distinct(columns);
}

const std::string& visible_name(const sql::Source& source) {
  return source.alias ? source.alias.text : source.name.name.text;
}

/// Equates the columns of this name on the two sides of a join. False if either side lacks one.
bool merge_columns(std::span<ScopeItem> left, std::span<ScopeItem> right, std::string_view name,
                   Exprs& conditions) {
  const auto has_it = [&](const ScopeItem& item) { return item.find(name).has_value(); };
  const auto left_item = std::ranges::find_if(left, has_it);
  const auto right_item = std::ranges::find_if(right, has_it);
  if (left_item == left.end() || right_item == right.end()) return false;
  const size_t index = *right_item->find(name);
  right_item->merged.push_back(index);
  conditions.push_back(make_comparison(exec::Comparison::Equal, left_item->column(*left_item->find(name)),
                                       right_item->column(index)));
  return true;
}

}  // namespace

void check_schema_name(const sql::QualifiedName& name) {
  if (!name.schema || same_name(name.schema.text, "main")) return;
  if (same_name(name.schema.text, "temp"))
    fail_at(name.schema.offset, ErrorCode::Unsupported, "temporary tables are not supported");
  fail_at(name.schema.offset, ErrorCode::Sql, "unknown database {}", name.schema.text);
}

std::optional<size_t> ScopeItem::find(std::string_view column_name) const {
  for (size_t i = 0; i < size(); ++i) {
    if (same_name(name_of(i), column_name)) return i;
  }
  return std::nullopt;
}

void Binder::bind_sources(const std::vector<sql::Source>& sources, Query& query, Scope& scope) {
  struct Join {
    const sql::Source* source;
    size_t relation;
  };
  std::vector<Join> joins;
  const auto conditions_of = [&](const Join& join) -> Exprs& {
    return join.source->join == JoinKind::Left ? query.relations[join.relation].on : query.where;
  };
  for (const sql::Source& source : sources) {
    if (source.join == JoinKind::Right || source.join == JoinKind::Full) {
      fail_at(source.offset, ErrorCode::Unsupported, "RIGHT and FULL joins are not supported");
    }
    const size_t first_item = scope.items.size();
    const Join join{&source, query.relations.size()};
    if (source.kind == sql::Source::Kind::Function) {
      fail_at(source.offset, ErrorCode::Unsupported, "table-valued functions are not supported: {}",
              source.name.name.text);
    } else if (source.kind == sql::Source::Kind::Group) {
      bind_group(source, query, scope);
    } else if (source.kind == sql::Source::Kind::Subquery) {
      ScopeItem item{source.alias.text};
      item.columns = add_query(bind_select(*source.select, scope.parent),
                               source.alias ? item.name : "(subquery)", merge_for(source), query);
      make_names_distinct(item.columns);
      scope.items.push_back(std::move(item));
    } else {
      bind_named_source(source, query, scope);
    }
    if (query.relations.size() > kMostRelations)
      fail_at(source.offset, ErrorCode::TooBig, "at most {} tables in a join", kMostRelations);
    query.relations[join.relation].is_left = source.join == JoinKind::Left;
    query.relations[join.relation].keeps_place = source.join == JoinKind::Cross;

    const std::span<ScopeItem> left = std::span(scope.items).first(first_item);
    const std::span<ScopeItem> right = std::span(scope.items).subspan(first_item);
    for (const sql::Name& name : source.using_columns) {
      if (!merge_columns(left, right, name.text, conditions_of(join))) {
        fail_at(name.offset, ErrorCode::Sql,
                "cannot join using column {} - column not present in both tables", name.text);
      }
    }
    for (const ScopeItem& item : source.is_natural ? right : std::span<ScopeItem>()) {
      for (size_t i = 0; i < item.size(); ++i) {
        if (!item.is_merged(i)) merge_columns(left, right, item.name_of(i), conditions_of(join));
      }
    }
    if (source.on) joins.push_back(join);
  }

  for (const Join& join : joins) {
    const ExprPtr condition = bind(*join.source->on, scope);
    split_conjuncts(condition, conditions_of(join));
    if (join.source->join != JoinKind::Left) continue;
    for_each_column(*condition, [&](ColumnId id) {
      if (std::ranges::any_of(std::span(query.relations).subspan(join.relation + 1),
                              [&](const Relation& later) { return later.has(id); })) {
        fail_at(join.source->on->offset, ErrorCode::Sql, "ON clause references tables to its right");
      }
    });
  }
}

void Binder::add_table(const catalog::Table& table, const sql::Source& source, Query& query, Scope& scope) {
  Relation relation{.table = &table, .name = visible_name(source), .column_count = table.columns.size() + 1};
  relation.first_id = new_ids(relation.column_count);
  relation.forbids_indexes = source.is_not_indexed;
  if (source.indexed_by) {
    const auto index = std::ranges::find_if(table.indexes, [&](const catalog::Index& candidate) {
      return same_name(candidate.name, source.indexed_by.text);
    });
    if (index == table.indexes.end())
      fail_at(source.indexed_by.offset, ErrorCode::Sql, "no such index: {}", source.indexed_by.text);
    relation.forced_index = &*index;
  }
  scope.items.push_back({relation.name, &table, relation.first_id});
  query.relations.push_back(std::move(relation));
}

void Binder::bind_named_source(const sql::Source& source, Query& query, Scope& scope) {
  const std::string& name = source.name.name.text;
  for (CommonTable* table = source.name.schema ? nullptr : visible_tables_; table != nullptr;
       table = table->previous) {
    if (same_name(table->definition->name.text, name)) {
      bind_common_table(*table, source, query, scope);
      return;
    }
  }
  check_schema_name(source.name);
  if (const catalog::Table* table = schema_.find_table(name)) {
    add_table(*table, source, query, scope);
    return;
  }
  const sql::CreateView* view = schema_.find_view(name);
  if (view == nullptr) fail_at(source.name.name.offset, ErrorCode::Sql, "no such table: {}", name);
  if (std::ranges::count(open_views_, view) != 0) fail(ErrorCode::Sql, "view {} is circularly defined", name);
  open_views_.push_back(view);
  CommonTable* const visible_before = std::exchange(visible_tables_, nullptr);
  // A view sees no outer scope, so its levels start again and must not be taken for those of ours.
  const size_t uses_before = levels_used_.size();
  QueryPtr inner;
  try {
    inner = bind_select(*view->select, nullptr);
  } catch (const Error& error) {
    // Its offset is one in the view's own text.
    throw Error(error.code(), error.what(), source.offset);
  }
  levels_used_.resize(uses_before);
  visible_tables_ = visible_before;
  open_views_.pop_back();
  ScopeItem item{visible_name(source)};
  item.columns = add_query(std::move(inner), item.name, merge_for(source), query);
  rename(item.columns, view->columns, name);
  scope.items.push_back(std::move(item));
}

void Binder::bind_common_table(CommonTable& table, const sql::Source& source, Query& query, Scope& scope) {
  const sql::CommonTable& definition = *table.definition;
  ScopeItem item{visible_name(source)};
  if (table.is_being_bound) {
    if (table.recursive == nullptr)
      fail_at(source.offset, ErrorCode::Sql, "circular reference: {}", definition.name.text);
    if (&source != table.recursive_source) {
      fail_at(source.offset, ErrorCode::Sql, "multiple references to recursive table: {}",
              definition.name.text);
    }
    item.columns = add_relation({.work_table = table.recursive->work_table, .name = item.name},
                                table.recursive->outputs, query);
  } else if (table.bound) {
    table.bound->is_shared = true;
    item.columns = add_query(table.bound, item.name, Merge::Never, query);
  } else {
    const size_t first_use = levels_used_.size();
    const size_t outer_level = table.outer != nullptr ? table.outer->level : 0;
    CommonTable* const visible_before = std::exchange(visible_tables_, table.last_visible);
    table.is_being_bound = true;
    const QueryPtr inner = bind_body(*definition.select, table.outer, &table);
    table.is_being_bound = false;
    table.recursive = nullptr;
    visible_tables_ = visible_before;
    levels_used_.erase(std::remove_if(levels_used_.begin() + static_cast<ptrdiff_t>(first_use),
                                      levels_used_.end(), [&](size_t level) { return level > outer_level; }),
                       levels_used_.end());
    // One that refers to an outer row is bound again at each use, which has its own way to reach that row.
    const bool is_inlined =
        definition.hint != sql::CommonTable::Hint::Materialized && is_cheap_to_repeat(*inner);
    if (levels_used_.size() == first_use && !is_inlined) {
      table.bound = inner;
      inner->is_shared = definition.hint == sql::CommonTable::Hint::Materialized;
    }
    item.columns = add_query(inner, item.name, is_inlined ? merge_for(source) : Merge::Never, query);
  }
  rename(item.columns, definition.columns, definition.name.text);
  scope.items.push_back(std::move(item));
}

void Binder::bind_group(const sql::Source& source, Query& query, Scope& scope) {
  auto inner = std::make_shared<Query>();
  Scope inner_scope = make_scope(scope.parent);
  bind_sources(source.group, *inner, inner_scope);
  for (const ScopeItem& item : inner_scope.items) {
    for (size_t i = 0; i < item.size(); ++i) inner->outputs.push_back({item.name_of(i), item.column(i)});
  }
  const std::vector<Output> columns = add_query(inner, "(join)", merge_for(source), query);
  auto next = columns.begin();
  for (const ScopeItem& item : inner_scope.items) {
    const auto end = next + static_cast<ptrdiff_t>(item.size());
    scope.items.push_back(
        {source.alias ? source.alias.text : item.name, nullptr, 0, {next, end}, item.merged});
    next = end;
  }
}

std::vector<Output> Binder::add_query(QueryPtr inner, const std::string& name, Merge merge, Query& query) {
  if (merge == Merge::Never || !can_flatten(*inner, query) ||
      (merge == Merge::AsLeft && !can_flatten_as_left(*inner))) {
    const std::vector<Output>& outputs = inner->outputs;
    return add_relation({.query = std::move(inner), .name = name}, outputs, query);
  }
  query.relations.insert(query.relations.end(), inner->relations.begin(), inner->relations.end());
  Exprs& conditions = merge == Merge::AsLeft ? query.relations.back().on : query.where;
  conditions.insert(conditions.end(), inner->where.begin(), inner->where.end());
  for (Output& output : inner->outputs) output.expr = as_column_of_subquery(*output.expr);
  return std::move(inner->outputs);
}

std::vector<Output> Binder::add_relation(Relation relation, const std::vector<Output>& outputs,
                                         Query& query) {
  relation.column_count = outputs.size();
  relation.first_id = new_ids(outputs.size());
  std::vector<Output> columns;
  for (const Output& output : outputs) {
    const ColumnId id = relation.first_id + static_cast<ColumnId>(columns.size());
    columns.push_back({output.name, as_column_of_subquery(*make_column_like(id, *output.expr))});
  }
  query.relations.push_back(std::move(relation));
  return columns;
}

}  // namespace skerry::plan
