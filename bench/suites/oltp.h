#pragma once

#include "harness/workload.h"

namespace skerry::bench {

/// Single-row reads and writes, ranges, aggregates and joins, with sizes on disk and process start.
Suite oltp_suite();

}  // namespace skerry::bench
