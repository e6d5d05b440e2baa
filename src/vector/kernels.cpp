#include "vector/kernels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skerry::vector::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, 8>;

template <typename Tag>
HWY_INLINE auto load_floats(Tag tag, const char* bytes) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(tag, load<float>(bytes));
#else
  return hn::BitCast(tag,
                     hn::LoadU(hn::Repartition<uint8_t, Tag>(), reinterpret_cast<const uint8_t*>(bytes)));
#endif
}

/// Calls `step(x, y, first, second)` over the vectors, and returns the two sums that it keeps.
template <typename Step>
HWY_INLINE DotAndSquare accumulate(FloatVector a, FloatVector b, const Step& step) {
  const Doubles wide;
  const hn::Rebind<float, Doubles> narrow;
  const size_t block = hn::Lanes(wide) * sizeof(float);
  const size_t bytes = a.bytes().size();
  const auto add = [&](const char* x, const char* y, auto& first, auto& second) HWY_ATTR {
    step(hn::PromoteTo(wide, load_floats(narrow, x)), hn::PromoteTo(wide, load_floats(narrow, y)), first,
         second);
  };
  auto first0 = hn::Zero(wide), first1 = first0, first2 = first0, first3 = first0;
  auto second0 = first0, second1 = first0, second2 = first0, second3 = first0;
  const char* x = a.bytes().data();
  const char* y = b.bytes().data();
  size_t at = 0;
  for (; at + 4 * block <= bytes; at += 4 * block) {
    add(x + at, y + at, first0, second0);
    add(x + at + block, y + at + block, first1, second1);
    add(x + at + 2 * block, y + at + 2 * block, first2, second2);
    add(x + at + 3 * block, y + at + 3 * block, first3, second3);
  }
  for (; at + block <= bytes; at += block) add(x + at, y + at, first0, second0);
  if (at < bytes) {
    char padded[2][8 * sizeof(float)] = {};
    std::memcpy(padded[0], x + at, bytes - at);
    std::memcpy(padded[1], y + at, bytes - at);
    add(padded[0], padded[1], first1, second1);
  }
  const auto total = [&](auto p, auto q, auto r, auto s) HWY_ATTR {
    return hn::GetLane(hn::SumOfLanes(wide, hn::Add(hn::Add(p, q), hn::Add(r, s))));
  };
  return {total(first0, first1, first2, first3), total(second0, second1, second2, second3)};
}

double sum_squared_gaps(FloatVector a, FloatVector b) {
  const auto step = [](auto x, auto y, auto& sum, auto& /*unused*/) HWY_ATTR {
    const auto gap = hn::Sub(x, y);
    sum = hn::MulAdd(gap, gap, sum);
  };
  return accumulate(a, b, step).dot;
}

double sum_gaps(FloatVector a, FloatVector b) {
  return accumulate(a, b,
                    [](auto x, auto y, auto& sum, auto& /*unused*/)
                        HWY_ATTR { sum = hn::Add(sum, hn::Abs(hn::Sub(x, y))); })
      .dot;
}

double sum_products(FloatVector a, FloatVector b) {
  return accumulate(a, b,
                    [](auto x, auto y, auto& sum, auto& /*unused*/) HWY_ATTR { sum = hn::MulAdd(x, y, sum); })
      .dot;
}

DotAndSquare sum_products_and_squares(FloatVector a, FloatVector b) {
  return accumulate(a, b, [](auto x, auto y, auto& sum, auto& squares) HWY_ATTR {
    sum = hn::MulAdd(x, y, sum);
    squares = hn::MulAdd(x, x, squares);
  });
}

template <unsigned kBits>
HWY_INLINE int32_t code_dot(const int8_t* probe, const int8_t* high_probe, const uint8_t* code,
                            size_t bytes) {
#if (HWY_MAJOR > 1 || HWY_MINOR >= 1) && HWY_TARGET != HWY_SCALAR
  const hn::CappedTag<uint8_t, kBlockBytes> codes;
  const hn::RebindToSigned<decltype(codes)> probes;
  const hn::Repartition<int32_t, decltype(codes)> sums;
  auto even = hn::Zero(sums);
  auto odd = even;
  for (size_t at = 0; at < bytes; at += hn::Lanes(codes)) {
    const auto block = kBits == 1
                           ? hn::IfThenElseZero(hn::LoadMaskBits(codes, code + at / 8), hn::Set(codes, 1))
                           : hn::LoadU(codes, code + at);
    if constexpr (kBits == 4) {
      even = hn::SumOfMulQuadAccumulate(sums, hn::And(block, hn::Set(codes, 15)),
                                        hn::LoadU(probes, probe + at), even);
      odd =
          hn::SumOfMulQuadAccumulate(sums, hn::ShiftRight<4>(block), hn::LoadU(probes, high_probe + at), odd);
    } else {
      even = std::exchange(odd, hn::SumOfMulQuadAccumulate(sums, block, hn::LoadU(probes, probe + at), even));
    }
  }
  return hn::ReduceSum(sums, hn::Add(even, odd));
#else
  int32_t sum = 0;
  for (size_t at = 0; at < bytes; ++at) {
    sum += kBits == 1   ? (code[at / 8] >> at % 8 & 1) * probe[at]
           : kBits == 4 ? (code[at] & 15) * probe[at] + (code[at] >> 4) * high_probe[at]
                        : code[at] * probe[at];
  }
  return sum;
#endif
}

template <unsigned kBits>
HWY_INLINE void code_dots(const int8_t* probe, const int8_t* high_probe, std::span<const char* const> records,
                          size_t offset, size_t bytes, int32_t* dots) {
  for (const char* record : records)
    *dots++ = code_dot<kBits>(probe, high_probe, reinterpret_cast<const uint8_t*>(record + offset), bytes);
}

void sum_byte_products(const int8_t* probe, std::span<const char* const> records, size_t offset, size_t bytes,
                       int32_t* dots) {
  code_dots<8>(probe, nullptr, records, offset, bytes, dots);
}

void sum_nibble_products(const int8_t* probe, const int8_t* high_probe, std::span<const char* const> records,
                         size_t offset, size_t bytes, int32_t* dots) {
  code_dots<4>(probe, high_probe, records, offset, bytes, dots);
}

void sum_bit_products(const int8_t* probe, std::span<const char* const> records, size_t offset, size_t bits,
                      int32_t* dots) {
#if (HWY_MAJOR > 1 || HWY_MINOR >= 1) && HWY_TARGET != HWY_SCALAR
  // Four records share each load of the probe, and the adding up of their lanes.
  const hn::CappedTag<uint8_t, kBlockBytes> codes;
  const hn::RebindToSigned<decltype(codes)> probes;
  const hn::Repartition<int32_t, decltype(codes)> sums;
  const auto fold = [&](auto low, auto high) HWY_ATTR {
    return hn::Add(hn::ConcatEven(sums, high, low), hn::ConcatOdd(sums, high, low));
  };
  for (; records.size() >= 4; records = records.subspan(4), dots += 4) {
    auto first = hn::Zero(sums);
    auto second = first;
    auto third = first;
    auto fourth = first;
    for (size_t at = 0; at < bits; at += hn::Lanes(codes)) {
      const auto levels = hn::LoadU(probes, probe + at);
      const auto add = [&](const char* record, auto sum) HWY_ATTR {
        const auto mask = hn::LoadMaskBits(codes, reinterpret_cast<const uint8_t*>(record + offset + at / 8));
        return hn::SumOfMulQuadAccumulate(sums, hn::IfThenElseZero(mask, hn::Set(codes, 1)), levels, sum);
      };
      first = add(records[0], first);
      second = add(records[1], second);
      third = add(records[2], third);
      fourth = add(records[3], fourth);
    }
    auto all = fold(fold(first, second), fold(third, fourth));
    for (size_t lanes = hn::Lanes(sums); lanes > 4; lanes /= 2) all = fold(all, all);
    int32_t lanes[kBlockBytes / sizeof(int32_t)];
    hn::StoreU(all, sums, lanes);
    std::copy_n(lanes, 4, dots);
  }
#endif
  code_dots<1>(probe, nullptr, records, offset, bits, dots);
}

using Floats = hn::CappedTag<float, 16>;
constexpr size_t kRowsAtOnce = 4;

/// Stores the total of each of four vectors.
HWY_INLINE void store_totals(const hn::Vec<Floats>* sums, float* totals) {
  const Floats tag;
#if HWY_TARGET == HWY_SCALAR
  for (size_t r = 0; r < kRowsAtOnce; ++r) totals[r] = hn::GetLane(hn::SumOfLanes(tag, sums[r]));
#else
  const auto fold = [&](auto low, auto high) HWY_ATTR {
    return hn::Add(hn::ConcatEven(tag, high, low), hn::ConcatOdd(tag, high, low));
  };
  auto all = fold(fold(sums[0], sums[1]), fold(sums[2], sums[3]));
  for (size_t lanes = hn::Lanes(tag); lanes > kRowsAtOnce; lanes /= 2) all = fold(all, all);
  float lanes[16];
  hn::StoreU(all, tag, lanes);
  std::copy_n(lanes, kRowsAtOnce, totals);
#endif
}

/// Calls `step(row's floats, query's floats, first, second)` along each row, and stores the sums that it
/// keeps.
template <bool kHasSecond, typename Step>
HWY_INLINE void sum_over_rows(FloatVector query, std::span<const char* const> rows, float* firsts,
                              float* seconds, const Step& step) {
  const Floats tag;
  constexpr size_t kRowsAhead = 8;
  const size_t block = hn::Lanes(tag) * sizeof(float);
  const size_t bytes = query.bytes().size();
  // The last block overlaps the one before it.
  const auto is_done = hn::FirstN(tag, (block - bytes % block) / sizeof(float));
  for (size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
    const char* const* own = rows.data() + first;
    hn::Vec<Floats> sums[2][kRowsAtOnce];
    for (size_t r = 0; r < kRowsAtOnce; ++r) sums[0][r] = sums[1][r] = hn::Zero(tag);
    const auto add = [&](size_t at, const auto& keep) HWY_ATTR {
      const auto wanted = keep(load_floats(tag, query.bytes().data() + at));
#pragma GCC unroll 4
      for (size_t r = 0; r < kRowsAtOnce; ++r) {
        __builtin_prefetch(own[kRowsAhead + r] + at);
        step(keep(load_floats(tag, own[r] + at)), wanted, sums[0][r], sums[1][r]);
      }
    };
    size_t at = 0;
    for (; at + block <= bytes; at += block) add(at, [](auto values) HWY_ATTR { return values; });
    if (at < bytes)
      add(bytes - block, [&](auto values) HWY_ATTR { return hn::IfThenZeroElse(is_done, values); });
    store_totals(sums[0], firsts + first);
    if constexpr (kHasSecond) store_totals(sums[1], seconds + first);
  }
}

void sum_rough_products(FloatVector query, std::span<const char* const> rows, float* products,
                        float* squares) {
  sum_over_rows<true>(query, rows, products, squares,
                      [](auto x, auto y, auto& product, auto& square) HWY_ATTR {
                        product = hn::MulAdd(x, y, product);
                        square = hn::MulAdd(x, x, square);
                      });
}

void sum_rough_gaps(FloatVector query, std::span<const char* const> rows, float* squares) {
  sum_over_rows<false>(query, rows, squares, nullptr,
                       [](auto x, auto y, auto& square, auto& /*unused*/) HWY_ATTR {
                         const auto gap = hn::Sub(x, y);
                         square = hn::MulAdd(gap, gap, square);
                       });
}

// A tile of sums fills most of the registers, so that each load serves several multiplications.
void screen_rows(const float* panel, const float* bounds, size_t dimension, std::span<const ScreenedRow> rows,
                 uint64_t* passed) {
  const hn::CappedTag<float, 16> tag;
  constexpr size_t kRows = 6;
  constexpr size_t kColumns = HWY_MAX_BYTES >= 64 ? 4 : 2;
  const size_t lanes = hn::Lanes(tag);
  std::fill_n(passed, rows.size(), 0);
  for (size_t first_row = 0; first_row < rows.size(); first_row += kRows) {
    const char* floats[kRows];
    for (size_t r = 0; r < kRows; ++r) floats[r] = rows[std::min(first_row + r, rows.size() - 1)].floats;
    for (size_t first_query = 0; first_query < kPanelQueries; first_query += kColumns * lanes) {
      hn::Vec<decltype(tag)> sums[kRows][kColumns];
      for (auto& row : sums) {
        for (auto& sum : row) sum = hn::Zero(tag);
      }
      for (size_t i = 0; i < dimension; ++i) {
        const float* queries = panel + i * kPanelQueries + first_query;
#pragma GCC unroll 6
        for (size_t r = 0; r < kRows; ++r) {
          const auto value = hn::Set(tag, load<float>(floats[r] + i * sizeof(float)));
#pragma GCC unroll 4
          for (size_t c = 0; c < kColumns; ++c)
            sums[r][c] = hn::MulAdd(value, hn::LoadU(tag, queries + c * lanes), sums[r][c]);
        }
      }
#pragma GCC unroll 6
      for (size_t r = 0; r < kRows; ++r) {
        const size_t row = std::min(first_row + r, rows.size() - 1);
#pragma GCC unroll 4
        for (size_t c = 0; c < kColumns; ++c) {
          const size_t query = first_query + c * lanes;
          const auto bound = hn::MulAdd(hn::LoadU(tag, bounds + query), hn::Set(tag, rows[row].factor),
                                        hn::Set(tag, rows[row].offset));
          uint8_t bits[8] = {};
          hn::StoreMaskBits(tag, hn::Not(hn::Lt(sums[r][c], bound)), bits);
          passed[row] |= load<uint64_t>(bits) << query;
        }
      }
    }
  }
}

}  // namespace skerry::vector::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skerry::vector {

HWY_EXPORT(sum_squared_gaps);
HWY_EXPORT(sum_gaps);
HWY_EXPORT(sum_products);
HWY_EXPORT(sum_products_and_squares);
HWY_EXPORT(sum_byte_products);
HWY_EXPORT(sum_nibble_products);
HWY_EXPORT(sum_bit_products);
HWY_EXPORT(sum_rough_products);
HWY_EXPORT(sum_rough_gaps);
HWY_EXPORT(screen_rows);

double squared_l2(FloatVector a, FloatVector b) { return HWY_DYNAMIC_DISPATCH(sum_squared_gaps)(a, b); }
double l1(FloatVector a, FloatVector b) { return HWY_DYNAMIC_DISPATCH(sum_gaps)(a, b); }
double dot(FloatVector a, FloatVector b) { return HWY_DYNAMIC_DISPATCH(sum_products)(a, b); }
DotAndSquare dot_and_square(FloatVector a, FloatVector b) {
  return HWY_DYNAMIC_DISPATCH(sum_products_and_squares)(a, b);
}

void byte_dots(const int8_t* probe, std::span<const char* const> records, size_t offset, size_t bytes,
               int32_t* dots) {
  HWY_DYNAMIC_DISPATCH(sum_byte_products)(probe, records, offset, bytes, dots);
}

void nibble_dots(const int8_t* probe, const int8_t* high_probe, std::span<const char* const> records,
                 size_t offset, size_t bytes, int32_t* dots) {
  HWY_DYNAMIC_DISPATCH(sum_nibble_products)(probe, high_probe, records, offset, bytes, dots);
}

void bit_dots(const int8_t* probe, std::span<const char* const> records, size_t offset, size_t bits,
              int32_t* dots) {
  HWY_DYNAMIC_DISPATCH(sum_bit_products)(probe, records, offset, bits, dots);
}

void rough_products(FloatVector query, std::span<const char* const> rows, float* products, float* squares) {
  if (query.bytes().size() >= kBlockBytes)
    return HWY_DYNAMIC_DISPATCH(sum_rough_products)(query, rows, products, squares);
  for (const char* floats : rows) {
    const FloatVector row({floats, query.bytes().size()});
    float product = 0;
    float square = 0;
    for (size_t i = 0; i < query.size(); ++i) {
      product += row[i] * query[i];
      square += row[i] * row[i];
    }
    *products++ = product;
    *squares++ = square;
  }
}

void rough_squared_gaps(FloatVector query, std::span<const char* const> rows, float* squares) {
  HWY_DYNAMIC_DISPATCH(sum_rough_gaps)(query, rows, squares);
}

void screen(const float* panel, const float* bounds, size_t dimension, std::span<const ScreenedRow> rows,
            uint64_t* passed) {
  HWY_DYNAMIC_DISPATCH(screen_rows)(panel, bounds, dimension, rows, passed);
}

}  // namespace skerry::vector
#endif
