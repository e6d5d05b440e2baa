// CREATE and DROP.

#include "api/schema_change.h"
#include "base/fail.h"
#include "exec/index_maintenance.h"
#include "plan/column_types.h"
#include "plan/table_rules.h"
#include "sql/parser.h"
#include "sql/walk.h"

namespace skerry {
namespace {

using catalog::kMainDatabase;
using catalog::kTempDatabase;

const char* type_of(sql::Drop::Kind kind) {
  constexpr std::array kTypes{"table", "index", "view", "trigger"};
  return kTypes.at(static_cast<size_t>(kind));
}

const sql::Create* as_create(const sql::Statement& statement) {
  return std::visit(
      []<typename Kind>(const Kind& kind) -> const sql::Create* {
        if constexpr (std::is_base_of_v<sql::Create, Kind>) return &kind;
        return nullptr;
      },
      statement);
}

/// Tables and views count as one kind here, so that dropping one as the other is an error.
const catalog::Entry* find_of_kind(const catalog::Schema& schema, sql::Drop::Kind kind,
                                   std::string_view name) {
  if (kind == sql::Drop::Kind::Trigger) return schema.find_trigger_entry(name);
  const catalog::Entry* entry = schema.find_entry(name);
  return entry != nullptr && (entry->type == "index") == (kind == sql::Drop::Kind::Index) ? entry : nullptr;
}

/// Whether IF EXISTS or IF NOT EXISTS leaves nothing to do.
bool is_already_so(const sql::Statement& statement, catalog::Catalog& catalog, size_t database) {
  if (const auto* drop = std::get_if<sql::Drop>(&statement)) {
    return drop->if_exists &&
           (catalog.search_order(drop->name.schema).empty() ||
            find_of_kind(catalog.schema(database), drop->kind, drop->name.name.text) == nullptr);
  }
  const sql::Create* create = as_create(statement);
  const sql::Drop::Kind kind = is_any<sql::CreateIndex>(statement)     ? sql::Drop::Kind::Index
                               : is_any<sql::CreateTrigger>(statement) ? sql::Drop::Kind::Trigger
                                                                       : sql::Drop::Kind::Table;
  return create != nullptr && create->if_not_exists &&
         find_of_kind(catalog.schema(database), kind, create->name.name.text) != nullptr;
}

/// The definition that CREATE TABLE AS stores, laid out as SQLite does.
std::string definition_of(std::string_view name, List<plan::Output> columns) {
  constexpr std::array kTypes{"", "", " TEXT", " NUM", " INT", " REAL"};
  plan::make_names_distinct(columns);
  size_t width = name.size() + 2;
  for (const plan::Output& column : columns) width += column.name.size() + 7;
  const bool is_short = width < 50;
  std::string text = "CREATE TABLE " + sql::quote_identifier(name) + "(";
  for (const plan::Output& column : columns) {
    const catalog::Table* table = column.expr->origin.table;
    const size_t position = column.expr->origin.position;
    const catalog::Column* origin =
        table != nullptr && !table->is_rowid(position) ? &table->columns[position] : nullptr;
    const size_t dimension = origin != nullptr ? origin->dimension : 0;
    const char* of_file = plan::declared_type_for(*column.expr);
    text += (is_short ? "" : "\n  ") + sql::quote_identifier(column.name) +
            (dimension != 0       ? fmt::format(" VECTOR{}({})", origin->is_int8 ? "_INT8" : "", dimension)
             : of_file != nullptr ? of_file
                                  : kTypes.at(static_cast<size_t>(column.expr->affinity))) +
            ",";
  }
  text.pop_back();
  return text + (is_short ? ")" : "\n)");
}

class ObjectCommands {
 public:
  ObjectCommands(SchemaChange& change, size_t database)
      : change_(change),
        access_(change.access),
        database_(database),
        before_(change.before.schema(database)) {}

  void operator()(const sql::CreateTable& definition) {
    check_name(definition, false);
    if (!definition.select) {
      // Checked on the tree as it was parsed, so that an error's offset is one in the user's text.
      catalog::Table table =
          catalog::describe_table({std::shared_ptr<void>(), &definition}, before_.collations());
      table.database = database_;
      plan::RuleCompiler(access_.context, change_.before, table, true).compile_all();
      editor().create_table(definition.sql);
      return;
    }
    // Bound first, so that no name in it can mean the new table.
    const plan::QueryPtr query = plan::Binder(change_.before).bind_select(*definition.select);
    const catalog::Table& table =
        editor().create_table(definition_of(definition.name.name.text, query->outputs));
    change_.run([&](plan::Program& program) { program.compile_insert(table, query); }, {});
  }

  void operator()(const sql::CreateIndex& definition) {
    const sql::Name& name = definition.table;
    if (before_.find_view(name.text) != nullptr)
      fail_at(name.offset, ErrorCode::Sql, "views may not be indexed");
    const catalog::Table* table = before_.find_table(name.text);
    if (table == nullptr)
      fail_at(name.offset, ErrorCode::Sql, "no such table: {}.{}", access_.name(database_), name.text);
    if (is_reserved_name(table->name))
      fail_at(name.offset, ErrorCode::Sql, "table {} may not be indexed", table->name);
    check_name(definition, true);
    const catalog::Index parsed =
        catalog::describe_index({std::shared_ptr<void>(), &definition}, *table, before_.collations());
    plan::RuleCompiler(access_.context, change_.before, *table, true).compile(parsed);
    for (const size_t column : parsed.inputs) {
      if (column < table->columns.size())
        access_.session.settings.allows({Action::Read, table->name.c_str(),
                                         table->columns[column].name.c_str(),
                                         access_.name(database_).c_str()});
    }
    // Compiled again, since the authorizer may have had a column read as NULL.
    exec::IndexRules rules = plan::RuleCompiler(access_.context, change_.before, *table).compile(parsed);
    rules.index = &editor().create_index(parsed, *table);
    const OnExit ending([&] { access_.context.end_run(); });
    exec::build_index(access_.context, access_.transaction(database_), *table, rules);
  }

  void operator()(const sql::CreateView& definition) {
    const std::string& name = definition.name.name.text;
    check_name(definition, false);
    confined_walker("view", name).walk(*definition.select);
    note_as_own(definition);
    editor().create({0, "view", name, name, {}, definition.sql, dialect_mark()});
  }

  void operator()(const sql::CreateTrigger& definition) {
    const sql::Name& name = definition.name.name;
    const sql::Walker walker = confined_walker("trigger", name.text);
    check_confined("trigger", name.text, definition.table);
    const catalog::Catalog::Relation target = change_.before.find_relation(definition.table, database_);
    if (!target) change_.before.fail_no_table(definition.table, database_);
    check_not_reserved(name);
    if (before_.find_trigger(name.text) != nullptr)
      fail_at(name.offset, ErrorCode::Sql, "trigger {} already exists", name.text);
    if (is_reserved_name(target.name()))
      fail_at(name.offset, ErrorCode::Sql, "cannot create trigger on system table");
    if ((definition.timing == sql::CreateTrigger::Timing::InsteadOf) != (target.view != nullptr)) {
      constexpr std::array kTimings{"BEFORE", "AFTER", "INSTEAD OF"};
      fail_at(name.offset, ErrorCode::Sql, "cannot create {} trigger on {}: {}",
              kTimings.at(static_cast<size_t>(definition.timing)), target.view != nullptr ? "view" : "table",
              target.name());
    }
    const auto check_target = [&](const auto& step) {
      if constexpr (requires { step.table; }) {
        if (step.table.name.schema && database_ != kTempDatabase)
          fail_at(step.table.offset, ErrorCode::Sql,
                  "qualified table names are not allowed on INSERT, UPDATE, and DELETE statements within "
                  "triggers");
      }
    };
    for (const sql::TriggerStep& step : definition.steps) std::visit(check_target, step);
    walker.walk(definition);
    note_as_own(definition);
    editor().create({0,
                     "trigger",
                     name.text,
                     definition.table.name.text,
                     {},
                     definition.sql,
                     database_ == kTempDatabase ? access_.name(target.database) : dialect_mark()});
  }

  void operator()(const sql::Drop& drop) {
    const sql::Name& name = drop.name.name;
    const bool drops_relation = drop.kind == sql::Drop::Kind::Table || drop.kind == sql::Drop::Kind::View;
    const catalog::Table* table = drops_relation ? before_.find_table(name.text) : nullptr;
    if (table != nullptr && is_reserved_name(table->name) && !table->name.starts_with("sqlite_stat"))
      fail_at(name.offset, ErrorCode::Sql, "table {} may not be dropped", table->name);
    const catalog::Entry* entry = change_.before.search_order(drop.name.schema).empty()
                                      ? nullptr
                                      : find_of_kind(before_, drop.kind, name.text);
    if (entry == nullptr)
      fail_at(name.offset, ErrorCode::Sql, "no such {}: {}{}", type_of(drop.kind),
              drop.name.schema ? drop.name.schema.text + "." : "", name.text);
    if (entry->type != type_of(drop.kind))
      fail_at(name.offset, ErrorCode::Sql, "use DROP {} to delete {} {}", table != nullptr ? "TABLE" : "VIEW",
              entry->type, entry->name);
    if (entry->sql.empty())
      fail_at(name.offset, ErrorCode::Sql,
              "index associated with UNIQUE or PRIMARY KEY constraint cannot be dropped");
    if (drops_relation) {
      for (const catalog::Trigger* trigger : change_.before.triggers_on(database_, entry->name))
        change_.editor(trigger->database).drop(*trigger->entry);
    }
    if (table != nullptr) release_rows(*table);
    editor().drop(*entry);
    if (table != nullptr || drop.kind == sql::Drop::Kind::Index)
      forget_statistics(change_, database_, table != nullptr ? "tbl" : "idx", entry->name);
  }

  void operator()(const sql::AlterTable& alter) { alter_table(change_, alter); }
  void operator()(const sql::Analyze& command) { analyze(change_, command); }
  void operator()(const sql::Reindex& command) { reindex(change_, command); }
  template <typename Other>
  void operator()(const Other& /*other*/) {
    fail(ErrorCode::Misuse, "the statement changes no schema");
  }

 private:
  catalog::SchemaEditor& editor() { return change_.editor(database_); }

  std::string dialect_mark() const {
    return std::string(
        access_.session.settings.is_on(Switch::DoubleQuotedStrings) ? catalog::kAllowsQuotedStrings : "");
  }

  void note_as_own(const sql::Create& definition) const {
    if (database_ != kTempDatabase && access_.session.database(database_).path().empty())
      access_.session.own_definitions.insert(definition.sql);
  }

  void check_not_reserved(const sql::Name& name) const {
    // A dump makes these tables itself.
    const bool is_restored =
        access_.session.has_writable_schema &&
        (name.text == catalog::kSequenceTableName || name.text.starts_with("sqlite_stat"));
    if (is_reserved_name(name.text) && !is_restored)
      fail_at(name.offset, ErrorCode::Sql, "object name reserved for internal use: {}", name.text);
  }

  void check_name(const sql::Create& definition, bool is_index) const {
    const sql::Name& name = definition.name.name;
    check_not_reserved(name);
    const catalog::Entry* existing = before_.find_entry(name.text);
    if (existing == nullptr) return;
    if ((existing->type == "index") == is_index)
      fail_at(name.offset, ErrorCode::Sql, "{} {} already exists", existing->type, name.text);
    fail_at(name.offset, ErrorCode::Sql, "there is already {} named {}", is_index ? "a table" : "an index",
            name.text);
  }

  /// What is stored in a file must make sense whatever else is attached.
  void check_confined(const char* type, const std::string& name, const sql::QualifiedName& used) const {
    if (database_ != kTempDatabase && used.schema && !same_name(used.schema.text, access_.name(database_)))
      fail_at(used.schema.offset, ErrorCode::Sql, "{} {} cannot reference objects in database {}", type, name,
              used.schema.text);
  }
  sql::Walker confined_walker(const char* type, const std::string& name) const {
    return {.on_source = [this, type, name](const sql::Source& source) {
      check_confined(type, name, source.name);
    }};
  }

  /// Foreign keys see a dropped table's rows as deleted.
  void release_rows(const catalog::Table& table) {
    Session& session = access_.session;
    const bool has_children = std::ranges::any_of(
        before_.references_to(table), [&](const auto& reference) { return reference.child != &table; });
    if (session.settings.is_on(Switch::ForeignKeys) && (has_children || session.deferred_violations > 0))
      change_.run_sql(database_, "DELETE FROM " + sql::quote_identifier(table.name) + " WHERE 1");
    if (!table.is_autoincrement) return;
    access_.pending_sequences(database_).erase(table.name);
    change_.run_sql(database_, "DELETE FROM sqlite_sequence WHERE name = ?", {table.name});
  }

  SchemaChange& change_;
  Access& access_;
  size_t database_;
  const catalog::Schema& before_;
};

}  // namespace

size_t database_changed_by(const sql::Statement& statement, catalog::Catalog& catalog) {
  if (const sql::Create* create = as_create(statement)) {
    if (create->is_temporary) return kTempDatabase;
    if (create->name.schema) return catalog.database_named(create->name.schema);
    // An index or a trigger of a temporary table is temporary too.
    const auto* index = std::get_if<sql::CreateIndex>(&statement);
    const auto* trigger = std::get_if<sql::CreateTrigger>(&statement);
    if (index == nullptr && trigger == nullptr) return kMainDatabase;
    sql::QualifiedName table;
    index != nullptr ? void(table.name = index->table) : void(table = trigger->table);
    return catalog.find_relation(table).database == kTempDatabase ? kTempDatabase : kMainDatabase;
  }
  if (const auto* alter = std::get_if<sql::AlterTable>(&statement))
    return catalog.find_relation(alter->table).database;
  const auto* drop = std::get_if<sql::Drop>(&statement);
  const auto* command = std::get_if<sql::Analyze>(&statement);
  const sql::QualifiedName& name = drop != nullptr      ? drop->name
                                   : command != nullptr ? command->target
                                                        : std::get<sql::Reindex>(statement).target;
  for (const size_t database : catalog.search_order(name.schema)) {
    const catalog::Schema& schema = catalog.schema(database);
    if (name.schema || (drop != nullptr ? find_of_kind(schema, drop->kind, name.name.text)
                                        : schema.find_entry(name.name.text)) != nullptr)
      return database;
  }
  return (drop == nullptr ? catalog.find_database(name.name.text) : std::nullopt).value_or(kMainDatabase);
}

void change_schema(Access& access, const sql::Statement& statement) {
  if (access.session.running_writes != 0) fail(ErrorCode::Locked, "database table is locked");
  // Programs run CREATE ... IF NOT EXISTS at every start, which should not have to wait for the write lock.
  size_t database = kMainDatabase;
  const auto is_done = [&] {
    catalog::Catalog catalog = access.catalog();
    database = database_changed_by(statement, catalog);
    return is_already_so(statement, catalog, database);
  };
  if (access.glance(is_done) && access.read(is_done)) return;
  access.write(database, [&] {
    if (is_done()) return;
    SchemaChange change(access);
    std::visit(ObjectCommands(change, database), statement);
    change.finish();
  });
}

}  // namespace skerry
