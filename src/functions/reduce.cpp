#include "functions/reduce.h"

#include <algorithm>

// Highway compiles this file once for each instruction set, by including it again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "functions/reduce.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skerry::functions::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kMaxLanes = 8;
template <typename T>
using Tag = hn::CappedTag<T, kMaxLanes>;

/// Sums the values modulo 2^64, and their high halves exactly. The difference is the sum of the low halves.
__int128_t sum_integers(const int64_t* values, size_t count) {
  const Tag<int64_t> tag;
  const size_t lanes = hn::Lanes(tag);
  auto wrapped = hn::Zero(tag);
  auto high = hn::Zero(tag);
  size_t at = 0;
  // Four vectors at a time, so that the additions do not all wait on one another.
  for (; at + 4 * lanes <= count; at += 4 * lanes) {
    const auto a = hn::LoadU(tag, values + at);
    const auto b = hn::LoadU(tag, values + at + lanes);
    const auto c = hn::LoadU(tag, values + at + 2 * lanes);
    const auto d = hn::LoadU(tag, values + at + 3 * lanes);
    wrapped = hn::Add(wrapped, hn::Add(hn::Add(a, b), hn::Add(c, d)));
    high = hn::Add(high, hn::Add(hn::Add(hn::ShiftRight<32>(a), hn::ShiftRight<32>(b)),
                                 hn::Add(hn::ShiftRight<32>(c), hn::ShiftRight<32>(d))));
  }
  for (; at + lanes <= count; at += lanes) {
    const auto next = hn::LoadU(tag, values + at);
    wrapped = hn::Add(wrapped, next);
    high = hn::Add(high, hn::ShiftRight<32>(next));
  }
  int64_t wrapped_lanes[kMaxLanes];
  int64_t high_lanes[kMaxLanes];
  hn::StoreU(wrapped, tag, wrapped_lanes);
  hn::StoreU(high, tag, high_lanes);
  __int128_t sum = 0;
  for (size_t lane = 0; lane < lanes; ++lane) {
    const __int128_t high_sum = __int128_t{high_lanes[lane]} << 32;
    sum += high_sum + (static_cast<uint64_t>(wrapped_lanes[lane]) - static_cast<uint64_t>(high_sum));
  }
  for (; at < count; ++at) sum += values[at];
  return sum;
}

/// CompensatedSum::add in each lane.
template <typename Lanes>
HWY_INLINE void add_compensated(Lanes& sum, Lanes& error, Lanes value) {
  const Lanes total = hn::Add(sum, value);
  const Lanes added = hn::Sub(total, sum);
  error = hn::Add(error, hn::Add(hn::Sub(sum, hn::Sub(total, added)), hn::Sub(value, added)));
  sum = total;
}

CompensatedSum sum_reals(const double* values, size_t count) {
  const Tag<double> tag;
  const size_t lanes = hn::Lanes(tag);
  auto sum = hn::Zero(tag);
  auto error = hn::Zero(tag);
  size_t at = 0;
  for (; at + lanes <= count; at += lanes) add_compensated(sum, error, hn::LoadU(tag, values + at));
  double sum_lanes[kMaxLanes];
  double error_lanes[kMaxLanes];
  hn::StoreU(sum, tag, sum_lanes);
  hn::StoreU(error, tag, error_lanes);
  CompensatedSum total;
  for (size_t lane = 0; lane < lanes; ++lane) total.add({sum_lanes[lane], error_lanes[lane]});
  for (; at < count; ++at) total.add(values[at]);
  return total;
}

template <bool kIsMax, typename Lanes>
HWY_INLINE Lanes better(Lanes left, Lanes right) {
  return kIsMax ? hn::Max(left, right) : hn::Min(left, right);
}

template <bool kIsMax, typename T>
T extreme(const T* values, size_t count) {
  const Tag<T> tag;
  const size_t lanes = hn::Lanes(tag);
  auto best = hn::Set(tag, values[0]);
  size_t at = 0;
  // Four vectors a turn, so that few comparisons wait for the one before.
  for (; at + 4 * lanes <= count; at += 4 * lanes) {
    const T* next = values + at;
    const auto first = better<kIsMax>(hn::LoadU(tag, next), hn::LoadU(tag, next + lanes));
    const auto second = better<kIsMax>(hn::LoadU(tag, next + 2 * lanes), hn::LoadU(tag, next + 3 * lanes));
    best = better<kIsMax>(best, better<kIsMax>(first, second));
  }
  T rest[5 * kMaxLanes];
  hn::StoreU(best, tag, rest);
  T* end = std::copy(values + at, values + count, rest + lanes);
  return kIsMax ? *std::max_element(rest, end) : *std::min_element(rest, end);
}

int64_t extreme_integer(const int64_t* values, size_t count, bool is_max) {
  return is_max ? extreme<true>(values, count) : extreme<false>(values, count);
}

double extreme_real(const double* values, size_t count, bool is_max) {
  return is_max ? extreme<true>(values, count) : extreme<false>(values, count);
}

}  // namespace
}  // namespace skerry::functions::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skerry::functions {

HWY_EXPORT(sum_integers);
HWY_EXPORT(sum_reals);
HWY_EXPORT(extreme_integer);
HWY_EXPORT(extreme_real);

__int128_t sum_of(std::span<const int64_t> values) {
  return HWY_DYNAMIC_DISPATCH(sum_integers)(values.data(), values.size());
}

CompensatedSum sum_of(std::span<const double> values) {
  return HWY_DYNAMIC_DISPATCH(sum_reals)(values.data(), values.size());
}

int64_t extreme_of(std::span<const int64_t> values, bool is_max) {
  return HWY_DYNAMIC_DISPATCH(extreme_integer)(values.data(), values.size(), is_max);
}

double extreme_of(std::span<const double> values, bool is_max) {
  return HWY_DYNAMIC_DISPATCH(extreme_real)(values.data(), values.size(), is_max);
}

}  // namespace skerry::functions
#endif
