#include <fmt/format.h>
#include <sqlite3.h>

#include <thread>
#include <unordered_map>

#include "drivers/connection.h"
#include "sql/tokens.h"

namespace skerry::shard {
namespace {

class SqliteConnection final : public Connection {
 public:
  explicit SqliteConnection(ConnectionOptions options) : Connection(std::move(options)) {
    sqlite3* file = nullptr;
    const int code = sqlite3_open_v2(
        options_.endpoint.path.c_str(), &file,
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (options_.creates ? SQLITE_OPEN_CREATE : 0), nullptr);
    file_.reset(file);
    if (code != SQLITE_OK) lose(fmt::format("{}: {}", sqlite3_errstr(code), options_.endpoint.path));
    sqlite3_busy_handler(file, on_busy, this);
    const std::string setup = fmt::format("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; {}",
                                          options_.creates ? "PRAGMA journal_mode = WAL" : "");
    if (sqlite3_exec(file, setup.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) lose(sqlite3_errmsg(file));
  }

  std::string server_version() const override { return fmt::format("SQLite {}", sqlite3_libversion()); }

 private:
  struct Close {
    void operator()(sqlite3* file) const { sqlite3_close_v2(file); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };
  struct Reset {
    void operator()(sqlite3_stmt* statement) const {
      sqlite3_reset(statement);
      sqlite3_clear_bindings(statement);
    }
  };
  using Prepared = std::unique_ptr<sqlite3_stmt, Close>;

  /// SQLite's own handler sleeps for up to 100 ms, in which busier writers would starve a move.
  static int on_busy(void* self, int attempts) {
    auto& connection = *static_cast<SqliteConnection*>(self);
    if (attempts == 0) connection.busy_since_ = Clock::now();
    std::this_thread::sleep_for(std::chrono::microseconds(attempts < 1000 ? 50 : 1000));
    return Clock::now() - connection.busy_since_ < connection.options_.timeout ? 1 : 0;
  }

  const char* begin_sql(Begin begin, End /*end*/) const override {
    return begin == Begin::Write ? "BEGIN IMMEDIATE" : "BEGIN";
  }

  void send(std::span<const Step* const> steps, std::span<Result> results) override {
    for (size_t i = 0; i < steps.size(); ++i) run_one(*steps[i], results[i]);
  }

  void check(const Step& step, int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
    const std::string message = sqlite3_errmsg(file_.get());
    if (code == SQLITE_IOERR || code == SQLITE_NOTADB) lose(message);
    refuse(step,
           code == SQLITE_CONSTRAINT ? Fault::Constraint
           : code == SQLITE_BUSY     ? Fault::Busy
                                     : Fault::Sql,
           message);
  }

  Prepared prepare(const Step& step) {
    const std::string& sql = step.sql().text;
    if (sql.find('\0') != std::string::npos) refuse(step, Fault::Sql, "the SQL holds a NUL byte");
    sqlite3_stmt* statement = nullptr;
    const char* rest = nullptr;
    check(step, sqlite3_prepare_v2(file_.get(), sql.c_str(), -1, &statement, &rest));
    Prepared owned(statement);
    if (statement == nullptr || !split_statements(tokenize(rest, Dialect::Sqlite)).empty())
      refuse(step, Fault::Sql, "expected exactly one statement");
    return owned;
  }

  sqlite3_stmt* prepared(const Step& step) {
    const std::string& sql = step.sql().text;
    if (const auto found = statements_.find(sql); found != statements_.end()) return found->second.get();
    if (statements_.size() == kMostPrepared) statements_.clear();
    return statements_.emplace(sql, prepare(step)).first->second.get();
  }

  static int bind(sqlite3_stmt* statement, int index, ValueView value) {
    switch (value.type()) {
      case Type::Integer:
        return sqlite3_bind_int64(statement, index, value.integer());
      case Type::Real:
        return sqlite3_bind_double(statement, index, value.real());
      case Type::Text:
        return sqlite3_bind_text64(statement, index, value.bytes().data(), value.bytes().size(), nullptr,
                                   SQLITE_UTF8);
      case Type::Blob:
        return sqlite3_bind_blob64(statement, index, value.bytes().data(), value.bytes().size(), nullptr);
      default:
        return sqlite3_bind_null(statement, index);
    }
  }

  static ValueView column(sqlite3_stmt* statement, int index) {
    const int type = sqlite3_column_type(statement, index);
    if (type == SQLITE_NULL) return {};
    if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, index);
    if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, index);
    const void* bytes =
        type == SQLITE_TEXT ? sqlite3_column_text(statement, index) : sqlite3_column_blob(statement, index);
    return {type == SQLITE_TEXT ? Type::Text : Type::Blob,
            {static_cast<const char*>(bytes), static_cast<size_t>(sqlite3_column_bytes(statement, index))}};
  }

  void run_one(const Step& step, Result& result) {
    const Prepared passing = step.is_reused ? nullptr : prepare(step);
    sqlite3_stmt* statement = step.is_reused ? prepared(step) : passing.get();
    const std::unique_ptr<sqlite3_stmt, Reset> running(statement);
    if (options_.role == Role::Reader && sqlite3_stmt_readonly(statement) == 0)
      refuse(step, Fault::ReadOnly, "a read cannot write");
    if (sqlite3_bind_parameter_count(statement) != std::ssize(step.sql().parameters))
      refuse(step, Fault::Sql, "the numbers of placeholders and values differ");
    int index = 0;
    for (const Value& value : step.sql().parameters) check(step, bind(statement, ++index, value));
    const int64_t changes_before = sqlite3_total_changes64(file_.get());
    int code = sqlite3_step(statement);
    const int columns = sqlite3_column_count(statement);
    for (; code == SQLITE_ROW; code = sqlite3_step(statement)) {
      for (int i = 0; i < columns; ++i) result.values.emplace_back(column(statement, i));
      end_row(step, result);
    }
    check(step, code);
    for (int i = 0; i < columns; ++i) result.columns.push_back({sqlite3_column_name(statement, i)});
    if (sqlite3_total_changes64(file_.get()) != changes_before)
      result.changes = sqlite3_changes64(file_.get());
  }

  std::unique_ptr<sqlite3, Close> file_;
  std::unordered_map<std::string, Prepared> statements_;
  Clock::time_point busy_since_;
};

}  // namespace

std::unique_ptr<Connection> open_sqlite(ConnectionOptions options) {
  return std::make_unique<SqliteConnection>(std::move(options));
}

}  // namespace skerry::shard
