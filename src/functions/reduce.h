#pragma once

// Reductions of whole arrays, with the widest vector instructions that the processor has.

#include <cmath>
#include <cstdint>
#include <span>

namespace skerry::functions {

/// A sum of reals that also adds up what each addition rounded away.
struct CompensatedSum {
  double sum = 0;
  double error = 0;

  /// Knuth's two-sum, which needs no branch.
  void add(double value) {
    const double total = sum + value;
    const double added = total - sum;
    error += (sum - (total - added)) + (value - added);
    sum = total;
  }
  void add(const CompensatedSum& other) {
    add(other.sum);
    error += other.error;
  }
  /// The error means nothing once an infinity has turned up.
  double result() const { return std::isfinite(error) ? sum + error : sum; }
};

/// Exact. Requires fewer than 2^32 values.
__int128_t sum_of(std::span<const int64_t> values);
CompensatedSum sum_of(std::span<const double> values);

/// The largest or smallest of at least one value.
int64_t extreme_of(std::span<const int64_t> values, bool is_max);
double extreme_of(std::span<const double> values, bool is_max);

}  // namespace skerry::functions
