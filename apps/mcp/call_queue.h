#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "mcp/service.h"

namespace skerry::mcp {

/// Runs calls in order on a thread of its own, so that the reader of the input stays free for pings and
/// cancellations. A second thread interrupts a call that is cancelled or past the service's time limit.
class CallQueue {
 public:
  struct Call {
    std::string id;
    /// Neither may throw. `reply` gets what `run` returned, unless the call was cancelled.
    std::function<std::string()> run;
    std::function<void(const std::string&)> reply;
  };

  explicit CallQueue(const Service& service);
  /// Finishes the calls that it has.
  ~CallQueue();

  /// Waits while the queue is full.
  void add(Call call);
  /// Does nothing if no such call is running or waiting.
  void cancel(const std::string& id);

 private:
  using Clock = std::chrono::steady_clock;

  struct Running {
    std::string id;
    Clock::time_point deadline;
    bool is_cancelled = false;
  };

  std::optional<Call> start_next();
  /// False if the call was cancelled.
  bool end_running();
  void work();
  void watch();

  const Service& service_;
  std::mutex mutex_;
  std::condition_variable queue_changed_;
  std::condition_variable watcher_needed_;
  std::deque<Call> waiting_;
  std::optional<Running> running_;
  bool is_watcher_idle_ = false;
  bool is_closed_ = false;
  bool is_drained_ = false;
  std::thread worker_;
  std::thread watcher_;
};

}  // namespace skerry::mcp
