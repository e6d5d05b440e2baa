#pragma once

// Typed access to vectors of numbers, so that one rule can be compiled into a tight loop for each pairing.

#include "exec/expression.h"

namespace skerry::exec {

template <typename T>
struct NumberArray {
  const T* data;
  T operator[](size_t row) const { return data[row]; }
};

template <typename T>
struct NumberConstant {
  T value;
  T operator[](size_t /*row*/) const { return value; }
};

/// Whether with_numbers() applies. A constant NULL is left to the general path.
inline bool has_numbers(const Vector& vector) {
  return vector.layout() != Layout::Values && !(vector.is_constant() && vector.nulls() != nullptr);
}

template <typename Use>
auto with_numbers(const Vector& vector, const Use& use) {
  if (vector.layout() == Layout::Integers) {
    return vector.is_constant() ? use(NumberConstant<int64_t>{vector.integers()[0]})
                                : use(NumberArray<int64_t>{vector.integers()});
  }
  return vector.is_constant() ? use(NumberConstant<double>{vector.reals()[0]})
                              : use(NumberArray<double>{vector.reals()});
}

/// Makes the rows of `out` NULL where those of `operand`, which has_numbers(), are.
inline void inherit_nulls(Vector& out, const Vector& operand, Rows rows) {
  const uint8_t* from = operand.nulls();
  if (from == nullptr) return;
  uint8_t* to = out.ensure_nulls(rows.size);
  rows.for_each([=](size_t row) { to[row] |= from[row]; });
}

}  // namespace skerry::exec
