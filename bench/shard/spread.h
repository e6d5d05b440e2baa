#pragma once

#include "shard/bed.h"

namespace skerry::bench::sharding {

/// How evenly the router's own choice spreads a million keys. No row is written.
Outcome check_balance(Servers& servers, shard::Placement placement);

/// Adds a fifth shard to four that hold rows, and rebalances.
Outcome check_growth(Servers& servers, const RunOptions& options, shard::Placement placement);

}  // namespace skerry::bench::sharding
