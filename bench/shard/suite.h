#pragma once

#include "harness/workload.h"

namespace skerry::bench::sharding {

Suite shard_suite();

}  // namespace skerry::bench::sharding
