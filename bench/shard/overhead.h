#pragma once

#include "shard/bed.h"

namespace skerry::bench::sharding {

/// An unsynced write has `synchronous_commit` off, so that the disk does not hide the router's work.
enum class Access : uint8_t { Read, Write, UnsyncedWrite };

/// Times the router against libpq, on the same PostgreSQL databases. It falls short beyond `most_ratio`.
Outcome measure_overhead(Servers& servers, const RunOptions& options, shard::Placement placement,
                         Access access, std::optional<double> most_ratio);

}  // namespace skerry::bench::sharding
