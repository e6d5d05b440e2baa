#pragma once

#include "harness/workload.h"

namespace skerry::bench {

/// Scenarios that an engine passes or fails: kills, a bad disk, many clients, maintenance, skew and long
/// runs.
Suite production_suite();

}  // namespace skerry::bench
