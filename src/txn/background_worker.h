#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>

namespace skerry::txn {

/// Runs one job on a thread of its own whenever asked. The thread starts at the first request. The job must
/// be one that can be skipped, and must not throw.
class BackgroundWorker {
 public:
  explicit BackgroundWorker(std::function<void()> job) : job_(std::move(job)) {}
  BackgroundWorker(const BackgroundWorker&) = delete;
  BackgroundWorker& operator=(const BackgroundWorker&) = delete;
  ~BackgroundWorker() { stop(); }

  void request() {
    const std::lock_guard lock(mutex_);
    if (is_stopping_) return;
    try {
      if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
    } catch (const std::system_error&) {
      return;
    }
    is_requested_ = true;
    changed_.notify_one();
  }

  void stop() {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    changed_.notify_one();
    if (thread_.joinable()) thread_.join();
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return is_requested_ || is_stopping_; });
      if (is_stopping_) return;
      is_requested_ = false;
      lock.unlock();
      job_();
      lock.lock();
    }
  }

  std::function<void()> job_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_requested_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace skerry::txn
