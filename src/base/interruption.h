#pragma once

#include <atomic>
#include <cstdint>

#include "skerry/error.h"

namespace skerry {

/// Tells a piece of work whether it was asked to stop since it started. A request is an increment of the
/// counter, so one that finds nothing running has no effect later.
class Interruption {
 public:
  explicit Interruption(const std::atomic<uint32_t>& requests) : requests_(&requests) { restart(); }

  void restart() { seen_ = requests_->load(std::memory_order_relaxed); }
  void check() const {
    if (requests_->load(std::memory_order_relaxed) != seen_) [[unlikely]] {
      fail_interrupted();
    }
  }

 private:
  [[noreturn]] static void fail_interrupted() { throw Error(ErrorCode::Interrupted, "interrupted"); }

  const std::atomic<uint32_t>* requests_;
  uint32_t seen_ = 0;
};

}  // namespace skerry
