#include "api/commands.h"
#include "base/fail.h"
#include "catalog/schema_editor.h"
#include "exec/index_maintenance.h"
#include "functions/builtin.h"
#include "sql/parser.h"

namespace skerry {
namespace {

bool is_reserved(std::string_view name) { return same_name(name.substr(0, 7), "sqlite_"); }

const char* type_of(sql::Drop::Kind kind) {
  constexpr std::array kTypes{"table", "index", "view", "trigger"};
  return kTypes.at(static_cast<size_t>(kind));
}

const sql::Create* as_create(const sql::Statement& statement) {
  if (const auto* table = std::get_if<sql::CreateTable>(&statement)) return table;
  if (const auto* index = std::get_if<sql::CreateIndex>(&statement)) return index;
  return std::get_if<sql::CreateView>(&statement);
}

/// The definition that CREATE TABLE AS stores.
std::string definition_of(std::string_view name, std::vector<plan::Output> columns) {
  constexpr std::array kTypes{"", "", " TEXT", " NUM", " INT", " REAL"};
  plan::make_names_distinct(columns);
  std::string text = "CREATE TABLE " + sql::quote_identifier(name) + "(";
  for (const plan::Output& column : columns) {
    text += sql::quote_identifier(column.name) + kTypes.at(static_cast<size_t>(column.expr->affinity)) + ",";
  }
  text.back() = ')';
  return text;
}

class SchemaChange {
 public:
  SchemaChange(Session& session, exec::Context& context)
      : session_(session),
        context_(context),
        before_(session.schema_in(*context.view)),
        editor_(session.transaction, *before_) {}

  void create(const sql::CreateTable& definition) {
    check_name(definition, false);
    if (!definition.select) {
      // Checked on the tree as it was parsed, so that an error's offset is one in the user's text.
      plan::compile_rules(catalog::describe_table({before_, &definition}),
                          environment_of(session_, context_, before_));
      editor_.create_table(definition.sql);
      return;
    }
    const plan::QueryPtr query =
        plan::Binder(*before_, functions::builtin_library()).bind_select(*definition.select);
    const catalog::Table& table =
        editor_.create_table(definition_of(definition.name.name.text, query->outputs));
    run(editor_.schema(), [&](plan::Program& program) { program.compile_insert(table, *definition.select); });
  }

  void create(const sql::CreateIndex& definition) {
    const sql::Name& name = definition.table;
    if (before_->find_view(name.text) != nullptr)
      fail_at(name.offset, ErrorCode::Sql, "views may not be indexed");
    const catalog::Table* table = before_->find_table(name.text);
    if (table == nullptr) fail_at(name.offset, ErrorCode::Sql, "no such table: main.{}", name.text);
    if (is_reserved(table->name))
      fail_at(name.offset, ErrorCode::Sql, "table {} may not be indexed", table->name);
    check_name(definition, true);
    catalog::describe_index(definition, *table);
    exec::build_index(context_, session_.transaction, *table, editor_.create_index(definition, *table));
  }

  void create(const sql::CreateView& definition) {
    check_name(definition, false);
    editor_.create_view(definition);
  }

  void drop(const sql::Drop& drop) {
    plan::check_schema_name(drop.name);
    const sql::Name& name = drop.name.name;
    const catalog::Entry* entry = before_->find_entry(name.text);
    const catalog::Table* table = before_->find_table(name.text);
    const bool drops_relation = drop.kind == sql::Drop::Kind::Table || drop.kind == sql::Drop::Kind::View;
    if (drops_relation && table != nullptr && is_reserved(table->name))
      fail_at(name.offset, ErrorCode::Sql, "table {} may not be dropped", table->name);
    if (drops_relation && entry != nullptr && entry->type != "index" && entry->type != type_of(drop.kind)) {
      fail_at(name.offset, ErrorCode::Sql, "use DROP {} to delete {} {}", table != nullptr ? "TABLE" : "VIEW",
              entry->type, entry->name);
    }
    if (entry == nullptr || entry->type != type_of(drop.kind))
      fail_at(name.offset, ErrorCode::Sql, "no such {}: {}", type_of(drop.kind), name.text);
    if (entry->sql.empty())
      fail_at(name.offset, ErrorCode::Sql,
              "index associated with UNIQUE or PRIMARY KEY constraint cannot be dropped");
    if (table != nullptr) release_rows(*table);
    editor_.drop(name.text);
  }

  void finish() { session_.adopt_schema(editor_.schema()); }

 private:
  void check_name(const sql::Create& definition, bool is_index) const {
    const sql::Name& name = definition.name.name;
    if (definition.is_temporary)
      fail_at(name.offset, ErrorCode::Unsupported, "temporary tables and views are not supported");
    plan::check_schema_name(definition.name);
    if (is_reserved(name.text))
      fail_at(name.offset, ErrorCode::Sql, "object name reserved for internal use: {}", name.text);
    const catalog::Entry* existing = before_->find_entry(name.text);
    if (existing == nullptr) return;
    if ((existing->type == "index") == is_index)
      fail_at(name.offset, ErrorCode::Sql, "{} {} already exists", existing->type, name.text);
    fail_at(name.offset, ErrorCode::Sql, "there is already {} named {}", is_index ? "a table" : "an index",
            name.text);
  }

  template <typename Compile>
  void run(std::shared_ptr<const catalog::Schema> schema, const Compile& compile) {
    plan::Program program(environment_of(session_, context_, std::move(schema)), nullptr);
    // The program's operators must leave the context's list before they are destroyed.
    const std::unique_ptr<exec::Context, void (*)(exec::Context*)> ending(
        &context_, [](exec::Context* context) { context->end_run(); });
    compile(program);
    int64_t changes = 0;
    run_mutation(session_, program, changes);
  }

  void run_delete(const std::string& from) {
    const sql::ParsedStatement parsed = sql::parse_statement("DELETE FROM " + from);
    run(before_, [&](plan::Program& program) { program.compile(std::get<sql::Delete>(*parsed.statement)); });
  }

  /// Foreign keys see a dropped table's rows as deleted.
  void release_rows(const catalog::Table& table) {
    const bool has_children = std::ranges::any_of(
        before_->references_to(table), [&](const auto& reference) { return reference.child != &table; });
    if (session_.enforces_foreign_keys && (has_children || session_.deferred_violations > 0))
      run_delete(sql::quote_identifier(table.name));
    if (!table.is_autoincrement) return;
    session_.pending_sequences.erase(table.name);
    std::string literal;
    for (const char c : table.name) literal.append(c == '\'' ? 2 : 1, c);
    run_delete(std::string(catalog::kSequenceTableName) + " WHERE name = '" + literal + "'");
  }

  Session& session_;
  exec::Context& context_;
  std::shared_ptr<const catalog::Schema> before_;
  catalog::SchemaEditor editor_;
};

/// Replacing the trees makes every connection reload the schema, so a small table is emptied row by row.
bool try_emptying(Session& session, const plan::Program& program, int64_t& changes) {
  constexpr uint64_t kFewestRows = 2000;
  const storage::TreeView tree = session.transaction.view().tree(program.emptied_table()->tree);
  if (tree.rows_at_most() < kFewestRows) return false;
  changes = static_cast<int64_t>(storage::count_rows(tree));
  catalog::SchemaEditor editor(session.transaction, *program.schema());
  editor.empty_table(*program.emptied_table());
  session.adopt_schema(editor.schema());
  return true;
}

}  // namespace

plan::Environment environment_of(Session& session, exec::Context& context,
                                 std::shared_ptr<const catalog::Schema> schema) {
  return {context, session.transaction, std::move(schema), functions::builtin_library(),
          session.enforces_foreign_keys};
}

void run_mutation(Session& session, plan::Program& program, int64_t& changes) {
  exec::WriteContext& writes = program.writes();
  writes.immediate_violations = 0;
  writes.deferred_violations = session.deferred_violations;
  writes.failure = sql::OnConflict::Abort;
  writes.cascade_depth = 0;
  writes.pending_sequences = &session.pending_sequences;
  if (program.emptied_table() != nullptr && try_emptying(session, program, changes)) return;
  try {
    program.mutation().run(changes);
  } catch (...) {
    // OR FAIL keeps the rows so far, but not if they break a foreign key.
    if (writes.failure == sql::OnConflict::Fail && writes.immediate_violations > 0)
      writes.failure = sql::OnConflict::Abort;
    if (writes.failure == sql::OnConflict::Fail) session.deferred_violations = writes.deferred_violations;
    throw;
  }
  if (writes.immediate_violations > 0) fail(ErrorCode::Constraint, "FOREIGN KEY constraint failed");
  session.deferred_violations = writes.deferred_violations;
}

bool is_schema_change(const sql::Statement& statement) {
  return as_create(statement) != nullptr || std::holds_alternative<sql::Drop>(statement);
}

bool is_already_so(const sql::Statement& statement, const catalog::Schema& schema) {
  if (const sql::Create* create = as_create(statement)) {
    const catalog::Entry* entry = schema.find_entry(create->name.name.text);
    return create->if_not_exists && !create->is_temporary && entry != nullptr &&
           (entry->type == "index") == std::holds_alternative<sql::CreateIndex>(statement);
  }
  const auto& drop = std::get<sql::Drop>(statement);
  const catalog::Entry* entry = schema.find_entry(drop.name.name.text);
  return drop.if_exists && (entry == nullptr || drop.kind == sql::Drop::Kind::Trigger ||
                            (entry->type == "index") != (drop.kind == sql::Drop::Kind::Index));
}

void change_schema(Session& session, exec::Context& context, const sql::Statement& statement) {
  if (is_already_so(statement, *session.schema_in(*context.view))) return;
  SchemaChange change(session, context);
  if (const auto* table = std::get_if<sql::CreateTable>(&statement)) change.create(*table);
  if (const auto* index = std::get_if<sql::CreateIndex>(&statement)) change.create(*index);
  if (const auto* view = std::get_if<sql::CreateView>(&statement)) change.create(*view);
  if (const auto* drop = std::get_if<sql::Drop>(&statement)) change.drop(*drop);
  change.finish();
}

}  // namespace skerry
