#include "notes/store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "notes/text.h"

namespace skerry::notes {
namespace {

/// Raise it when the tables change, or what goes into them. An index of another version is made again.
constexpr int64_t kIndexVersion = 2;
constexpr const char* kFiles[] = {"index.db", "index.db-log", "index.db-control"};
/// Below this, an exact scan takes under a millisecond.
constexpr int64_t kFewestIndexedVectors = 8000;

// The text stays in the files. A link holds the hash of the name that it uses, and is resolved when it is
// followed, so adding or renaming a note changes no other note's rows.
constexpr std::string_view kTables = R"(
  CREATE TABLE settings(name TEXT PRIMARY KEY, value TEXT);
  CREATE TABLE notes(id INTEGER PRIMARY KEY, path TEXT, stamp INTEGER, digest INTEGER, title TEXT, date TEXT,
                     tags TEXT, is_generated INTEGER, lacks_vectors INTEGER);
  CREATE INDEX notes_lacking ON notes(id) WHERE lacks_vectors;
  CREATE TABLE names(id INTEGER PRIMARY KEY, name INTEGER, folder TEXT, kind INTEGER);
  CREATE INDEX names_name ON names(name);
  CREATE TABLE links(id INTEGER PRIMARY KEY, list BLOB, terms TEXT);
  CREATE INDEX links_terms ON links USING fts (terms) WITH (content=false);
  CREATE TABLE passages(id INTEGER PRIMARY KEY, head TEXT, body TEXT);
  CREATE TABLE vectors(id INTEGER PRIMARY KEY, digest INTEGER, vector);
  CREATE TABLE spare_vectors(digest INTEGER PRIMARY KEY, vector BLOB);
)";

std::pair<uint64_t, uint64_t> identity_of(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return {};
  return {status.st_dev, status.st_ino};
}

std::string text_options(const std::string& language) {
  if (!std::ranges::all_of(language, is_ascii_letter)) throw NotesError("there is no language " + language);
  return language == "none" ? "weights='2, 1'" : "weights='2, 1', language='" + language + "'";
}

/// Empty if the folder cannot be written.
std::string index_path(const Folder& folder) {
  const std::string state = fmt::format("{}/{}", folder.path(), kStateFolder);
  const Descriptor descriptor = folder.open_state_folder();
  if (!descriptor || faccessat(descriptor.number(), ".", W_OK, AT_EACCESS) != 0) {
    if (errno == EACCES || errno == EROFS || errno == EPERM) return {};
    if (errno == ENOTDIR || errno == ELOOP) throw NotesError(state + " must be a folder, and no link to one");
    fail_with_errno("cannot make " + state);
  }
  for (const char* name : kFiles) {
    // A folder from someone else could have the index written over any file.
    struct stat status{};
    if (fstatat(descriptor.number(), name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISREG(status.st_mode))
      throw NotesError(fmt::format("{}/{} is not a regular file: delete it", state, name));
  }
  return state + '/' + kFiles[0];
}

}  // namespace

Statement& Queries::prepared(std::string_view sql) {
  const auto known = statements_.find(sql);
  return (known != statements_.end() ? known : statements_.emplace(sql, connection_.prepare(sql)).first)
      ->second;
}

Store::Store(const Database& database, std::string path)
    : Queries(database), path_(std::move(path)), identity_(identity_of(path_)) {}

Store Store::open(const Folder& folder, const std::string& memory_limit) {
  const std::string path = index_path(folder);
  Store store(path.empty() ? Database::temporary() : Database(path), path);
  for (const Switch unused : {Switch::Files, Switch::Triggers, Switch::Views})
    store.connection().set(unused, false);
  // Another process may be reading a whole folder for the first time. What a power loss drops is read again.
  store.connection().execute("PRAGMA busy_timeout = 3600000; PRAGMA synchronous = NORMAL");
  if (!memory_limit.empty()) {
    if (memory_limit.find('\'') != std::string::npos)
      throw NotesError("a memory limit is written as in 512MB");
    store.connection().execute("PRAGMA memory_limit = '" + memory_limit + "'");
  }
  store.create_tables_if_new();
  return store;
}

void Store::remove(const Folder& folder) {
  const Descriptor state = folder.open_folder(kStateFolder);
  for (const char* name : kFiles) {
    if (state && unlinkat(state.number(), name, 0) != 0 && errno != ENOENT)
      fail_with_errno(fmt::format("cannot delete {}/{}/{}", folder.path(), kStateFolder, name));
  }
}

void Store::create_tables_if_new() {
  const auto version = [&] { return integer("SELECT user_version FROM pragma_user_version"); };
  if (version() == kIndexVersion) return;
  Transaction transaction(connection(), Transaction::Mode::Immediate);
  if (version() == kIndexVersion) return;
  if (integer("SELECT count(*) FROM sqlite_schema") != 0)
    throw Error(ErrorCode::NewerFormat, "it is from another version of Skerry");
  connection().execute(fmt::format("{} PRAGMA user_version = {}", kTables, kIndexVersion));
  transaction.commit();
}

bool Store::is_in_place() const { return identity_of(path_) == identity_; }

std::string Store::setting(std::string_view name) {
  return value("SELECT value FROM settings WHERE name = ?", name).view().to_string();
}

void Store::set(std::string_view name, const std::string& value) {
  run("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value);
}

void Store::reset_text(const std::string& language) {
  connection().execute(fmt::format(R"(
    DROP INDEX IF EXISTS passages_words;
    DELETE FROM passages;
    CREATE INDEX passages_words ON passages USING fts (head, body) WITH ({}, content=false);
    UPDATE notes SET stamp = 0, digest = 0)",
                                   text_options(language)));
  set("language", language);
}

void Store::reset_vectors(size_t dimensions) {
  connection().execute(fmt::format(R"(
    DROP TABLE vectors;
    CREATE TABLE vectors(id INTEGER PRIMARY KEY, digest INTEGER, vector VECTOR_INT8({}));
    DELETE FROM spare_vectors;
    UPDATE notes SET lacks_vectors = {})",
                                   std::max<size_t>(dimensions, 1), dimensions != 0));
}

void Store::index_vectors_if_many() {
  if (integer("SELECT count(*) FROM vectors") < kFewestIndexedVectors) return;
  connection().execute(
      "CREATE INDEX IF NOT EXISTS vectors_near ON vectors USING hnsw (vector) "
      "WITH (metric='cosine', m=12, quantization='binary')");
}

Queries scratch_texts(const std::string& language) {
  Queries scratch(Database(":memory:"));
  scratch.connection().execute(fmt::format(R"(
    CREATE TABLE texts(head TEXT, body TEXT);
    CREATE INDEX texts_words ON texts USING fts (head, body) WITH ({});
    BEGIN; INSERT INTO texts VALUES ('stemmed', ''); ROLLBACK)",
                                           text_options(language)));
  return scratch;
}

}  // namespace skerry::notes
