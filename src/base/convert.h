#pragma once

// SQLite's rules for turning a value of one type into another.

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/arena.h"
#include "skerry/value.h"

namespace skerry {

/// None belongs to expressions alone. A column declared with no type has Blob.
enum class Affinity : uint8_t { None, Blob, Text, Numeric, Integer, Real };

constexpr bool is_numeric(Affinity affinity) { return affinity >= Affinity::Numeric; }

/// The affinity of a declared type name.
Affinity affinity_of_type(std::string_view type_name);

/// What a column of this affinity stores for `value`. New text goes into `arena`.
ValueView apply_affinity(ValueView value, Affinity affinity, Arena& arena);

/// CAST(value AS a type of this affinity).
ValueView cast_value(ValueView value, Affinity affinity, Arena& arena);

/// The operand that arithmetic sees: a number, or NULL for NULL. Text and blobs give their numeric prefix.
ValueView to_number(ValueView value);

/// The number that all of `text` spells, blanks around it aside. "1.0" is a real.
std::optional<ValueView> parse_number(std::string_view text);

/// The text of any value; empty for NULL. The digits of a number go into `arena`.
std::string_view to_text(ValueView value, Arena& arena);

/// The integer that equals `real`, if there is one.
inline std::optional<int64_t> exact_integer(double real) {
  if (!(real >= -0x1p63 && real < 0x1p63)) return std::nullopt;
  const auto integer = static_cast<int64_t>(real);
  return static_cast<double>(integer) == real ? std::optional(integer) : std::nullopt;
}

/// The integer that compares equal to `value`, if there is one.
inline std::optional<int64_t> integer_equal_to(ValueView value) {
  if (value.type() == Type::Integer) return value.integer();
  return value.type() == Type::Real ? exact_integer(value.real()) : std::nullopt;
}

/// Whether WHERE accepts the value. NULL is not true.
inline bool is_true(ValueView value) {
  return value.type() == Type::Integer ? value.integer() != 0 : !value.is_null() && value.to_real() != 0;
}

}  // namespace skerry
