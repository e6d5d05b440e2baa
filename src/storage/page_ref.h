#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace skerry::storage {

/// Pages have any size, and start at multiples of this.
inline constexpr uint64_t kPageAlignment = 64;

/// Where a page lies and what it must hold. The checksum lives in the pointer, so a stale or misplaced page
/// is as plain as a damaged one.
struct PageRef {
  uint64_t offset = 0;
  uint64_t checksum = 0;
  uint32_t size = 0;
  /// For a column chunk: the row of its leaf at which it starts, and the total size of the long values that
  /// it points to, in KiB, rounded up and capped.
  uint16_t first_row = 0;
  uint16_t long_value_kib = 0;

  bool is_null() const { return size == 0; }
  uint64_t extent_size() const { return round_up(size, kPageAlignment); }
};
static_assert(sizeof(PageRef) == 24);

}  // namespace skerry::storage
