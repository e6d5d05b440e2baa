#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "skerry/shard/sql.h"

namespace skerry::shard {

/// A Claim, with the shard as its place in the topology. Epoch 0 is ownership by hash, which nothing records.
struct Route {
  size_t shard = 0;
  int64_t epoch = 0;
};

/// An entry may be out of date, which the shard then notices. When half the room is full, what has not been
/// used since the last such time is dropped.
class RouteCache {
 public:
  explicit RouteCache(size_t capacity) : half_(capacity / 2) {}

  std::optional<Route> find(const Key& key) {
    if (!has_any_) return std::nullopt;
    const std::lock_guard lock(mutex_);
    if (const auto found = recent_.find(key.text()); found != recent_.end()) return found->second;
    const auto found = older_.find(key.text());
    if (found == older_.end()) return std::nullopt;
    const Route route = found->second;
    insert(key, route);
    return route;
  }

  void put(const Key& key, Route route) {
    if (half_ == 0) return;
    const std::lock_guard lock(mutex_);
    has_any_ = true;
    insert(key, route);
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    recent_.clear();
    older_.clear();
  }

 private:
  void insert(const Key& key, Route route) {
    if (recent_.size() >= half_) older_ = std::exchange(recent_, {});
    Route& known = recent_.try_emplace(key.text(), route).first->second;
    if (route.epoch > known.epoch) known = route;
  }

  size_t half_;
  std::atomic<bool> has_any_ = false;
  std::mutex mutex_;
  std::unordered_map<std::string, Route> recent_;
  std::unordered_map<std::string, Route> older_;
};

}  // namespace skerry::shard
