#include <algorithm>

#include "admin/journal.h"
#include "admin/operations.h"

namespace skerry::shard {

Status status_of(Cluster& cluster) {
  const std::shared_ptr<View> view = cluster.reload(true);
  if (view == nullptr)
    fail(Fault::NotSetUp, "the cluster is not set up, or no shard can be reached; run init");
  const Topology& topology = view->topology;
  Status status{topology.placement, topology.generation, view->has_old_generation, {}, {}};
  for (const Member& member : topology.members)
    status.shards.push_back({member.name, member.region, member.weight, member.is_draining, "", 0, 0, ""});
  std::atomic<bool> has_keys_to_drain = false;
  const Failures failures = try_in_parallel(status.shards.size(), [&](size_t place) {
    Shard& shard = *view->shards[place];
    ShardStatus& own = status.shards[place];
    own.server = shard.borrow(Role::Reader)->server_version();
    Cluster::check_identity(*view, place, shard.state());
    own.open_moves = std::ranges::count(open_entries(shard), shard.name(), &JournalEntry::source);
    own.tombstones =
        shard.read(Sql("SELECT count(*) FROM skerry_keys WHERE moved_to IS NOT NULL")).at(0).to_integer();
    if (own.is_draining &&
        !shard.read(Sql("SELECT 1 FROM skerry_keys WHERE moved_to IS NULL LIMIT 1")).empty())
      has_keys_to_drain = true;
  });
  status.needs_rebalance = status.needs_rebalance || has_keys_to_drain;
  for (size_t place = 0; place < failures.size(); ++place) {
    if (failures[place]) status.shards[place].problem = failures[place]->what();
  }
  for (const ShardConfig& wanted : cluster.config.shards) {
    const std::optional<size_t> place = topology.find(wanted.name);
    const Member* member = place ? &topology.members[*place] : nullptr;
    if (member == nullptr)
      status.problems.push_back("shard " + wanted.name +
                                " is in the configuration, but not in the cluster; run init");
    else if (member->weight != wanted.weight || member->region != wanted.region ||
             member->is_draining != wanted.is_draining)
      status.problems.push_back("shard " + wanted.name +
                                " has other settings in the configuration; run init");
  }
  try {
    if (!cluster.directory.state().is_current(topology))
      status.problems.emplace_back("the directory is empty, or may have lost entries; run recover");
  } catch (const ShardError& error) {
    status.problems.emplace_back(error.what());
  }
  return status;
}

}  // namespace skerry::shard
