#include "storage/key_codec.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

namespace skerry::test {
namespace {

using namespace storage;

int sign_of(int order) { return order < 0 ? -1 : order > 0 ? 1 : 0; }

std::vector<int64_t> integers_around_powers_of_two() {
  std::vector<int64_t> integers{INT64_MIN, INT64_MIN + 1, INT64_MAX - 1, INT64_MAX};
  for (const int bits : {0, 1, 4, 7, 8, 12, 15, 16, 23, 31, 32, 52, 53, 55, 56, 60, 62}) {
    for (const int64_t step : {-1, 0, 1}) {
      integers.push_back((int64_t{1} << bits) + step);
      integers.push_back(-(int64_t{1} << bits) + step);
    }
  }
  return integers;
}

std::vector<Value> awkward_values(uint64_t seed) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<Value> values(1);
  for (const int64_t integer : integers_around_powers_of_two()) {
    const auto real = static_cast<double>(integer);
    values.emplace_back(integer);
    for (const double near : {real, std::nextafter(real, kInfinity), std::nextafter(real, -kInfinity)})
      values.emplace_back(near);
  }
  for (const double real : {-0.0, 0.5, -0.5, 1e300, -1e300, kInfinity, -kInfinity}) values.emplace_back(real);
  constexpr std::string_view kLetters{"\0\1\2 aAZ_\xFF", 9};
  std::mt19937_64 random(seed);
  for (int i = 0; i < 300; ++i) {
    std::string bytes(random() % 4, '\0');
    for (char& byte : bytes) byte = kLetters[random() % kLetters.size()];
    values.emplace_back(ValueView(i % 4 == 0 ? Type::Blob : Type::Text, bytes));
  }
  return values;
}

TEST(KeyCodec, KeysCompareAsTheirValuesDo) {
  const std::vector<Value> values = awkward_values(1);
  for (const Collation collation : {Collation::Binary, Collation::NoCase, Collation::RTrim}) {
    for (const bool descending : {false, true}) {
      std::vector<std::string> keys(values.size());
      for (size_t i = 0; i < values.size(); ++i) {
        append_key_value(keys[i], values[i], collation, descending);
        ASSERT_NE(keys[i][0], kAbovePrefix);
        ASSERT_EQ(key_value_size(keys[i] + "rest"), keys[i].size());
      }
      for (size_t i = 0; i < values.size(); ++i) {
        for (size_t k = 0; k < values.size(); ++k) {
          const int order = sign_of(compare_values(values[i], values[k], collation));
          ASSERT_EQ(sign_of(keys[i].compare(keys[k])), descending ? -order : order)
              << testing::PrintToString(values[i].view().to_string()) << " and "
              << testing::PrintToString(values[k].view().to_string()) << ", collation "
              << static_cast<int>(collation);
          ASSERT_EQ(keys[i].starts_with(keys[k]), order == 0);
        }
      }
    }
  }
}

TEST(KeyCodec, RowIdsKeepTheirOrderAndReadBackwards) {
  const auto key_of = [](int64_t rowid) {
    std::string key = "prefix";
    append_key_rowid(key, rowid);
    return key;
  };
  const std::vector<int64_t> rowids = integers_around_powers_of_two();
  for (const int64_t left : rowids) {
    ASSERT_EQ(trailing_rowid(key_of(left)), left);
    ASSERT_LT(key_of(left), std::string("prefix") + kAbovePrefix);
    for (const int64_t right : rowids) ASSERT_EQ(key_of(left) < key_of(right), left < right);
  }
}

}  // namespace
}  // namespace skerry::test
