// What a program can plug into a connection: functions, collations and hooks. All of them run on the thread
// that called the connection. One that throws fails the statement, and the exception reaches the caller.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "skerry/value.h"

namespace skerry {

class Database;

/// A connection's switches. Those with a pragma have its name.
enum class Switch : uint8_t {
  ForeignKeys,          ///< On by default.
  Triggers,             ///< On by default. Temporary triggers fire even when it is off.
  Views,                ///< On by default.
  DoubleQuotedStrings,  ///< Whether "text" that names no column is a string, as in SQLite.
  RecursiveTriggers,
  DeferForeignKeys,  ///< Until the transaction ends.
  IgnoreCheckConstraints,
  CaseSensitiveLike,
  LegacyAlterTable,
  QueryOnly,
  TrustedSchema,  ///< On by default. When off, a schema may call only innocuous functions of the program's.
  Files,          ///< Whether SQL may read and write files by their paths.
};

struct FunctionOptions {
  /// -1 for any number. Functions of one name may differ in this.
  int argument_count = -1;
  /// The result depends on the arguments alone. Only such a function may be used in an index or a generated
  /// column.
  bool is_deterministic = false;
  /// Keeps it out of views, triggers and table definitions, which whoever made the file has written.
  bool is_direct_only = false;
  /// Harmless whoever calls it: see Switch::TrustedSchema.
  bool is_innocuous = false;
};

/// The arguments' bytes are valid during the call.
using ScalarCallback = std::function<Value(std::span<const ValueView> arguments)>;

/// The state of an aggregate for one group. If the statement stops early, it is destroyed unfinished.
class Aggregator {
 public:
  virtual ~Aggregator() = default;
  virtual void add(std::span<const ValueView> arguments) = 0;
  /// The last call.
  virtual Value finish() = 0;
};

/// An aggregate that can also be used with OVER.
class WindowAggregator : public Aggregator {
 public:
  /// Takes out the oldest row.
  virtual void remove(std::span<const ValueView> arguments) = 0;
  virtual Value current() = 0;
};

/// Negative, zero or positive. It must be a consistent order, which never changes once an index rests on it.
using CollationCallback = std::function<int(std::string_view left, std::string_view right)>;

/// What a statement asks leave to do. The numbers, and the meaning of the two subjects, are those of SQLite's
/// authorizer.
enum class Action : uint8_t {
  CreateIndex = 1,
  CreateTable,
  CreateTempIndex,
  CreateTempTable,
  CreateTempTrigger,
  CreateTempView,
  CreateTrigger,
  CreateView,
  Delete,
  DropIndex,
  DropTable,
  DropTempIndex,
  DropTempTable,
  DropTempTrigger,
  DropTempView,
  DropTrigger,
  DropView,
  Insert,
  Pragma,
  Read,
  Select,
  Transaction,
  Update,
  Attach,
  Detach,
  AlterTable,
  Reindex,
  Analyze,
  Function = 31,
  Savepoint,
  Recursive,
};

/// Each text ends in a zero byte, or is null where it does not apply.
struct Request {
  Action action;
  const char* subject = nullptr;
  const char* second_subject = nullptr;
  const char* database = nullptr;
  /// The innermost trigger or view that asks.
  const char* origin = nullptr;
};

/// Ignore reads a column as NULL, leaves an updated column as it is, and skips most other actions.
enum class Verdict : uint8_t { Allow, Deny, Ignore };

struct RowChange {
  /// Insert, Update or Delete.
  Action action;
  const char* database;
  const char* table;
  int64_t rowid;
};

/// Any may be empty. Only `open_attached` and `on_missing_collation` may use the connection.
struct Hooks {
  /// Asked while a statement is prepared. Deny fails it with ErrorCode::Denied.
  std::function<Verdict(const Request&)> authorize{};
  /// Before a transaction that has written commits. False rolls it back instead.
  std::function<bool()> may_commit{};
  std::function<void()> on_rollback{};
  /// After each row that is written to a table with row ids, apart from those that REPLACE removes.
  std::function<void(const RowChange&)> on_change{};
  /// At the start of a statement, and then about once for each batch read or row written. False interrupts.
  std::function<bool()> may_continue{};
  /// As a trigger fires, with its name.
  std::function<void(const char*)> on_trigger{};
  /// The last chance to create a collation that a statement needs.
  std::function<void(const std::string&)> on_missing_collation{};
  /// Opens what ATTACH names, in place of taking it as a path.
  std::function<Database(const std::string&)> open_attached{};
  /// Whether embed() may download the model of this name. Without it, nothing is ever downloaded. Unlike the
  /// others, it may run on one of the statement's worker threads.
  std::function<bool(const std::string&)> may_download{};
};

}  // namespace skerry
