#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "skerry/statement.h"

namespace skerry {

class Session;
namespace txn {
class Engine;
}

std::string_view version();

/// True when `sql` ends with a complete statement, that is, in a semicolon outside any literal, comment or
/// trigger body.
bool is_complete_sql(std::string_view sql);

struct Options {
  bool read_only = false;
  /// Whether a missing file is created.
  bool create = true;
};

/// One line of work on a database, with its own transaction. Any thread may use it, but one at a time.
class Connection {
 public:
  explicit Connection(std::shared_ptr<Session> session) : session_(std::move(session)) {}
  Connection(Connection&&) noexcept = default;
  Connection& operator=(Connection&&) noexcept = default;
  ~Connection() = default;

  /// Prepares exactly one statement.
  Statement prepare(std::string_view sql);
  /// Prepares the first statement of a script and removes it from the front of `script`. Returns nothing
  /// when only blanks and comments remain. On failure, too, `script` moves past the statement.
  std::optional<Statement> prepare_next(std::string_view& script);

  /// Runs every statement of a script, discarding rows, and stops at the first failure.
  void execute(std::string_view script);
  /// Runs one statement with parameters.
  template <typename First, typename... Rest>
  void execute(std::string_view sql, const First& first, const Rest&... rest) {
    prepare(sql).run(first, rest...);
  }

  /// Runs `work()` in a concurrent transaction and commits, starting over whenever another transaction wins.
  /// `work` must therefore be safe to repeat. After several losses it takes the write lock first, and so gets
  /// through.
  template <typename Work>
  auto transact(Work work);

  /// Makes the statements that are running fail with ErrorCode::Interrupted. Unlike all else here, any thread
  /// may call it at any time, as may a signal handler.
  void interrupt() noexcept;

  /// Copies one snapshot to `path`, while others read and write. A database there is replaced in one
  /// transaction.
  void backup(const std::string& path);

  bool in_transaction() const;
  /// Rows changed by the latest INSERT, UPDATE or DELETE, and by all of them since connecting.
  int64_t changes() const;
  int64_t total_changes() const;
  int64_t last_insert_rowid() const;

 private:
  friend class Appender;
  friend class Transaction;
  std::shared_ptr<Session> session_;
};

/// An open database file, or a private in-memory database for the path ":memory:". Thread-safe.
/// The file closes once this object and all its connections and statements are gone.
class Database {
 public:
  explicit Database(const std::string& path, const Options& options = {});
  Connection connect() const;

 private:
  std::shared_ptr<txn::Engine> engine_;
  bool read_only_;
};

/// Begins a transaction, and rolls it back on destruction unless it was committed.
class Transaction {
 public:
  enum class Mode : uint8_t {
    Deferred,    ///< Takes the write lock at the first write.
    Immediate,   ///< Takes the write lock now.
    Concurrent,  ///< Takes it only to commit, which fails with ErrorCode::Conflict if what it read has
                 ///< changed.
  };

  explicit Transaction(Connection& connection, Mode mode = Mode::Deferred);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();
  void rollback();

 private:
  /// Null once the transaction has ended.
  std::shared_ptr<Session> session_;
};

template <typename Work>
auto Connection::transact(Work work) {
  constexpr int kConcurrentAttempts = 8;
  for (int attempt = 0;; ++attempt) {
    const bool is_last = attempt == kConcurrentAttempts;
    try {
      Transaction transaction(*this, is_last ? Transaction::Mode::Immediate : Transaction::Mode::Concurrent);
      if constexpr (std::is_void_v<decltype(work())>) {
        work();
        transaction.commit();
        return;
      } else {
        auto result = work();
        transaction.commit();
        return result;
      }
    } catch (const Error& error) {
      if (is_last || error.code() != ErrorCode::Conflict) throw;
    }
  }
}

/// Loads rows into a table, with every constraint checked. Inside a transaction the rows join it. Otherwise
/// the appender opens its own, which finish() commits and destruction without finish() rolls back.
class Appender {
 public:
  /// With no `columns`, a row has a value for each column of the table.
  Appender(Connection& connection, std::string_view table, const std::vector<std::string>& columns = {});
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  ~Appender();

  /// A row that is refused throws and leaves the earlier rows in place.
  void append_row(std::span<const ValueView> row);
  template <typename... Args>
  void append(const Args&... args) {
    const ValueView row[] = {ValueView(args)...};
    append_row(row);
  }
  void finish();

 private:
  std::shared_ptr<Session> session_;
  std::optional<Transaction> transaction_;
  std::optional<Statement> insert_;
};

}  // namespace skerry
