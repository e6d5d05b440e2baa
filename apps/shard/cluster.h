#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "controls.h"
#include "directory/directory.h"
#include "routing/read_lease.h"
#include "routing/route_cache.h"
#include "shard.h"

namespace skerry::shard {

/// One generation, and all that a router has learnt in it. Thread-safe.
struct View {
  View(Topology of, size_t cached_routes)
      : topology(std::move(of)), routes(cached_routes), read_leases(topology.members.size()) {}

  bool is_hashed() const { return topology.placement == Placement::Hash; }
  /// Whether a key that nothing records may have to leave its base home.
  bool is_displaced(const Key& key, Route route) const {
    return has_old_generation && route.epoch == 0 && route.shard != topology.home(key);
  }
  Route route_of(const Claim& claim) const;
  /// From any shard, and kept.
  std::shared_ptr<const Schema> schema(bool refreshes = false);

  const Topology topology;
  const bool has_old_generation = topology.has_old_generation();
  /// These follow the members.
  std::vector<Shard*> shards;
  std::vector<int64_t> fences;
  RouteCache routes;
  std::vector<ReadLease> read_leases;

  std::mutex mutex;
  std::shared_ptr<const Schema> known_schema;
  std::vector<std::string> known_aggregates;
};

/// Ids that this router may hand out.
struct IdBlock {
  int64_t next = 0;
  int64_t end = 0;
  int64_t size = 0;
  int64_t generation = 0;
};

/// What a Router and its Admin share.
class Cluster {
 public:
  explicit Cluster(Config settings, Observer on_timing = {}, Controls faults = {});

  std::shared_ptr<View> view();
  /// Asks the directory, and the shards too if it is not whole or `asks_shards`. Null if none has a topology.
  std::shared_ptr<View> reload(bool asks_shards);
  /// Gives the view of this topology or of a later one.
  std::shared_ptr<View> adopt(const Topology& topology);
  /// Makes router and shard agree on the generation, by moving whichever is behind. False if they did
  /// already.
  bool align(const View& view, size_t shard);
  /// Throws unless the state is that of this member of this cluster.
  static void check_identity(const View& view, size_t shard, const ShardState& state);

  Shard& shard(const std::string& name);

  const Config config;
  const Dialect dialect;
  const Observer observer;
  const Controls controls;
  Directory directory{config};
  /// Databases in memory, for merging.
  Pool<Connection> scratch{
      SIZE_MAX, config.timeout, [this] {
        return open_skerry({"in memory", {.path = ":memory:"}, Role::Writer, config.timeout, true});
      }};

  /// For round robin where the key is not known yet.
  std::atomic<int64_t> turn = 0;
  std::mutex ids_mutex;
  std::map<std::string, IdBlock> ids;

 private:
  std::recursive_mutex mutex_;
  std::map<std::string, Shard> shards_;
  std::shared_ptr<View> view_;
};

}  // namespace skerry::shard
