#pragma once

#include "harness/workload.h"

namespace skerry::bench::oltp {

/// W13: writers that each add 1 to a random counter per transaction, in its standard forms and its sweeps.
std::vector<Job> plan_writers(const RunOptions& options);

}  // namespace skerry::bench::oltp
