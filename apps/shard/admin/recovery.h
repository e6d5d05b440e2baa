#pragma once

#include "admin/maintenance.h"

namespace skerry::shard {

/// Finishes the moves and schema changes that earlier holders left, and rebuilds the directory if it is not
/// whole. What cannot be done goes into the report's problems, and a shard with an open move is then not
/// used.
void recover_cluster(Maintenance& maintenance, bool rebuilds_anyway = false);

/// Settles the moves, if the lease is free. For a router that cannot answer until then.
void settle_abandoned_moves(Cluster& cluster);

}  // namespace skerry::shard
