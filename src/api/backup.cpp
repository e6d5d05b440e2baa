#include "api/commands.h"
#include "api/search_kinds.h"
#include "base/fail.h"
#include "catalog/schema_editor.h"
#include "exec/search_maintenance.h"
#include "storage/tree_scanner.h"

namespace skerry {
namespace {

/// The copy is written once and not read, so it needs little.
constexpr size_t kCopyMemoryBytes = size_t{16} << 20;

void copy_tree(const storage::TreeView& from, const catalog::Table* table, txn::Transaction& into,
               storage::TreeId id, const Interruption& interruption) {
  List<Vector> columns(table != nullptr ? table->absent_values.size() : 0);
  List<ValueView> row(columns.size());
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

/// A connection to a file that is only written.
Session session_for_copy(const std::shared_ptr<txn::Engine>& engine) {
  if (engine.use_count() == 1) engine->budget().set_limit(kCopyMemoryBytes);
  return {engine, false};
}

constexpr const char* kImageName = "the image";

}  // namespace

void copy_database(Session& source, size_t database, Session& target, size_t target_database) {
  if (&source == &target) fail(ErrorCode::Sql, "source and destination must be distinct");
  txn::Transaction& into = target.database(target_database).transaction;
  if (&into.engine() == &source.database(database).transaction.engine())
    fail(ErrorCode::Sql, "cannot back up a database onto itself");
  if (target.running_writes != 0 || into.has_snapshot())
    fail(ErrorCode::Sql, "destination database is in use");
  Access reader(source);
  const std::shared_ptr<const catalog::Schema> schema = reader.open(database);
  const storage::View& view = *reader.context.views[database];
  Access writer(target);
  target.lock_wait.restart();
  writer.write(target_database, [&] {
    const std::shared_ptr<const catalog::Schema> old = writer.open(target_database);
    catalog::SchemaEditor editor(into, *old);
    for (const catalog::Entry* entry : old->entries()) {
      if (entry->type != "index") editor.drop(*entry);
    }
    for (const catalog::Entry* entry : schema->entries()) {
      const catalog::Table* table = schema->find_table(entry->table_name);
      const catalog::Index* index =
          entry->type == "index" ? &*std::ranges::find(table->indexes, entry->name, &catalog::Index::name)
                                 : nullptr;
      const storage::TreeId tree = editor.create_like(*entry, table, index);
      if (index != nullptr && index->is_contentless) {
        exec::copy_search_index(view, *index, into, tree, reader.context.interruption);
      } else if (index != nullptr && index->search) {
        exec::build_search_index(view, *table, *index, into, tree, reader.context.interruption);
      } else if (tree != storage::TreeId{}) {
        copy_tree(view.tree(entry->tree), index == nullptr ? table : nullptr, into, tree,
                  reader.context.interruption);
      }
    }
    for (const catalog::Setting setting : {catalog::Setting::UserVersion, catalog::Setting::ApplicationId})
      catalog::write_setting(into, setting, catalog::read_setting(view, setting));
    target.database(target_database).adopt_schema(editor.schema());
  });
}

std::string serialize_database(Session& session, size_t database) {
  const std::shared_ptr<io::FileSystem> files = io::make_memory_file_system();
  {
    Session target = session_for_copy(open_engine(files, kImageName, {}));
    copy_database(session, database, target, catalog::kMainDatabase);
  }
  // Only a clean close removes the log.
  if (!files->identity(std::string(kImageName) + txn::kLogSuffix).empty())
    fail(ErrorCode::NoMemory, "out of memory");
  const std::unique_ptr<io::File> file = files->open(kImageName, io::OpenMode::Existing);
  std::string image(file->size(), '\0');
  file->read(0, image);
  return image;
}

void deserialize_database(Session& session, size_t database, std::string_view image, bool is_read_only) {
  const std::shared_ptr<io::FileSystem> files = io::make_memory_file_system();
  files->open(kImageName, io::OpenMode::Create)->write(0, image);
  session.replace_database(database, open_engine(files, kImageName, {.is_transient = true}), is_read_only);
}

void back_up(Session& session, size_t database, const std::string& path, bool may_replace) {
  txn::Engine& engine = session.database(database).transaction.engine();
  const std::shared_ptr<io::FileSystem> files = io::native_file_system();
  if (path.empty() || path == ":memory:" || path.find('\0') != std::string::npos)
    fail(ErrorCode::CannotOpen, "a backup needs the path of a file");
  const bool is_new = files->identity(path).empty();
  if (!is_new && !may_replace && files->open(path, io::OpenMode::Existing)->size() != 0)
    fail(ErrorCode::Sql, "output file already exists: {}", path);
  // The copy must be no more readable than the original.
  if (is_new && !engine.is_transient()) files->open_companion(path, engine.path());
  try {
    Session target = session_for_copy(open_engine(files, path, {}));
    target.set_busy_timeout(session.main().transaction.busy_timeout);
    copy_database(session, database, target, catalog::kMainDatabase);
  } catch (...) {
    // What is left would pass for an empty database.
    if (is_new) files->remove(path);
    throw;
  }
}

}  // namespace skerry
