// The pragmas that describe or check a schema.

#include "api/pragmas.h"
#include "base/fail.h"
#include "catalog/search.h"
#include "embed/functions.h"
#include "exec/foreign_keys.h"
#include "exec/index_maintenance.h"
#include "functions/builtin.h"
#include "plan/program.h"
#include "plan/table_rules.h"
#include "storage/verifier.h"

namespace skerry {
namespace {

using Kind = PragmaDefinition::Kind;

catalog::Catalog::Relation relation_of(PragmaCall& call) {
  return call.value ? call.catalog.find_relation({call.schema, {*call.value}}) : catalog::Catalog::Relation();
}

void table_info(PragmaCall& call) {
  const bool is_extended = call.definition.detail != 0;
  const catalog::Catalog::Relation found = relation_of(call);
  if (!found) return;
  const catalog::Table table =
      found.table != nullptr ? *found.table : plan::describe_view(*found.view, found.database, call.catalog);
  const catalog::Index* key = table.primary_key();
  int64_t number = 0;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const catalog::Column& column = table.columns[i];
    if (column.generated != nullptr && !is_extended) continue;
    size_t key_place = table.is_rowid(i) ? 1 : 0;
    for (size_t k = 0; key != nullptr && key_place == 0 && k < key->columns.size(); ++k)
      key_place = key->columns[k].column == i ? k + 1 : 0;
    call.add_row({number++, column.name, column.type, column.not_null.has_value(),
                  column.default_value != nullptr ? ValueView(column.default_value->text) : ValueView(),
                  key_place});
    if (is_extended)
      call.add_row({column.generated == nullptr                                ? 0
                    : column.generated->kind == sql::Constraint::Kind::Virtual ? 2
                                                                               : 3});
  }
}

void table_list(PragmaCall& call) {
  const auto is_wanted = [&](std::string_view name) { return !call.value || same_name(*call.value, name); };
  for (size_t database = 0; database < call.access.count(); ++database) {
    if (call.schema && database != call.database()) continue;
    const std::string& where = call.access.name(database);
    const catalog::Schema* schema = call.access.exists(database) ? &call.catalog.schema(database) : nullptr;
    List<const catalog::Entry*> entries;
    if (schema != nullptr)
      entries = call.value ? List<const catalog::Entry*>{schema->find_entry(*call.value)} : schema->entries();
    for (const catalog::Entry* entry : entries) {
      if (entry == nullptr) continue;
      if (entry->type == "table") {
        const catalog::Table& table = *schema->find_table(entry->name);
        call.add_row(
            {where, table.name, "table", table.columns.size(), table.is_without_rowid, table.is_strict});
      } else if (entry->type == "view") {
        size_t columns = 0;
        try {
          columns =
              plan::describe_view(*schema->find_view(entry->name), database, call.catalog).columns.size();
        } catch (const Error& error) {
          // A broken view is still listed.
          if (error.code() != ErrorCode::Sql) throw;
        }
        call.add_row({where, entry->name, "view", columns, 0, 0});
      }
    }
    const char* own = database == catalog::kTempDatabase ? "sqlite_temp_schema" : "sqlite_schema";
    if (is_wanted(own)) call.add_row({where, own, "table", 5, 0, 0});
  }
}

void index_list(PragmaCall& call) {
  const catalog::Table* table = relation_of(call).table;
  if (table == nullptr) return;
  int64_t number = 0;
  for (const catalog::Index* index : table->indexes_in_checking_order())
    call.add_row({number++, index->name, index->is_unique,
                  index->definition       ? "c"
                  : index->is_primary_key ? "pk"
                                          : "u",
                  index->condition() != nullptr});
}

void describe_index(PragmaCall& call, const catalog::Table& table, const catalog::Index& index) {
  const bool is_extended = call.definition.detail != 0;
  List<catalog::IndexColumn> columns = index.columns;
  // SQLite's entries end with what finds the row, or for a WITHOUT ROWID table's own key with the rest of it.
  const auto add_missing = [&](const catalog::IndexColumn& added) {
    const auto is_it = [&](const catalog::IndexColumn& own) {
      return own.column == added.column && (index.is_primary_key || own.collation == added.collation);
    };
    if (std::ranges::none_of(columns, is_it)) columns.push_back(added);
  };
  if (!table.is_without_rowid) {
    columns.push_back({table.rowid_position(), Collation::Binary, false});
  } else if (!index.is_primary_key) {
    for (const catalog::IndexColumn& key : table.primary_key()->columns)
      add_missing({key.column, key.collation, key.is_descending && index.definition});
  } else {
    for (size_t i = 0; i < table.columns.size(); ++i) {
      const catalog::Column& column = table.columns[i];
      if (column.generated == nullptr || column.generated->kind == sql::Constraint::Kind::Stored)
        add_missing({i, column.collation, false});
    }
  }
  for (size_t i = 0; i < (is_extended ? columns.size() : index.declared_count); ++i) {
    const catalog::IndexColumn& column = columns[i];
    const bool is_column = column.column < table.columns.size();
    call.add_row({i,
                  is_column                      ? static_cast<int64_t>(column.column)
                  : column.expression != nullptr ? -2
                                                 : -1,
                  is_column ? ValueView(table.columns[column.column].name) : ValueView()});
    if (is_extended)
      call.add_row({column.is_descending, name_of(column.collation), i < index.declared_count});
  }
}

void index_info(PragmaCall& call) {
  if (!call.value) return;
  for (const size_t database : call.catalog.search_order(call.schema)) {
    const catalog::Schema& schema = call.catalog.schema(database);
    const catalog::Entry* entry = schema.find_entry(*call.value);
    const catalog::Table* table = entry != nullptr ? schema.find_table(entry->table_name) : nullptr;
    if (table == nullptr) continue;
    for (const catalog::Index& index : table->indexes) {
      if (entry->type == "index" ? index.name == entry->name
                                 : index.is_primary_key && table->is_without_rowid)
        return describe_index(call, *table, index);
    }
  }
}

/// They are numbered from the last.
int64_t number_of(const catalog::Table& table, const catalog::ForeignKey& key) {
  return &table.foreign_keys.back() - &key;
}

void foreign_key_list(PragmaCall& call) {
  constexpr std::array kActions{"NO ACTION", "RESTRICT", "SET NULL", "SET DEFAULT", "CASCADE"};
  const catalog::Table* table = relation_of(call).table;
  if (table == nullptr) return;
  for (auto key = table->foreign_keys.rbegin(); key != table->foreign_keys.rend(); ++key) {
    const sql::ForeignKey& definition = *key->definition;
    for (size_t i = 0; i < key->columns.size(); ++i) {
      call.add_row(
          {number_of(*table, *key), i, definition.parent.text, table->columns[key->columns[i]].name,
           definition.parent_columns.empty() ? ValueView() : ValueView(definition.parent_columns[i].text),
           kActions.at(static_cast<size_t>(definition.on_update)),
           kActions.at(static_cast<size_t>(definition.on_delete)), "NONE"});
    }
  }
}

/// The one that is named, or else all of the database.
List<const catalog::Table*> tables_to_check(PragmaCall& call, size_t database, bool is_named) {
  if (!is_named) return call.catalog.schema(database).tables();
  const catalog::Catalog::Relation found = relation_of(call);
  if (!found) call.catalog.fail_no_table({call.schema, {call.value.value_or("")}});
  return found.table != nullptr ? List<const catalog::Table*>{found.table} : List<const catalog::Table*>();
}

void foreign_key_check(PragmaCall& call) {
  plan::Program program(call.access.context, call.access, call.session.settings);
  for (const catalog::Table* table : tables_to_check(call, call.database(), call.value.has_value())) {
    if (table->foreign_keys.empty()) continue;
    exec::ForeignKeys(program.writes(), table->database)
        .find_orphans(*table, call.access.context.view_of(*table),
                      [&](int64_t rowid, const catalog::ForeignKey& key) {
                        call.add_row({table->name, table->is_without_rowid ? ValueView() : ValueView(rowid),
                                      key.definition->parent.text, number_of(*table, key)});
                      });
  }
}

void integrity_check(PragmaCall& call) {
  constexpr int64_t kDefaultMostFaults = 100;
  const bool is_named = call.value && !parse_number(*call.value);
  const int64_t asked = call.value && !is_named ? ValueView(*call.value).to_integer() : 0;
  const auto most_faults = static_cast<size_t>(asked > 0 ? asked : kDefaultMostFaults);
  const auto report = [&](const std::string& fault) {
    if (call.result.size() < most_faults &&
        (call.result.empty() || call.result.back().view().bytes() != fault))
      call.add_row({fault});
  };
  exec::Context& context = call.access.context;
  for (const size_t database :
       is_named ? List<size_t>{call.database()} : call.catalog.search_order(call.schema)) {
    const List<const catalog::Table*> tables = tables_to_check(call, database, is_named);
    if (!is_named)
      std::ranges::for_each(storage::verify_checkpoint(call.access.transaction(database).base_checkpoint(),
                                                       *context.views[database]->cache),
                            report);
    for (const catalog::Table* table : tables) {
      exec::RowRules rules = plan::RuleCompiler(context, call.catalog, *table).compile_for_checking();
      const OnExit ending([&] { context.end_run(); });
      try {
        exec::check_table(context, *table, rules, report);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::Corrupt) throw;
        report("table " + table->name + " cannot be read: " + error.what());
      }
    }
  }
  if (call.result.empty()) call.add_row({"ok"});
}

void database_list(PragmaCall& call) {
  for (size_t database = 0; database < call.access.count(); ++database) {
    if (call.access.exists(database))
      call.add_row({database, call.access.name(database), call.session.database(database).path()});
  }
}

void collation_list(PragmaCall& call) {
  int64_t number = 0;
  for (const auto& [key, host] : call.session.settings.collations.all()) {
    if (host.compare) call.add_row({number++, host.name});
  }
  for (const Collation collation : {Collation::RTrim, Collation::NoCase, Collation::Binary})
    call.add_row({number++, name_of(collation)});
}

void function_list(PragmaCall& call) {
  constexpr int kDeterministicFlag = 0x800;
  const auto add = [&](std::string_view name, bool is_builtin, const char* type, int arguments,
                       bool is_deterministic) {
    call.add_row({name, is_builtin, type, "utf8", arguments, is_deterministic ? kDeterministicFlag : 0});
  };
  std::vector<catalog::FunctionListing> builtins = functions::list_builtins();
  std::ranges::copy(plan::list_special_functions(), std::back_inserter(builtins));
  const auto list = [&](std::span<const catalog::ScalarFunction> functions) {
    for (const catalog::ScalarFunction& function : functions)
      builtins.push_back(
          {function.name, false, function.min_arguments, function.max_arguments, !function.traits.varies});
  };
  for (const catalog::SearchKind* kind : catalog::search_kinds()) list(kind->functions());
  list(embed::Functions::listing());
  for (const catalog::FunctionListing& function : builtins) {
    const bool is_variadic = function.max_arguments == catalog::kAnyArgumentCount;
    for (int count = is_variadic ? -1 : function.min_arguments;
         count <= (is_variadic ? -1 : function.max_arguments); ++count)
      add(function.name, true, function.is_aggregate ? "w" : "s", count, function.is_deterministic);
  }
  for (const auto& [key, function] : call.session.functions.all()) {
    const HostFunctions::Definition& definition = function.definition;
    add(function.name, false,
        definition.call                       ? "s"
        : definition.makes_window_aggregators ? "w"
                                              : "a",
        definition.options.argument_count, definition.options.is_deterministic);
  }
}

void module_list(PragmaCall& /*call*/) {}

void pragma_list(PragmaCall& call) {
  List<std::string_view> names;
  for (const std::span<const PragmaDefinition> family : {setting_pragmas(), report_pragmas()})
    std::ranges::transform(family, std::back_inserter(names), &PragmaDefinition::name);
  std::ranges::sort(names);
  for (const std::string_view name : names) call.add_row({name});
}

void compile_options(PragmaCall& call) {
  for (const std::string_view option : functions::compile_options()) call.add_row({option});
}

constexpr PragmaDefinition kPragmas[] = {
    {"collation_list", Kind::Report, collation_list, "seq name"},
    {"compile_options", Kind::Report, compile_options},
    {"database_list", Kind::Report, database_list, "seq name file"},
    {"foreign_key_check", Kind::Report, foreign_key_check, "table rowid parent fkid"},
    {"foreign_key_list", Kind::Report, foreign_key_list, "id seq table from to on_update on_delete match"},
    {"function_list", Kind::Report, function_list, "name builtin type enc narg flags"},
    {"index_info", Kind::Report, index_info, "seqno cid name"},
    {"index_list", Kind::Report, index_list, "seq name unique origin partial"},
    {"index_xinfo", Kind::Report, index_info, "seqno cid name desc coll key", 1},
    {"integrity_check", Kind::Report, integrity_check},
    {"module_list", Kind::Report, module_list, "name"},
    {"pragma_list", Kind::Report, pragma_list, "name"},
    {"quick_check", Kind::Report, integrity_check},
    {"table_info", Kind::Report, table_info, "cid name type notnull dflt_value pk"},
    {"table_list", Kind::Report, table_list, "schema name type ncol wr strict"},
    {"table_xinfo", Kind::Report, table_info, "cid name type notnull dflt_value pk hidden", 1},
};

}  // namespace

std::span<const PragmaDefinition> report_pragmas() { return kPragmas; }

}  // namespace skerry
