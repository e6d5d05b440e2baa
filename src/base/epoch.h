#pragma once

// Epoch-based reclamation: readers follow pointers to shared objects without writing shared memory, and an
// unlinked object is freed once every reader that could have seen it has left.

#include <atomic>
#include <cstdint>

namespace skerry {

/// While one lives, nothing that this thread can reach is freed. Hold it briefly. Guards nest.
class EpochGuard {
 public:
  EpochGuard() {
    Reader* reader = this_thread_ != nullptr ? this_thread_ : enrol();
    if (reader->epoch.load(std::memory_order_relaxed) == kOutside) {
      const uint64_t epoch = current_.load(std::memory_order_acquire);
      if (fence_readers_.load(std::memory_order_relaxed) != nullptr) [[likely]] {
        reader->epoch.store(epoch, std::memory_order_release);
        std::atomic_signal_fence(std::memory_order_seq_cst);
      } else {
        reader->epoch.store(epoch);
      }
      outermost_ = reader;
    }
  }
  EpochGuard(const EpochGuard&) = delete;
  EpochGuard& operator=(const EpochGuard&) = delete;
  ~EpochGuard() {
    if (outermost_ != nullptr) outermost_->epoch.store(kOutside, std::memory_order_release);
  }

  /// Call after unlinking objects. They may be freed once oldest_active() exceeds the result.
  static uint64_t advance() { return current_.fetch_add(1); }
  static uint64_t oldest_active();
  /// Moves the cost of a memory fence from readers, where it keeps successive look-ups from overlapping, to
  /// oldest_active(). `fence` must act as one on every thread, and say whether it did.
  static void fence_readers_with(bool (*fence)()) { fence_readers_.store(fence); }
  /// The parent's other threads do not exist in a forked child, and so never leave.
  static void reset_after_fork();

 private:
  static constexpr uint64_t kOutside = UINT64_MAX;

  struct alignas(64) Reader {
    std::atomic<uint64_t> epoch{kOutside};
    std::atomic<bool> taken{true};
    Reader* next = nullptr;
  };
  static Reader* enrol();

  static inline std::atomic<uint64_t> current_{1};
  static inline std::atomic<bool (*)()> fence_readers_{nullptr};
  static inline std::atomic<Reader*> readers_{nullptr};
  static inline thread_local Reader* this_thread_ = nullptr;

  Reader* outermost_ = nullptr;
};

}  // namespace skerry
