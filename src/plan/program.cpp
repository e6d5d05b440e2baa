#include "plan/program.h"

#include <algorithm>

#include "base/fail.h"

namespace skerry::plan {
namespace {

std::optional<size_t> find_position(const catalog::Table& table, std::string_view name) {
  const std::optional<size_t> column = table.find_column(name);
  if (column ? table.is_rowid(*column) : catalog::is_rowid_name(name)) return table.rowid_position();
  return column;
}

std::vector<size_t> all_positions(const catalog::Table& table) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < table.columns.size(); ++i)
    positions.push_back(table.is_rowid(i) ? table.rowid_position() : i);
  return positions;
}

bool is_in_a_key(const catalog::Table& table, size_t position) {
  return std::ranges::any_of(table.indexes,
                             [&](const catalog::Index& index) {
                               return std::ranges::count(index.columns, position,
                                                         &catalog::IndexColumn::column) != 0;
                             }) ||
         std::ranges::any_of(table.foreign_keys, [&](const catalog::ForeignKey& key) {
           return std::ranges::count(key.columns, position) != 0;
         });
}

void refuse_returning(const std::vector<sql::ResultColumn>& returning) {
  if (!returning.empty()) fail_at(returning[0].offset, ErrorCode::Unsupported, "RETURNING is not supported");
}

bool contains(const sql::Expr& expr, const std::function<bool(const sql::Expr&)>& test) {
  return test(expr) || std::ranges::any_of(expr.children,
                                           [&](const sql::ExprPtr& child) { return contains(*child, test); });
}

bool is_outside_the_row(const sql::Expr& expr) {
  return expr.select != nullptr || expr.kind == sql::ExprKind::Parameter;
}

/// Gives each column of a single row a vector in `row`.
Bindings bind_row(const catalog::Table& table, ColumnId first_id, std::vector<Vector>& row) {
  row.resize(table.columns.size() + 1);
  Bindings bindings;
  for (ColumnId i = 0; i < row.size(); ++i) bindings.add(first_id + i, &row[i]);
  return bindings;
}

}  // namespace

exec::RowRules compile_rules(const catalog::Table& table, const Environment& environment) {
  // These expressions read no table, so nothing here is planned, or needed once they are compiled.
  const storage::View no_data;
  Statistics statistics(no_data);
  Builder builder(environment.context, statistics, nullptr);
  Binder binder(*environment.schema, environment.functions);
  Scope scope = binder.make_scope(nullptr);
  exec::RowRules rules;
  for (const catalog::Column& column : table.columns) {
    const sql::Expr* value = column.default_value != nullptr ? column.default_value->expr.get() : nullptr;
    if (value != nullptr && contains(*value, [](const sql::Expr& part) {
          return is_outside_the_row(part) || (part.kind == sql::ExprKind::Column && !part.is_truth_word());
        })) {
      fail(ErrorCode::Sql, "default value of column [{}] is not constant", column.name);
    }
    rules.defaults.push_back(value != nullptr ? builder.compile(*binder.bind(*value, scope), {}) : nullptr);
  }
  if (table.checks.empty()) return rules;

  scope.items.push_back({table.name, &table, ColumnId{1} << 30});
  const Bindings row = bind_row(table, scope.items[0].first_id, rules.row);
  for (const sql::Constraint* check : table.checks) {
    if (contains(*check->expr, is_outside_the_row)) {
      const bool has_query =
          contains(*check->expr, [](const sql::Expr& part) { return part.select != nullptr; });
      fail(ErrorCode::Sql, "{} prohibited in CHECK constraints", has_query ? "subqueries" : "parameters");
    }
    rules.checks.push_back({check->name ? check->name.text : check->text,
                            builder.compile(*binder.bind(*check->expr, scope), row)});
  }
  return rules;
}

Program::Program(Environment environment, std::vector<PlanLine>* lines)
    : environment_(std::move(environment)),
      statistics_(*environment_.context.view),
      binder_(*environment_.schema, environment_.functions),
      builder_(environment_.context, statistics_, lines) {}

void Program::compile(const sql::Select& select) {
  query_ = binder_.bind_select(select);
  rows_ = builder_.build(*query_, RowOrder::Matters);
}

const catalog::Table& Program::writable_table(const sql::Source& source) const {
  check_schema_name(source.name);
  const sql::Name& name = source.name.name;
  const catalog::Table* table = schema()->find_table(name.text);
  if (schema()->find_view(name.text) != nullptr)
    fail_at(name.offset, ErrorCode::Sql, "cannot modify {} because it is a view", name.text);
  if (table == nullptr) fail_at(name.offset, ErrorCode::Sql, "no such table: {}", name.text);
  if (table->tree == storage::TreeId::Catalog)
    fail_at(name.offset, ErrorCode::Sql, "table sqlite_master may not be modified");
  return *table;
}

exec::WriteContext& Program::start_writes() {
  writes_.emplace(environment_.context, environment_.transaction, *schema(),
                  [this](const catalog::Table& table) { return compile_rules(table, environment_); });
  writes_->enforces_foreign_keys = environment_.enforces_foreign_keys;
  return *writes_;
}

void Program::finish_insert(exec::MutationSpec spec) {
  spec.input =
      query_ ? builder_.build(*query_, RowOrder::Matters) : exec::Stream{exec::make_single_row(), {}};
  // A column that is named twice takes its first value.
  std::ranges::reverse(spec.input.columns);
  std::ranges::reverse(spec.new_positions);
  mutation_ = exec::make_insert(start_writes(), std::move(spec));
}

void Program::compile_insert(const catalog::Table& table, const sql::Select& select) {
  query_ = binder_.bind_select(select);
  finish_insert({.table = &table, .new_positions = all_positions(table)});
}

void Program::compile(const sql::Insert& insert) {
  refuse_returning(insert.returning);
  if (!insert.upserts.empty())
    fail_at(insert.upserts[0].offset, ErrorCode::Unsupported, "upsert (ON CONFLICT DO) is not supported");
  const catalog::Table& table = writable_table(insert.table);
  exec::MutationSpec spec{&table, insert.on_conflict};
  for (const sql::Name& name : insert.columns) {
    const std::optional<size_t> position = find_position(table, name.text);
    if (!position)
      fail_at(name.offset, ErrorCode::Sql, "table {} has no column named {}", table.name, name.text);
    spec.new_positions.push_back(*position);
  }
  if (insert.select) {
    binder_.enter_with(insert.with);
    query_ = binder_.bind_select(*insert.select);
    if (insert.columns.empty()) spec.new_positions = all_positions(table);
  }
  if (const size_t given = query_ ? query_->outputs.size() : 0; given != spec.new_positions.size()) {
    if (!insert.columns.empty())
      fail(ErrorCode::Sql, "{} values for {} columns", given, insert.columns.size());
    fail(ErrorCode::Sql, "table {} has {} columns but {} values were supplied", table.name,
         table.columns.size(), given);
  }
  finish_insert(std::move(spec));
}

void Program::add_old_columns(exec::MutationSpec& spec, const Scope& scope,
                              const std::function<bool(size_t)>& is_kept) {
  const catalog::Table& table = *spec.table;
  query_->relations[0].is_written = true;
  for (size_t position = 0; position <= table.rowid_position(); ++position) {
    if (position == table.rowid_alias ||
        !(table.is_rowid(position) || is_kept(position) || is_in_a_key(table, position)))
      continue;
    spec.old_positions.push_back(position);
    query_->outputs.push_back({"", scope.items[0].column(position)});
  }
}

void Program::compile(const sql::Update& update) {
  refuse_returning(update.returning);
  if (!update.from.empty())
    fail_at(update.from[0].offset, ErrorCode::Unsupported, "UPDATE FROM is not supported");
  const catalog::Table& table = writable_table(update.table);
  binder_.enter_with(update.with);
  query_ = std::make_shared<Query>();
  Scope scope = binder_.make_scope(nullptr);
  binder_.add_table(table, update.table, *query_, scope);

  exec::MutationSpec spec{&table, update.on_conflict};
  for (const sql::Assignment& assignment : update.assignments) {
    const sql::Name& name = assignment.columns[0];
    if (assignment.columns.size() > 1)
      fail_at(name.offset, ErrorCode::Unsupported, "row values are not supported");
    const std::optional<size_t> position = find_position(table, name.text);
    if (!position) fail_at(name.offset, ErrorCode::Sql, "no such column: {}", name.text);
    spec.new_positions.push_back(*position);
  }
  const bool rereads = start_writes().writer_for(table).has_side_effects(spec.policy);
  add_old_columns(spec, scope, [&](size_t position) {
    return !rereads && std::ranges::count(spec.new_positions, position) == 0;
  });
  const Bindings current = rereads ? bind_row(table, scope.items[0].first_id, spec.current_row) : Bindings();
  for (const sql::Assignment& assignment : update.assignments) {
    const ExprPtr& value = assignments_.emplace_back(binder_.bind(*assignment.value, scope));
    if (rereads) {
      spec.assignments.push_back(builder_.compile(*value, current));
    } else {
      query_->outputs.push_back({"", value});
    }
  }
  if (update.where) split_conjuncts(binder_.bind(*update.where, scope), query_->where);
  spec.input = builder_.build(*query_, RowOrder::IsFree);
  mutation_ = exec::make_update(*writes_, std::move(spec));
}

void Program::compile(const sql::Delete& erase) {
  refuse_returning(erase.returning);
  const catalog::Table& table = writable_table(erase.table);
  binder_.enter_with(erase.with);
  query_ = std::make_shared<Query>();
  Scope scope = binder_.make_scope(nullptr);
  binder_.add_table(table, erase.table, *query_, scope);

  const bool has_foreign_keys =
      enforces_foreign_keys() && (!schema()->references_to(table).empty() ||
                                  std::ranges::any_of(table.foreign_keys, [](const catalog::ForeignKey& key) {
                                    return key.definition->is_deferred;
                                  }));
  if (!erase.where && !has_foreign_keys) emptied_table_ = &table;
  exec::MutationSpec spec{&table};
  add_old_columns(spec, scope, [](size_t /*position*/) { return false; });
  if (erase.where) split_conjuncts(binder_.bind(*erase.where, scope), query_->where);
  spec.input = builder_.build(*query_, RowOrder::IsFree);
  mutation_ = exec::make_delete(start_writes(), std::move(spec));
}

}  // namespace skerry::plan
