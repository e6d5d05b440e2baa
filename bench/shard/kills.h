#pragma once

#include "shard/bed.h"

namespace skerry::bench::sharding {

/// Kills a process after each step of a move and of a change of topology, and checks what the others find.
Outcome check_kills(Servers& servers, const std::string& backend);

}  // namespace skerry::bench::sharding
