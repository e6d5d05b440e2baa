// Numbers as servers write them in text.

#pragma once

#include <charconv>
#include <cmath>
#include <string_view>

#include "key.h"
#include "skerry/value.h"

namespace skerry::shard {

/// An integer if it is one that fits. Otherwise the text, which loses no digit.
inline ValueView exact_number(std::string_view text) {
  const std::optional<int64_t> integer = parse_integer(text);
  return integer ? ValueView(*integer) : ValueView(text);
}

/// NaN stays text, since as a value it would become NULL.
inline ValueView real_number(std::string_view text) {
  double real = NAN;
  std::from_chars(text.data(), text.data() + text.size(), real);
  return std::isnan(real) ? ValueView(text) : ValueView(real);
}

}  // namespace skerry::shard
