#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "skerry/shard/config.h"
#include "skerry/shard/error.h"
#include "skerry/shard/sql.h"
#include "trace.h"

namespace skerry::shard {

using RowSink = std::function<void(std::span<const Value>)>;

/// One statement of a round trip: the router's own, or one of the user's that it points to.
struct Step {
  Step(Sql sql) : own(std::move(sql)) {}
  explicit Step(const Sql* sql) : users(sql) {}

  const Sql& sql() const { return users != nullptr ? *users : own; }
  /// A broken constraint then is reported as this fault.
  Step refusing_with(Fault fault) && {
    refusal = fault;
    return std::move(*this);
  }
  /// The rows then go to `rows` as they arrive, and not into the result.
  Step into(const RowSink& rows) && {
    sink = &rows;
    return std::move(*this);
  }
  /// It is then not kept prepared.
  Step once() && {
    is_reused = false;
    return std::move(*this);
  }

  Sql own;
  const Sql* users = nullptr;
  Fault refusal = Fault::Constraint;
  const RowSink* sink = nullptr;
  bool is_reused = true;
};
using Steps = std::vector<Step>;

/// Write sees each commit as it happens, so that what is read after a lock is current.
enum class Begin : uint8_t { None, Write, Snapshot };
enum class End : uint8_t { None, Commit };

/// A reader cannot write. A mover's session is set up to copy values exactly. A migrator is a writer for
/// changes on all shards. The last two have ten times the time.
enum class Role : uint8_t { Reader, Writer, Mover, Migrator };

struct ConnectionOptions {
  std::string shard;
  Endpoint endpoint;
  Role role;
  Config::Duration timeout;
  /// Whether a missing file is made.
  bool creates = false;
};

class Connection {
 public:
  explicit Connection(ConnectionOptions options) : options_(std::move(options)) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  /// One round trip, which stops at the first error. Any error rolls back the open transaction.
  std::vector<Result> run(std::span<const Step> steps, Begin begin = Begin::None, End end = End::None);
  Result run(const Step& step) { return std::move(run(std::span(&step, 1))[0]); }
  void roll_back() noexcept;
  bool is_in_transaction() const { return is_in_transaction_; }
  /// Its session is in a state that the next user must not get.
  void discard() { is_broken_ = true; }

  bool can_be_kept();
  bool is_alive();
  virtual std::string server_version() const = 0;

 protected:
  /// More than this many prepared statements are not kept.
  static constexpr size_t kMostPrepared = 256;

  /// Fills one result for each step.
  virtual void send(std::span<const Step* const> steps, std::span<Result> results) = 0;
  /// Null if the steps of one round trip are such a transaction anyway.
  virtual const char* begin_sql(Begin begin, End end) const = 0;
  /// -1 for a file.
  virtual int socket() const { return -1; }

  [[noreturn]] void refuse(const Step& step, Fault fault, const std::string& message) const;
  [[noreturn]] void lose(const std::string& message);
  /// To be called once a row's values have been appended to the result.
  static void end_row(const Step& step, Result& result);
  int connect_timeout_s() const;

  const ConnectionOptions options_;

 private:
  bool is_in_transaction_ = false;
  bool is_committing_ = false;
  bool is_broken_ = false;
  Clock::time_point returned_;
};

/// Throws Fault::Unavailable if it cannot, and Fault::Config if this build lacks the client library.
std::unique_ptr<Connection> open_connection(ConnectionOptions options);

std::unique_ptr<Connection> open_skerry(ConnectionOptions options);
std::unique_ptr<Connection> open_sqlite(ConnectionOptions options);
std::unique_ptr<Connection> open_postgresql(ConnectionOptions options);
std::unique_ptr<Connection> open_mysql(ConnectionOptions options);

}  // namespace skerry::shard
