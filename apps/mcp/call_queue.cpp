#include "mcp/call_queue.h"

#include <algorithm>
#include <utility>

namespace skerry::mcp {
namespace {

constexpr size_t kMostWaitingCalls = 64;
/// An interrupt that falls between two statements is lost, and so it is repeated.
constexpr std::chrono::milliseconds kInterruptInterval{2};

}  // namespace

CallQueue::CallQueue(const Service& service)
    : service_(service), worker_([this] { work(); }), watcher_([this] { watch(); }) {}

CallQueue::~CallQueue() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  queue_changed_.notify_all();
  worker_.join();
  watcher_.join();
}

void CallQueue::add(Call call) {
  std::unique_lock lock(mutex_);
  queue_changed_.wait(lock, [&] { return waiting_.size() < kMostWaitingCalls; });
  waiting_.push_back(std::move(call));
  lock.unlock();
  queue_changed_.notify_all();
}

void CallQueue::cancel(const std::string& id) {
  // It outlives the lock, since dropping a call may send the rest of its batch.
  Call dropped;
  const std::lock_guard lock(mutex_);
  if (running_ && running_->id == id) {
    running_->is_cancelled = true;
    running_->deadline = Clock::now();
    watcher_needed_.notify_one();
  } else if (const auto found = std::ranges::find(waiting_, id, &Call::id); found != waiting_.end()) {
    dropped = std::move(*found);
    waiting_.erase(found);
  }
}

std::optional<CallQueue::Call> CallQueue::start_next() {
  std::unique_lock lock(mutex_);
  queue_changed_.wait(lock, [&] { return is_closed_ || !waiting_.empty(); });
  is_drained_ = waiting_.empty();
  // Otherwise it wakes at the deadline of an earlier call, so a quick call costs no switch to it.
  if (is_watcher_idle_ || is_drained_) watcher_needed_.notify_one();
  if (is_drained_) return std::nullopt;
  Call call = std::move(waiting_.front());
  waiting_.pop_front();
  running_ = Running{call.id, Clock::now() + service_.time_limit};
  queue_changed_.notify_all();
  return call;
}

bool CallQueue::end_running() {
  const std::lock_guard lock(mutex_);
  return !std::exchange(running_, std::nullopt)->is_cancelled;
}

void CallQueue::work() {
  while (const std::optional<Call> call = start_next()) {
    const std::string result = call->run();
    if (end_running()) call->reply(result);
  }
}

void CallQueue::watch() {
  std::unique_lock lock(mutex_);
  while (!is_drained_) {
    is_watcher_idle_ = !running_;
    if (!running_) {
      watcher_needed_.wait(lock);
    } else if (const Clock::time_point deadline = running_->deadline; Clock::now() < deadline) {
      watcher_needed_.wait_until(lock, deadline);
    } else {
      service_.interrupt();  // Under the lock, so that it cannot hit the next call.
      watcher_needed_.wait_for(lock, kInterruptInterval);
    }
  }
}

}  // namespace skerry::mcp
