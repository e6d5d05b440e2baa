#pragma once

#include "cluster.h"

namespace skerry::shard {

/// Answers a SELECT as one database with all the shards' rows would, or refuses it.
Result query_as_one(Cluster& cluster, const Sql& sql);

}  // namespace skerry::shard
