#pragma once

#include <algorithm>
#include <thread>

#include "key.h"
#include "trace.h"

namespace skerry::shard {

/// Paces the attempts at something that should succeed soon.
class Patience {
 public:
  explicit Patience(Clock::duration limit) : limit_(limit) {}

  /// Pauses, for longer each time but not at first. False once the time is up.
  bool wait() {
    if (attempts_++ == 0) start_ = Clock::now();
    if (attempts_ <= kFreeAttempts) return true;
    if (waited() > limit_) return false;
    const uint64_t most_us = uint64_t{100} << std::min(attempts_ - kFreeAttempts, 8);
    std::this_thread::sleep_for(std::chrono::microseconds(random_bits() % most_us));
    return true;
  }
  Clock::duration waited() const { return Clock::now() - start_; }

 private:
  static constexpr int kFreeAttempts = 4;

  Clock::duration limit_;
  Clock::time_point start_;
  int attempts_ = 0;
};

}  // namespace skerry::shard
