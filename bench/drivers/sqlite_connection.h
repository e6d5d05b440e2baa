#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace skerry::bench {

struct SqliteRelease {
  void operator()(sqlite3* database) const { sqlite3_close(database); }
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};
using SqliteHandle = std::unique_ptr<sqlite3_stmt, SqliteRelease>;

/// For the drivers that step SQLite's statements themselves. It outlives them. Failures throw.
class SqliteConnection {
 public:
  /// `extension` is a library to load, or empty.
  explicit SqliteConnection(const std::string& path, const std::string& extension = "");

  void check(int code) const;
  void execute(const std::string& sql) const;
  SqliteHandle prepare(const std::string& sql) const;
  /// A line for each step.
  std::string plan_of(const std::string& sql) const;
  /// Of the main database, without its free pages.
  uint64_t used_bytes() const;

 private:
  std::unique_ptr<sqlite3, SqliteRelease> database_;
};

inline std::string_view column_text(sqlite3_stmt* statement, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement, column))};
}

}  // namespace skerry::bench
