#pragma once

#include "shard/bed.h"

namespace skerry::bench::sharding {

/// The last two leave out what hides the router's work: waking another core, and waiting for the disk.
enum class Access : uint8_t { Read, Write, ReadOnOneCore, UnsyncedWrite };

/// Times the router against libpq, on the same PostgreSQL databases. It falls short beyond `most_ratio`.
Outcome measure_overhead(Servers& servers, const RunOptions& options, shard::Placement placement,
                         Access access, std::optional<double> most_ratio);

}  // namespace skerry::bench::sharding
