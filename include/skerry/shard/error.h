#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace skerry::shard {

enum class Fault : uint8_t {
  Config,         ///< The configuration is wrong, or disagrees with the cluster.
  NotSetUp,       ///< `init` has not run, or a shard lacks the router's tables.
  Misuse,         ///< A bad key, or SQL that this call does not take.
  Sql,            ///< The shard refused the statement.
  Constraint,     ///< The same, for a unique, foreign key or other constraint.
  ReadOnly,       ///< A read tried to write.
  Collision,      ///< An alias or a generated id is taken.
  Unavailable,    ///< A shard or the directory cannot be reached. Nothing was written.
  Uncertain,      ///< The connection broke during a commit, which may or may not have happened.
  Busy,           ///< The time ran out waiting for a lock, a statement, a connection or the lease.
  Contention,     ///< A deadlock or the like ended the transaction. It can be run again.
  Stale,          ///< The key or the topology kept changing until the time ran out.
  LeaseLost,      ///< Another process has taken over the maintenance.
  DirectoryLost,  ///< The directory must be rebuilt first.
  Inconsistent,   ///< The rows or schemas are not as a move or an adoption needs them.
  Partial,        ///< A change was committed on some shards and not on others.
  TooBig,
};

class ShardError : public std::runtime_error {
 public:
  ShardError(Fault fault, const std::string& message, std::vector<std::string> shards = {})
      : std::runtime_error(message),
        fault_(fault),
        shards_(std::make_shared<std::vector<std::string>>(std::move(shards))) {}

  Fault fault() const noexcept { return fault_; }
  /// Those at fault, which the message names too.
  const std::vector<std::string>& shards() const noexcept { return *shards_; }

 private:
  Fault fault_;
  /// Shared, so that copying the exception cannot throw.
  std::shared_ptr<const std::vector<std::string>> shards_;
};

}  // namespace skerry::shard
