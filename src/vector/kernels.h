#pragma once

// The loops of vector search, for the instruction set that the processor has.

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/float_vector.h"

namespace skerry::vector {

/// A kernel over codes reads whole blocks of this size, so a code needs that much memory after it, and a
/// probe that many zeros.
inline constexpr size_t kBlockBytes = 64;

// These sum in doubles. The vectors have one size.
double squared_l2(FloatVector a, FloatVector b);
double l1(FloatVector a, FloatVector b);
double dot(FloatVector a, FloatVector b);
struct DotAndSquare {
  double dot;
  double square_of_first;
};
DotAndSquare dot_and_square(FloatVector a, FloatVector b);

/// The products of a probe with codes of `bytes` bytes, which lie `offset` into their records.
void byte_dots(const int8_t* probe, std::span<const char* const> records, size_t offset, size_t bytes,
               int32_t* dots);
/// The same where the low halves of the bytes go with `probe`, and the high halves with `high_probe`.
void nibble_dots(const int8_t* probe, const int8_t* high_probe, std::span<const char* const> records,
                 size_t offset, size_t bytes, int32_t* dots);
/// The same where each bit, from a byte's lowest on, is a number.
void bit_dots(const int8_t* probe, std::span<const char* const> records, size_t offset, size_t bits,
              int32_t* dots);

/// The next two take rows in groups. So this many further rows must follow the last, and as much room the
/// results.
inline constexpr size_t kSpareRows = 12;
/// In floats: each row's product with the query, and with itself.
void rough_products(FloatVector query, std::span<const char* const> rows, float* products, float* squares);
/// In floats, for a query of at least kBlockBytes.
void rough_squared_gaps(FloatVector query, std::span<const char* const> rows, float* squares);

/// Many queries against many rows, in floats. A panel holds kPanelQueries queries, dimension by dimension.
inline constexpr size_t kPanelQueries = 64;
struct ScreenedRow {
  const char* floats;
  float factor;
  float offset;
};
/// Sets bit q of `passed[r]` unless the product of row r and query q is below `bounds[q] * factor + offset`.
void screen(const float* panel, const float* bounds, size_t dimension, std::span<const ScreenedRow> rows,
            uint64_t* passed);

inline void prefetch(const char* bytes, size_t size) {
  for (size_t offset = 0; offset < size; offset += kBlockBytes) __builtin_prefetch(bytes + offset);
  __builtin_prefetch(bytes + size - 1);
}

}  // namespace skerry::vector
