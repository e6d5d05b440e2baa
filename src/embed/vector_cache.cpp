#include "embed/vector_cache.h"

#include <algorithm>

namespace skerry::embed {

size_t VectorCache::Entry::bytes() const {
  constexpr size_t kNodeBytes = 160;
  return kNodeBytes + tokens.size() * sizeof(Token) + vector.size() * sizeof(float);
}

bool VectorCache::find(const Tokens& tokens, float* out) {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key_of(tokens));
  if (found == by_key_.end()) return false;
  newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
  std::ranges::copy(found->second->vector, out);
  return true;
}

void VectorCache::add(const Tokens& tokens, std::span<const float> vector) {
  std::list<Entry> added{{tokens, {vector.begin(), vector.end()}}};
  const std::lock_guard lock(mutex_);
  if (!by_key_.emplace(key_of(added.front().tokens), added.begin()).second) return;
  bytes_ += added.front().bytes();
  newest_first_.splice(newest_first_.begin(), added);
  while (bytes_ > most_bytes_) {
    bytes_ -= newest_first_.back().bytes();
    by_key_.erase(key_of(newest_first_.back().tokens));
    newest_first_.pop_back();
  }
}

}  // namespace skerry::embed
