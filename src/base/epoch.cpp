#include "base/epoch.h"

#include <algorithm>

namespace skerry {

EpochGuard::Reader* EpochGuard::enrol() {
  struct Departure {
    ~Departure() {
      this_thread_->taken.store(false);
      this_thread_ = nullptr;
    }
  };
  Reader* reader = readers_.load();
  while (reader != nullptr && reader->taken.exchange(true)) reader = reader->next;
  if (reader == nullptr) {
    reader = new Reader;
    reader->next = readers_.load();
    while (!readers_.compare_exchange_weak(reader->next, reader)) {
    }
  }
  this_thread_ = reader;
  static thread_local const Departure departure;
  return reader;
}

uint64_t EpochGuard::oldest_active() {
  if (const auto fence = fence_readers_.load(); fence != nullptr && !fence()) {
    // Readers fence for themselves from now on, and nothing is freed this time.
    fence_readers_.store(nullptr);
    return 0;
  }
  uint64_t oldest = kOutside;
  for (const Reader* reader = readers_.load(); reader != nullptr; reader = reader->next) {
    oldest = std::min(oldest, reader->epoch.load());
  }
  return oldest;
}

void EpochGuard::reset_after_fork() {
  for (Reader* reader = readers_.load(); reader != nullptr; reader = reader->next) {
    if (reader == this_thread_) continue;
    reader->epoch.store(kOutside);
    reader->taken.store(false);
  }
}

}  // namespace skerry
