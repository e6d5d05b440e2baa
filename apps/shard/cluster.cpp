#include "cluster.h"

#include <fmt/format.h>

#include <algorithm>

#include "config_rules.h"
#include "parallel.h"

namespace skerry::shard {
namespace {

Config checked(Config config) {
  check(config);
  return config;
}

}  // namespace

Route View::route_of(const Claim& claim) const {
  const std::optional<size_t> shard = topology.find(claim.shard);
  if (!shard) fail(Fault::Stale, "a key is on shard " + claim.shard + ", which the topology lacks");
  return {*shard, claim.epoch};
}

std::shared_ptr<const Schema> View::schema(bool refreshes) {
  const std::lock_guard lock(mutex);
  for (size_t shard = 0; known_schema == nullptr || refreshes; ++shard) {
    try {
      known_schema = std::make_shared<Schema>(shards[shard]->schema());
      break;
    } catch (const ShardError&) {
      if (shard + 1 == shards.size()) throw;
    }
  }
  return known_schema;
}

Cluster::Cluster(Config settings, Observer on_timing, Controls faults)
    : config(checked(std::move(settings))),
      dialect(dialect_of(config.shards[0].endpoint.engine)),
      observer(std::move(on_timing)),
      controls(std::move(faults)) {}

Shard& Cluster::shard(const std::string& name) {
  const auto own = std::ranges::find(config.shards, name, &ShardConfig::name);
  const std::lock_guard lock(mutex_);
  return shards_.try_emplace(name, name, own != config.shards.end() ? &*own : nullptr, config).first->second;
}

std::shared_ptr<View> Cluster::view() {
  const auto is_ready = [](const std::shared_ptr<View>& view) {
    return view != nullptr && (view->topology.generation > 1 ||
                               std::ranges::none_of(view->topology.members, &Member::is_adopting));
  };
  {
    const std::lock_guard lock(mutex_);
    if (is_ready(view_)) return view_;
  }
  std::shared_ptr<View> loaded = reload(false);
  if (!is_ready(loaded)) fail(Fault::NotSetUp, "the cluster is not set up; run init");
  return loaded;
}

std::shared_ptr<View> Cluster::reload(bool asks_shards) {
  std::vector<std::optional<Topology>> found(config.shards.size() + 1);
  std::optional<ShardError> unreachable;
  try {
    const Directory::State state = directory.state();
    found.back() = state.topology;
    asks_shards = asks_shards || !state.is_whole;
  } catch (const ShardError& error) {
    if (error.fault() != Fault::Unavailable) throw;
    unreachable = error;
    asks_shards = true;
  }
  if (asks_shards)
    try_in_parallel(config.shards.size(),
                    [&](size_t i) { found[i] = shard(config.shards[i].name).state().topology; });
  const Topology* latest = nullptr;
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i]) continue;
    if (latest != nullptr && latest->cluster != found[i]->cluster) {
      fail(Fault::Config, (i < config.shards.size() ? "shard " + config.shards[i].name : "the directory") +
                              " belongs to another cluster than the shards listed before it");
    }
    if (latest == nullptr || found[i]->generation > latest->generation) latest = &*found[i];
  }
  if (latest == nullptr && unreachable) throw ShardError(*unreachable);
  return latest != nullptr ? adopt(*latest) : nullptr;
}

std::shared_ptr<View> Cluster::adopt(const Topology& topology) {
  if (topology.placement != config.placement) {
    fail(Fault::Config, fmt::format("the cluster's placement is {}, and cannot be changed to {}",
                                    name_of(topology.placement), name_of(config.placement)));
  }
  const std::lock_guard lock(mutex_);
  if (view_ != nullptr && view_->topology.cluster == topology.cluster &&
      view_->topology.generation >= topology.generation)
    return view_;
  view_ = std::make_shared<View>(topology, config.cached_routes);
  for (const Member& member : topology.members) {
    view_->shards.push_back(&shard(member.name));
    view_->fences.push_back(topology.fence_of(member.name));
  }
  return view_;
}

void Cluster::check_identity(const View& view, size_t shard, const ShardState& state) {
  const std::string& name = view.shards[shard]->name();
  if (state.topology && state.topology->cluster != view.topology.cluster)
    fail_at(name, Fault::Config, "its database belongs to another cluster");
  if (state.name != name) fail_at(name, Fault::Config, "its database is that of shard " + state.name);
}

bool Cluster::align(const View& view, size_t shard) {
  const ShardState state = view.shards[shard]->state();
  check_identity(view, shard, state);
  const Topology& own = view.topology;
  const int64_t generation = state.topology ? state.topology->generation : 0;
  if (generation > own.generation) adopt(*state.topology);
  if (generation >= own.generation) return generation != own.generation;
  // A new shard comes last, or a query through an older router could miss its rows.
  if (own.members[shard].since == own.generation) {
    for (size_t other = 0; other < view.shards.size(); ++other) {
      if (own.members[other].since != own.generation) align(view, other);
    }
  }
  view.shards[shard]->raise_fence(own);
  return true;
}

}  // namespace skerry::shard
