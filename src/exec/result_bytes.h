#pragma once

#include <algorithm>

#include "base/arena.h"
#include "exec/context.h"

namespace skerry::exec {

/// Holds the texts and blobs of one batch's results, counted against the memory limit.
class ResultBytes final : public Releasable {
 public:
  explicit ResultBytes(Context& context) : context_(context), reservation_(context.budget) {}

  /// Invalidates the previous batch's bytes.
  Arena& restart() {
    arena_.clear();
    return arena_;
  }
  Arena& arena() { return arena_; }
  /// Call after allocating.
  void account() {
    if (constexpr size_t kSmallBytes = size_t{32} << 10; arena_.reserved_bytes() > kSmallBytes) [[unlikely]] {
      release_after_run(context_);
      largest_on_thread = std::max(largest_on_thread, arena_.reserved_bytes());
      // A lone value is let through, since nothing could make it smaller.
      reservation_.require(arena_.reserved_bytes() - arena_.newest_block_bytes(), "a batch of long values");
    }
  }

  /// Lets an operator see how much its expressions allocated.
  static inline thread_local size_t largest_on_thread = 0;

 private:
  void release() override {
    arena_.release();
    reservation_.record(0);
  }

  Context& context_;
  Arena arena_;
  Reservation reservation_;
};

}  // namespace skerry::exec
