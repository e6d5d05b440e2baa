// ANALYZE and REINDEX. The planner needs neither: it samples the trees, and indexes never decay. ANALYZE
// fills sqlite_stat1 for the tools that read it, and REINDEX is for when a host's collation or function has
// changed.

#include "api/schema_change.h"
#include "base/fail.h"
#include "exec/index_maintenance.h"
#include "plan/table_rules.h"

namespace skerry {
namespace {

struct Selection {
  size_t database;
  const catalog::Table* table;
  /// Null for all of the table's.
  const catalog::Index* index = nullptr;
};

/// The table or index of this name. With no name, or that of a database, all tables.
List<Selection> select_objects(catalog::Catalog& catalog, const sql::QualifiedName& name,
                               bool includes_temporary) {
  if (name.schema) catalog.database_named(name.schema);
  const bool is_whole = !name.name || (!name.schema && catalog.find_database(name.name.text));
  List<Selection> selected;
  for (const size_t database : catalog.search_order(is_whole ? name.name : name.schema)) {
    if (!name.name && database == catalog::kTempDatabase && !includes_temporary) continue;
    const catalog::Schema& schema = catalog.schema(database);
    for (const catalog::Entry* entry : schema.entries()) {
      const catalog::Table* table = schema.find_table(entry->table_name);
      if (is_whole ? entry->type != "table"
                   : entry->type == "trigger" || !same_name(entry->name, name.name.text))
        continue;
      const catalog::Index* index =
          entry->type == "index" ? &*std::ranges::find(table->indexes, entry->name, &catalog::Index::name)
                                 : nullptr;
      selected.push_back({database, table, index});
      if (!is_whole) return selected;
    }
    if (!is_whole && schema.find_table(name.name.text) != nullptr) return {{database, nullptr}};
  }
  if (!is_whole) fail_at(name.name.offset, ErrorCode::Sql, "no such table: {}", name.name.text);
  return selected;
}

/// The rows, and then the rows for each distinct value of the first column, of the first two, and so on.
std::string describe_counts(const List<uint64_t>& counts) {
  std::string text = std::to_string(counts[0]);
  for (const uint64_t distinct : std::span(counts).subspan(1)) {
    const bool is_nearly_unique = counts[0] * 10 <= distinct * 11;
    text += " " + std::to_string(is_nearly_unique ? 1 : (counts[0] + distinct - 1) / distinct);
  }
  return text;
}

void ensure_table(SchemaChange& change, size_t database, const std::string& name, const char* columns) {
  if (change.after().schema(database).find_table(name) == nullptr)
    change.editor(database).create_table("CREATE TABLE " + name + columns);
}

void analyze_table(SchemaChange& change, const Selection& selection) {
  const catalog::Table& table = *selection.table;
  const catalog::Index* only = selection.index;
  forget_statistics(change, table.database, only != nullptr ? "idx" : "tbl",
                    only != nullptr ? only->name : table.name);
  const auto record = [&](ValueView index, const List<uint64_t>& counts) {
    if (counts[0] != 0)
      change.run_sql(table.database, "INSERT INTO sqlite_stat1 VALUES (?, ?, ?)",
                     {table.name, index, describe_counts(counts)});
  };
  const storage::View& view = change.access.context.view_of(table);
  for (auto index = table.indexes.rbegin(); index != table.indexes.rend(); ++index) {
    if (!index->search && (only == nullptr || only == &*index))
      record(index->is_primary_key && table.is_without_rowid ? table.name : index->name,
             exec::count_distinct_prefixes(change.access.context, view.tree(index->tree), *index));
  }
  if (only == nullptr && std::ranges::all_of(table.indexes, [](const catalog::Index& index) {
        return index.search || index.condition() != nullptr;
      }))
    record({}, {storage::count_rows(view.tree(table.tree))});
}

}  // namespace

void forget_statistics(SchemaChange& change, size_t database, std::string_view column,
                       const std::string& name) {
  for (const std::string table : {"sqlite_stat1", "sqlite_stat4"}) {
    if (change.before.schema(database).find_table(table) != nullptr && table != name)
      change.run_sql(database, "DELETE FROM " + table + " WHERE " + std::string(column) + " = ?", {name});
  }
}

void analyze(SchemaChange& change, const sql::Analyze& command) {
  const List<Selection> selected = select_objects(change.before, command.target, false);
  if (!command.target.name) ensure_table(change, catalog::kMainDatabase, "sqlite_stat1", "(tbl,idx,stat)");
  for (const Selection& selection : selected) {
    ensure_table(change, selection.database, "sqlite_stat1", "(tbl,idx,stat)");
    // A dump says ANALYZE sqlite_schema before it fills whichever of the two its SQLite had.
    if (selection.table == nullptr)
      ensure_table(change, selection.database, "sqlite_stat4", "(tbl,idx,neq,nlt,ndlt,sample)");
    if (selection.table != nullptr && !is_reserved_name(selection.table->name))
      analyze_table(change, selection);
  }
}

void reindex(SchemaChange& change, const sql::Reindex& command) {
  const sql::QualifiedName& name = command.target;
  const auto& hosts = change.before.settings().collations.all();
  const bool is_collation = name.name && !name.schema &&
                            (find_collation(name.name.text) || hosts.contains(ascii_lower(name.name.text)));
  const bool is_all = is_collation || (!name.schema && same_name(name.name.text, "expressions"));
  exec::Context& context = change.access.context;
  for (const Selection& selection :
       select_objects(change.before, is_all ? sql::QualifiedName() : name, true)) {
    if (selection.table == nullptr) continue;
    for (const catalog::Index& index : selection.table->indexes) {
      const auto has_collation = [&](const catalog::IndexColumn& column) {
        return same_name(name_of(column.collation), name.name.text);
      };
      const bool may_differ = index.is_contentless
                                  ? selection.index == &index
                                  : index.has_host_collation || !index.is_plain() || index.search;
      if (!may_differ || (selection.index != nullptr && selection.index != &index) ||
          (is_collation && std::ranges::none_of(index.columns, has_collation)))
        continue;
      exec::IndexRules rules = plan::RuleCompiler(context, change.before, *selection.table).compile(index);
      rules.index = &change.editor(selection.database).empty_index(index);
      const OnExit ending([&] { context.end_run(); });
      exec::build_index(context, change.access.transaction(selection.database), *selection.table, rules);
    }
  }
}

}  // namespace skerry
