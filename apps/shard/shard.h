#pragma once

#include <optional>
#include <span>
#include <string>

#include "drivers/connection.h"
#include "pool.h"
#include "sql/schema.h"
#include "sql/system_tables.h"
#include "topology.h"

namespace skerry::shard {

using Session = Pool<Connection>::Loan;

/// The one row of skerry_state.
struct ShardState {
  std::string name;
  /// Nothing until it has joined a cluster.
  std::optional<Topology> topology;
  /// The highest token of a lease that it has seen.
  int64_t lease = 0;
};

/// One database and its pools. Thread-safe.
class Shard {
 public:
  /// `own` is null for a shard that the topology has and the configuration lacks.
  Shard(std::string name, const ShardConfig* own, const Config& config);

  const std::string& name() const { return name_; }
  Dialect dialect() const { return dialect_of(config_.shards[0].endpoint.engine); }
  Session borrow(Role role);
  /// Outside the pools. Makes a missing file.
  std::unique_ptr<Connection> create();

  Result read(const Step& step) { return borrow(Role::Reader)->run(step); }
  ShardState state();
  std::vector<KeyRecord> records(std::span<const Key> keys);
  Schema schema() { return Schema::read(*borrow(Role::Reader), config_); }
  /// Waits for the writes of earlier generations, and shuts out further ones.
  void raise_fence(const Topology& topology);

  /// Gives the columns that record_in() reads, and can take a WHERE.
  static constexpr char kSelectRecords[] = "SELECT shard_key, epoch, moved_to, is_pinned FROM skerry_keys";
  static KeyRecord record_in(std::span<const Value> row);
  static Sql select_records(std::span<const Key> keys);

 private:
  Pool<Connection> pool_for(Role role);
  std::unique_ptr<Connection> connect(Role role, bool creates) const;

  std::string name_;
  const ShardConfig* own_;
  const Config& config_;
  Pool<Connection> pools_[4] = {pool_for(Role::Reader), pool_for(Role::Writer), pool_for(Role::Mover),
                                pool_for(Role::Migrator)};
};

}  // namespace skerry::shard
