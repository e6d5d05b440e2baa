#pragma once

// The executor's SIMD loops, chosen for the processor at run time.

#include <cstddef>
#include <cstdint>

namespace skerry::exec {

/// Write the positions whose value lies from `lowest` to `highest`, and return how many. `out` comes from
/// Positions.
size_t select_between(const int64_t* values, size_t count, int64_t lowest, int64_t highest, uint32_t* out);
size_t select_between(const double* values, size_t count, double lowest, double highest, uint32_t* out);

/// Writes each value less `base`, if all of them are then below `range`. Says whether they were.
bool offsets_within(const int64_t* values, size_t count, int64_t base, uint32_t range, uint32_t* out);

}  // namespace skerry::exec
