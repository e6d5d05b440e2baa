#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "skerry/shard/router.h"

namespace skerry::shard {

struct Progress {
  std::string_view activity;
  size_t done = 0;
  /// 0 while it is unknown.
  size_t total = 0;
};

struct Report {
  size_t keys_seen = 0;
  size_t keys_moved = 0;
  size_t keys_adopted = 0;
  /// What was done besides, in words.
  std::vector<std::string> actions;
  /// What is still wrong: the first hundred of `problem_count`.
  std::vector<std::string> problems;
  size_t problem_count = 0;
};

struct ShardStatus {
  std::string name;
  std::string region;
  double weight = 1;
  bool is_draining = false;
  /// The engine and its version.
  std::string server;
  size_t open_moves = 0;
  size_t tombstones = 0;
  /// Empty if the shard is well.
  std::string problem;
};

struct Status {
  Placement placement = Placement::Hash;
  int64_t generation = 0;
  /// Some keys may still lie where an earlier generation put them, or on a shard that is draining.
  bool needs_rebalance = false;
  std::vector<ShardStatus> shards;
  /// Of the directory and the configuration.
  std::vector<std::string> problems;
};

/// Changes the cluster while routers use it. All but status() wait for the cluster's one lease, and all but
/// that and verify() first finish what an earlier holder left.
class Admin {
 public:
  explicit Admin(const Router& router, std::function<void(const Progress&)> on_progress = {})
      : cluster_(router.cluster_), on_progress_(std::move(on_progress)) {}

  /// Brings the topology to what the configuration says: sets up new shards, and adopts their rows.
  Report init();
  /// Runs statements on every shard: schema changes, writes to shared tables, and UPDATE or DELETE of any.
  /// Gives the number of rows changed. Only a single statement may have parameters.
  int64_t execute_all(const Sql& script);
  /// The key stays there through rebalancing, unless that shard is drained.
  Report move(const Key& key, const std::string& shard);
  /// Does init(), moves keys to where the topology wants them, and prunes old generations.
  Report rebalance();
  /// Takes a drained and empty shard out of the topology.
  Report remove(const std::string& shard);
  Report recover();
  /// Compares directory, journal and rows, and repairs nothing.
  Report verify();
  Report rebuild_directory();
  Status status();

 private:
  std::shared_ptr<Cluster> cluster_;
  std::function<void(const Progress&)> on_progress_;
};

}  // namespace skerry::shard
