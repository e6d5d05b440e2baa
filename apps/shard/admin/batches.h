#pragma once

#include <functional>
#include <map>
#include <vector>

namespace skerry::shard {

/// Gathers items by their destination, and hands them on a few hundred at a time.
template <typename Destination, typename Item>
class Batches {
 public:
  using Send = std::function<void(const Destination&, const std::vector<Item>&)>;
  explicit Batches(Send send) : send_(std::move(send)) {}

  void add(const Destination& destination, Item item) {
    std::vector<Item>& items = waiting_[destination];
    items.push_back(std::move(item));
    if (items.size() < size) return;
    send_(destination, items);
    items.clear();
  }

  void flush() {
    for (const auto& [destination, items] : waiting_) {
      if (!items.empty()) send_(destination, items);
    }
    waiting_.clear();
  }

  size_t size = 256;

 private:
  Send send_;
  std::map<Destination, std::vector<Item>> waiting_;
};

}  // namespace skerry::shard
