#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "skerry/shard/config.h"
#include "skerry/shard/error.h"
#include "skerry/shard/sql.h"

namespace skerry::shard {

class Cluster;

/// Where the time of one call went. It holds no SQL, key or value.
struct Timing {
  /// The name of the method.
  std::string_view operation;
  std::chrono::nanoseconds directory{};
  /// Choosing shards, and whatever else the router computes.
  std::chrono::nanoseconds placement{};
  /// Checking the SQL and getting a connection.
  std::chrono::nanoseconds prepare{};
  std::chrono::nanoseconds execute{};
  int directory_calls = 0;
  /// To shards, apart from connecting.
  int round_trips = 0;
  int redirects = 0;
  bool has_failed = false;
};

/// Runs on the calling thread as each call ends. Whatever it throws is dropped.
using Observer = std::function<void(const Timing&)>;

struct ReadOptions {
  /// If the key has no rows where it belongs, looks for them on every shard.
  bool asks_every_shard = false;
};

struct WriteOptions {
  /// For a new key under the `region` placement.
  std::string region{};
};

struct Write {
  Key key;
  Sql sql;
};

/// Some shards refused their part of a batch. The other parts are committed.
class BatchError : public ShardError {
 public:
  BatchError(const ShardError& cause, std::vector<bool> committed)
      : ShardError(cause), committed_(std::move(committed)) {}
  /// By position in the batch. False also where the outcome is Fault::Uncertain.
  const std::vector<bool>& committed() const noexcept { return committed_; }

 private:
  std::vector<bool> committed_;
};

/// Another way to find a key, such as {"email", "ann@example.org"}. Each leads to at most one key.
struct Alias {
  /// Letters, digits, `_` and `-`.
  std::string name;
  Key value;
};

/// The statements of one transaction on a key's shard. After one fails, so do the rest.
class KeyTransaction {
 public:
  virtual Result run(const Sql& sql) = 0;
  /// Throws Fault::Collision if another key has it.
  virtual void add_alias(const Alias& alias) = 0;
  virtual void remove_alias(const Alias& alias) = 0;

 protected:
  ~KeyTransaction() = default;
};

/// Sends statements to shards. Thread-safe. It connects on first need, and must not be used across a fork.
class Router {
 public:
  explicit Router(Config config, Observer observer = {});
  explicit Router(std::shared_ptr<Cluster> cluster) : cluster_(std::move(cluster)) {}

  /// Writes nothing anywhere. A key that was never written has no rows.
  Result read(const Key& key, const Sql& sql, const ReadOptions& options = {});
  /// One transaction and one round trip. The statement must touch only this key's rows.
  Result write(const Key& key, const Sql& sql, const WriteOptions& options = {});
  /// One transaction and one round trip for each shard, in parallel. A key's statements keep their order.
  std::vector<Result> batch(std::span<const Write> writes, const WriteOptions& options = {});
  /// Calls `work` once, and commits unless it throws. The key cannot move meanwhile.
  void transact(const Key& key, const std::function<void(KeyTransaction&)>& work,
                const WriteOptions& options = {});

  /// A SELECT over all shards, answered as one database would, or refused.
  Result query_all(const Sql& sql);
  /// Any query, with each shard's own answer.
  std::vector<Result> query_each(const Sql& sql);

  /// An id for a table's integer primary key that no shard has and nobody was given before.
  int64_t next_id(const std::string& table);
  /// Runs an INSERT that returns an id, which becomes a new key. Not for the `hash` placement.
  Key insert_new_key(const Sql& insert, const WriteOptions& options = {});
  /// Runs an INSERT that returns an id, which becomes the alias {name, id} of `key`.
  int64_t insert_with_id(const Key& key, const std::string& name, const Sql& insert,
                         const WriteOptions& options = {});

  void add_alias(const Key& key, const Alias& alias, const WriteOptions& options = {});
  void remove_alias(const Alias& alias);
  std::optional<Key> find(const Alias& alias);

  /// The names of the shards that own the keys, as they confirm it. Empty for a key with no place yet.
  std::vector<std::string> locate(std::span<const Key> keys);
  std::string locate(const Key& key) { return locate(std::span(&key, 1))[0]; }
  void forget_routes();

 private:
  friend class Admin;
  std::shared_ptr<Cluster> cluster_;
};

}  // namespace skerry::shard
