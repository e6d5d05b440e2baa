#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <utility>

#include "skerry/shard/router.h"

namespace skerry::shard {

using Clock = std::chrono::steady_clock;
using Phase = std::chrono::nanoseconds Timing::*;

/// Times one call of the router, and tells the observer at its end. With no observer it does nothing.
class Trace {
 public:
  struct Counts {
    std::atomic<int> directory_calls;
    std::atomic<int> round_trips;
    std::atomic<int> redirects;
  };

  Trace(const Observer& observer, std::string_view operation);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  static void count(std::atomic<int> Counts::* what) {
    if (counts != nullptr) ++(counts->*what);
  }

  /// Nothing is counted while one exists.
  class Uncounted {
   public:
    Uncounted() = default;
    Uncounted(const Uncounted&) = delete;
    Uncounted& operator=(const Uncounted&) = delete;
    ~Uncounted() { counts = outer_; }

   private:
    Counts* outer_ = std::exchange(counts, nullptr);
  };

  /// A thread that works for another takes over that one's value.
  static inline thread_local Counts* counts = nullptr;

 private:
  friend class InPhase;
  /// Gives the phase that ends.
  Phase enter(Phase next);

  static inline thread_local Trace* current = nullptr;

  const Observer& observer_;
  Trace* outer_ = current;
  Counts* outer_counts_ = counts;
  Counts counts_{};
  Timing timing_;
  Phase phase_ = &Timing::placement;
  Clock::time_point since_;
  int exceptions_ = 0;
};

class InPhase {
 public:
  explicit InPhase(Phase phase) : outer_(trace_ != nullptr ? trace_->enter(phase) : nullptr) {}
  InPhase(const InPhase&) = delete;
  InPhase& operator=(const InPhase&) = delete;
  ~InPhase() {
    if (trace_ != nullptr) trace_->enter(outer_);
  }

 private:
  Trace* trace_ = Trace::current;
  Phase outer_;
};

}  // namespace skerry::shard
