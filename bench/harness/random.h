#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

namespace skerry::bench {

/// SplitMix64. The standard distributions differ between libraries, and a seed must give the same data
/// everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  /// An independent stream for each `key`.
  Random fork(uint64_t key) const { return Random(scramble(state_ ^ scramble(key + kStep))); }
  Random fork(std::string_view name) const {
    Random result = *this;
    for (const char letter : name) result = result.fork(static_cast<unsigned char>(letter));
    return result;
  }

  uint64_t next() { return scramble(state_ += kStep); }
  /// From 0 to `bound` - 1.
  int64_t below(int64_t bound) {
    return static_cast<int64_t>((static_cast<__uint128_t>(next()) * static_cast<uint64_t>(bound)) >> 64);
  }
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  static constexpr uint64_t kStep = 0x9e3779b97f4a7c15;

  static uint64_t scramble(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
  }

  uint64_t state_;
};

/// Keys from 0 to `count` - 1 under a Zipfian law of exponent 0.99. The popular keys are scattered, so they
/// do not share a page.
class Zipfian {
 public:
  explicit Zipfian(int64_t count) : count_(count) {
    for (int64_t rank = 1; rank <= count; ++rank) total_ += std::pow(static_cast<double>(rank), -kExponent);
    eta_ = (1 - std::pow(2 / static_cast<double>(count), 1 - kExponent)) / (1 - first_two_ / total_);
  }

  int64_t next(Random& random) const {
    const double unit = random.unit();
    uint64_t rank = unit * total_ < 1 ? 0 : 1;
    if (unit * total_ >= first_two_) {
      const double share = std::pow(eta_ * unit - eta_ + 1, 1 / (1 - kExponent));
      rank = static_cast<uint64_t>(static_cast<double>(count_) * share);
    }
    return Random(rank).below(count_);
  }

 private:
  static constexpr double kExponent = 0.99;

  int64_t count_;
  double first_two_ = 1 + std::pow(2, -kExponent);
  double total_ = 0;
  double eta_;
};

}  // namespace skerry::bench
