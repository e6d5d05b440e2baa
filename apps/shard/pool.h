#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "errors.h"
#include "trace.h"

namespace skerry::shard {

/// Lends out connections. T has `bool can_be_kept()`, asked on its return, and `bool is_alive()`, asked
/// before it is lent again.
template <typename T>
class Pool {
 public:
  struct Return {
    Pool* pool;
    void operator()(T* item) const { pool->take_back(std::unique_ptr<T>(item)); }
  };
  using Loan = std::unique_ptr<T, Return>;

  /// With a size of 0, each loan is a new connection, and there is no limit.
  Pool(size_t size, Clock::duration timeout, std::function<std::unique_ptr<T>()> open)
      : size_(size), timeout_(timeout), open_(std::move(open)) {}

  /// Null if all stay in use until the time is up.
  Loan borrow() {
    std::unique_ptr<T> item;
    {
      std::unique_lock lock(mutex_);
      const auto has_room = [&] { return size_ == 0 || lent_ < size_; };
      if (!has_room() && !returned_.wait_for(lock, timeout_, has_room)) return Loan(nullptr, {this});
      ++lent_;
      if (!idle_.empty()) {
        item = std::move(idle_.back());
        idle_.pop_back();
      }
    }
    try {
      if (item == nullptr || !item->is_alive()) item = open_();
    } catch (...) {
      take_back(nullptr);
      throw;
    }
    return Loan(item.release(), {this});
  }

  void close_idle() {
    const std::lock_guard lock(mutex_);
    idle_.clear();
  }

 private:
  void take_back(std::unique_ptr<T> item) {
    const bool is_kept = item != nullptr && size_ != 0 && item->can_be_kept();
    const std::lock_guard lock(mutex_);
    if (is_kept) idle_.push_back(std::move(item));
    --lent_;
    returned_.notify_one();
  }

  size_t size_;
  Clock::duration timeout_;
  std::function<std::unique_ptr<T>()> open_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<T>> idle_;
  size_t lent_ = 0;
};

}  // namespace skerry::shard
