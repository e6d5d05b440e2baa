#include "admin/recovery.h"

#include <fmt/format.h>

#include "admin/move.h"
#include "admin/operations.h"

namespace skerry::shard {
namespace {

/// Gives those that were undone.
std::vector<JournalEntry> settle_moves(Maintenance& maintenance) {
  std::vector<std::vector<JournalEntry>> entries(maintenance.size());
  const Failures failures = try_in_parallel(
      entries.size(), [&](size_t place) { entries[place] = open_entries(maintenance.shard(place)); });
  std::vector<std::pair<size_t, ShardError>> unusable;
  for (size_t place = 0; place < entries.size(); ++place) {
    if (failures[place]) maintenance.exclude(place, *failures[place]);
  }
  std::vector<JournalEntry> undone;
  for (size_t place = 0; place < entries.size(); ++place) {
    for (const JournalEntry& entry : entries[place]) {
      try {
        // Only the source knows whether it has cut over.
        maintenance.shard(maintenance.place_of(entry.source));
        if (entry.source != maintenance.name(place)) continue;
        const bool is_done = settle_move(maintenance, entry);
        maintenance.report.actions.push_back(fmt::format("{} {}, which stopped after {}",
                                                         is_done ? "Completed" : "Undid", entry.describe(),
                                                         name_of(entry.stage)));
        if (!is_done) undone.push_back(entry);
      } catch (const ShardError& error) {
        if (error.fault() == Fault::LeaseLost) throw;
        unusable.emplace_back(
            place,
            ShardError(error.fault(), entry.describe() + " is unfinished: " + error.what(), error.shards()));
      }
    }
  }
  for (const auto& [place, reason] : unusable) maintenance.exclude(place, reason);
  return undone;
}

/// A rebalance is simply run again, but nothing else remembers a move that was asked for by name.
void repeat(Maintenance& maintenance, const std::vector<JournalEntry>& undone) {
  for (const JournalEntry& entry : undone) {
    if (!entry.is_pinned) continue;
    try {
      move_key(maintenance, entry.keys.at(0), entry.target);
      maintenance.report.actions.push_back("Repeated " + entry.describe());
    } catch (const ShardError& error) {
      if (error.fault() == Fault::LeaseLost) throw;
      maintenance.report.actions.push_back("Gave up " + entry.describe() + ": " + error.what());
    }
  }
}

}  // namespace

void recover_cluster(Maintenance& maintenance, bool rebuilds_anyway) {
  if (!maintenance.has_topology())
    fail(Fault::NotSetUp, "the cluster is not set up, or no shard can be reached; run init");
  const std::vector<JournalEntry> undone = settle_moves(maintenance);
  complete_schema_changes(maintenance);
  const Directory::State directory = maintenance.cluster.directory.state();
  if (rebuilds_anyway || !directory.is_current(maintenance.topology())) rebuild(maintenance);
  repeat(maintenance, undone);
}

void settle_abandoned_moves(Cluster& cluster) {
  try {
    Maintenance maintenance(cluster, {}, {});
    if (maintenance.has_topology()) repeat(maintenance, settle_moves(maintenance));
  } catch (const ShardError& error) {
    if (error.fault() != Fault::Busy && error.fault() != Fault::LeaseLost) throw;
  }
}

}  // namespace skerry::shard
