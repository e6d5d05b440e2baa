#include "drivers/sqlite_connection.h"

#include <stdexcept>

#include "drivers/skerry.h"

namespace skerry::bench {

SqliteConnection::SqliteConnection(const std::string& path, const std::string& extension) {
  // Memory statistics take a global mutex at every allocation. This works only before the first open.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* database = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &database,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(database);
  check(code);
  if (extension.empty()) return;
  sqlite3_enable_load_extension(database, 1);
  char* error = nullptr;
  if (sqlite3_load_extension(database, extension.c_str(), nullptr, &error) == SQLITE_OK) return;
  const std::string message = error != nullptr ? error : "cannot load " + extension;
  sqlite3_free(error);
  throw std::runtime_error(message);
}

void SqliteConnection::check(int code) const {
  if (code != SQLITE_OK) throw std::runtime_error(sqlite3_errmsg(database_.get()));
}

void SqliteConnection::execute(const std::string& sql) const {
  check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

SqliteHandle SqliteConnection::prepare(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v3(database_.get(), sql.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
  return SqliteHandle(statement);
}

std::string SqliteConnection::plan_of(const std::string& sql) const {
  const SqliteHandle statement = prepare("EXPLAIN QUERY PLAN " + sql);
  std::string plan;
  while (sqlite3_step(statement.get()) == SQLITE_ROW)
    plan.append(column_text(statement.get(), kPlanColumn)).append("\n");
  return plan;
}

uint64_t SqliteConnection::used_bytes() const {
  const SqliteHandle statement = prepare(
      "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
      "pragma_page_size");
  sqlite3_step(statement.get());
  return static_cast<uint64_t>(sqlite3_column_int64(statement.get(), 0));
}

}  // namespace skerry::bench
