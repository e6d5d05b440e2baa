// A holder of the lease puts a token on each shard that is higher than any before, and only then reads its
// journal. Each of its transactions ends by checking that token under the row's lock, so whatever an earlier
// holder had in flight has either committed by then or never will.

#pragma once

#include <functional>

#include "admin/lease.h"
#include "parallel.h"
#include "skerry/shard/admin.h"

namespace skerry::shard {

using OnProgress = std::function<void(const Progress&)>;

/// One spell of holding the lease.
class Maintenance {
 public:
  Maintenance(Cluster& of, OnProgress on_progress, Clock::duration patience);
  Maintenance(const Maintenance&) = delete;
  Maintenance& operator=(const Maintenance&) = delete;
  ~Maintenance();

  /// False before the first init.
  bool has_topology() const { return view_ != nullptr; }
  View& view() const { return *view_; }
  const Topology& topology() const { return view_->topology; }
  size_t size() const { return has_topology() ? view_->shards.size() : 0; }
  const std::string& name(size_t shard) const { return view_->shards[shard]->name(); }
  size_t place_of(const std::string& shard) const;

  /// Puts a new token on each shard that can be reached, which also ends what this holder has in flight.
  void fence();
  /// Throws why the shard cannot be used, if it cannot.
  Shard& shard(size_t place) const;
  bool can_use(size_t place) const { return !failures_[place]; }
  void exclude(size_t place, const ShardError& reason) { failures_[place] = reason; }
  void require_all() const { throw_any(failures_); }
  /// Read once.
  const Schema& schema(size_t place);
  void require_same_schema(size_t place, size_t other);
  void forget_schemas();
  /// Those of the first shard that can be used.
  const std::vector<Table>& sharded_tables();

  /// Runs the steps and commits, if this is still the holder. A transaction may be open already.
  std::vector<Result> commit(Connection& connection, Steps steps, int64_t ledger_change = 0);
  std::vector<Result> commit(size_t shard, const Steps& steps);
  /// Unique on each shard.
  int64_t next_move_id() { return (token_ << 24) + ++moves_; }

  /// Stops the shards from granting read leases.
  void announce_moves();
  /// Does that, and waits for those that were granted to end.
  void await_readers();
  /// Gives it the next generation, or one further ahead, and makes it the topology everywhere.
  void change_topology(Topology next, int64_t generations = 1);

  void step_done(std::string_view step) const;
  void show(const Progress& progress) const;
  void add_problem(const std::string& problem);

  Cluster& cluster;
  Lease lease;
  Report report;

 private:
  bool try_fence();

  OnProgress on_progress_;
  std::shared_ptr<View> view_;
  Failures failures_;
  std::map<std::string, Schema> schemas_;
  std::vector<Table> tables_;
  int64_t token_ = 0;
  int64_t moves_ = 0;
  std::optional<Clock::time_point> announced_;
  bool is_changing_topology_ = false;
};

}  // namespace skerry::shard
