#include "storage/extent_set.h"

namespace skerry::storage {

void ExtentSet::insert(uint64_t offset, uint64_t size) {
  if (size == 0) return;
  by_offset_.emplace(offset, size);
  by_size_.emplace(size, offset);
}

void ExtentSet::erase(std::map<uint64_t, uint64_t>::iterator extent) {
  by_size_.erase({extent->second, extent->first});
  by_offset_.erase(extent);
}

void ExtentSet::add(uint64_t offset, uint64_t size) {
  if (const auto after = by_offset_.find(offset + size); after != by_offset_.end()) {
    size += after->second;
    erase(after);
  }
  if (auto before = by_offset_.lower_bound(offset); before != by_offset_.begin()) {
    --before;
    if (before->first + before->second == offset) {
      offset = before->first;
      size += before->second;
      erase(before);
    }
  }
  insert(offset, size);
}

void ExtentSet::add_all(const ExtentSet& other) {
  for (const auto& [offset, size] : other.by_offset_) add(offset, size);
}

bool ExtentSet::remove(uint64_t offset, uint64_t size) {
  auto holder = by_offset_.upper_bound(offset);
  if (holder == by_offset_.begin()) return false;
  --holder;
  const uint64_t start = holder->first;
  const uint64_t end = start + holder->second;
  if (offset + size > end) return false;
  erase(holder);
  insert(start, offset - start);
  insert(offset + size, end - offset - size);
  return true;
}

std::optional<uint64_t> ExtentSet::best_fit(uint64_t size) const {
  const auto found = by_size_.lower_bound({size, 0});
  return found != by_size_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace skerry::storage
