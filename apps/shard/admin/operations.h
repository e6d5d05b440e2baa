// What the methods of Admin do once they hold the lease. Each adds to the maintenance's report.

#pragma once

#include "admin/maintenance.h"

namespace skerry::shard {

void apply_configuration(Maintenance& maintenance);
void remove_shard(Maintenance& maintenance, const std::string& name);
/// Registers the keys of the members that came with rows.
void adopt_rows(Maintenance& maintenance);

int64_t execute_on_all(Maintenance& maintenance, const Sql& script);
/// Applies the logged changes that some shards have to the others.
void complete_schema_changes(Maintenance& maintenance);
/// Gives a shard that is about to join the schema and the shared tables of a member.
void copy_schema(Maintenance& maintenance, Shard& member, Shard& newcomer);

void move_key(Maintenance& maintenance, const Key& key, const std::string& shard);
void rebalance_keys(Maintenance& maintenance);
/// Drops the old generation and the records that only it needed. False if a key is not yet in its place.
bool prune(Maintenance& maintenance);

void verify_cluster(Maintenance& maintenance);
void rebuild(Maintenance& maintenance);
Status status_of(Cluster& cluster);

}  // namespace skerry::shard
