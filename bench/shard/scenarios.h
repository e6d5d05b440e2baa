#pragma once

#include "shard/probe.h"

// The scenarios of one cell of the matrix. They run in this order on one cluster, each with keys of its own.
namespace skerry::bench::sharding {

/// Sets the cluster up, from two routers at once.
void run_first_set_up(Probe& probe, const Bed& bed);
/// One key, many keys, all shards, and ids.
void run_paths(Probe& probe, const Bed& bed);
void run_moves(Probe& probe, const Bed& bed);
/// Adds a shard, drains it, and loses the directory.
void run_changes(Probe& probe, Bed& bed);

}  // namespace skerry::bench::sharding
