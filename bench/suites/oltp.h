#pragma once

#include "harness/workload.h"

namespace skerry::bench {

/// Single-row reads and writes, ranges, aggregates, joins and concurrent writers, with sizes on disk and
/// process start.
Suite oltp_suite();

}  // namespace skerry::bench
