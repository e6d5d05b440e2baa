#include "api/commands.h"
#include "base/fail.h"
#include "catalog/schema_editor.h"
#include "storage/tree_scanner.h"

namespace skerry {
namespace {

/// The copy is written once and not read, so it needs little.
constexpr size_t kCopyMemoryBytes = size_t{16} << 20;

void copy_tree(const storage::TreeView& from, const catalog::Table* table, txn::Transaction& into,
               storage::TreeId id, const Interruption& interruption) {
  std::vector<Vector> columns(table != nullptr ? table->absent_values.size() : 0);
  std::vector<ValueView> row(columns.size());
  Arena arena;
  storage::TreeScanner scanner;
  scanner.open(from, false);
  while (const size_t size = scanner.next(kBatchRows)) {
    interruption.check();
    arena.clear();
    for (size_t i = 0; i < columns.size(); ++i)
      scanner.read_column({i, table->absent_values[i], &columns[i]}, nullptr, size, arena);
    for (size_t index = 0; index < size; ++index) {
      for (size_t i = 0; i < columns.size(); ++i) row[i] = columns[i][index];
      into.put(id, scanner.key(index), row);
      into.make_room();
    }
  }
}

void replace_contents(Session& target, const storage::View& source, const catalog::Schema& schema,
                      const Interruption& interruption) {
  storage::View before;
  const auto write = [&] {
    const std::shared_ptr<const catalog::Schema> old = target.schema_in(before);
    catalog::SchemaEditor editor(target.transaction, *old);
    for (const catalog::Entry* entry : old->entries()) {
      if (entry->type != "index") editor.drop(entry->name);
    }
    for (const catalog::Entry* entry : schema.entries()) {
      const catalog::Table* table = schema.find_table(entry->name);
      const storage::TreeId tree = editor.create_like(*entry, table);
      if (tree != storage::TreeId{})
        copy_tree(source.tree(entry->tree), table, target.transaction, tree, interruption);
    }
    constexpr catalog::Setting kUserVersion = catalog::Setting::UserVersion;
    catalog::write_setting(target.transaction, kUserVersion, catalog::read_setting(source, kUserVersion));
    target.adopt_schema(editor.schema());
  };
  target.run_write(before, write, [] { return sql::OnConflict::Abort; });
}

}  // namespace

void back_up(Session& session, const std::string& path, bool may_replace) {
  txn::Engine& engine = session.transaction.engine();
  const std::shared_ptr<io::FileSystem> files = io::native_file_system();
  if (path.empty() || path == ":memory:" || path.find('\0') != std::string::npos)
    fail(ErrorCode::CannotOpen, "a backup needs the path of a file");
  const bool is_new = files->identity(path).empty();
  if (!is_new && !may_replace && files->open(path, io::OpenMode::Existing)->size() != 0)
    fail(ErrorCode::Sql, "output file already exists: {}", path);
  // The copy must be no more readable than the original.
  if (is_new && !engine.is_transient()) files->open_companion(path, engine.path());
  const Interruption interruption(session.transaction.interrupts);
  try {
    const std::shared_ptr<txn::Engine> target_engine = txn::Engine::open(files, path, {});
    if (target_engine.get() == &engine) fail(ErrorCode::Sql, "cannot back up a database onto itself");
    if (target_engine.use_count() == 1) target_engine->budget().set_limit(kCopyMemoryBytes);
    Session target(target_engine, false);
    target.transaction.busy_timeout = session.transaction.busy_timeout;
    txn::Lease lease;
    session.transaction.read(
        lease, [&] { replace_contents(target, lease.view, *session.schema_in(lease.view), interruption); });
  } catch (...) {
    // What is left would pass for an empty database.
    if (is_new) files->remove(path);
    throw;
  }
}

}  // namespace skerry
