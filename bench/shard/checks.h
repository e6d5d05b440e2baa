#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>

#include "harness/fixture.h"
#include "skerry/shard/error.h"

namespace skerry::bench::sharding {

inline void expect(bool holds, std::string_view otherwise) {
  if (!holds) throw WrongAnswer(std::string(otherwise));
}

template <typename Actual, typename Expected>
void expect_equal(const Actual& actual, const Expected& expected, std::string_view what) {
  bool is_equal = false;
  if constexpr (std::is_integral_v<Actual>)
    is_equal = std::cmp_equal(actual, expected);
  else
    is_equal = actual == expected;
  if (!is_equal) throw WrongAnswer(fmt::format("{} is {}, not {}", what, actual, expected));
}

/// Any other fault is passed on.
inline void expect_fault(shard::Fault fault, std::string_view what, const std::function<void()>& work) {
  try {
    work();
  } catch (const shard::ShardError& error) {
    if (error.fault() == fault) return;
    throw;
  }
  throw WrongAnswer(fmt::format("{} was not refused", what));
}

}  // namespace skerry::bench::sharding
