#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <string_view>

namespace skerry::test {

/// The contents of a file. Holes cost nothing, and copies share the blocks that neither has changed.
class SparseBytes {
 public:
  uint64_t size() const { return size_; }

  void resize(uint64_t size) {
    if (size < size_) {
      blocks_.erase(blocks_.lower_bound((size + kBlockBytes - 1) / kBlockBytes), blocks_.end());
      if (blocks_.contains(size / kBlockBytes)) {
        Block& last = own(size / kBlockBytes);
        std::fill(last.begin() + size % kBlockBytes, last.end(), '\0');
      }
    }
    size_ = size;
  }
  void grow_to(uint64_t size) { size_ = std::max(size_, size); }

  size_t read(uint64_t offset, std::span<char> into) const {
    const uint64_t end = std::min(size_, offset + into.size());
    if (end <= offset) return 0;
    std::memset(into.data(), 0, end - offset);
    for (auto at = blocks_.lower_bound(offset / kBlockBytes);
         at != blocks_.end() && at->first * kBlockBytes < end; ++at) {
      const uint64_t from = std::max(offset, at->first * kBlockBytes);
      const uint64_t to = std::min(end, (at->first + 1) * kBlockBytes);
      std::memcpy(&into[from - offset], at->second->data() + from % kBlockBytes, to - from);
    }
    return end - offset;
  }

  void write(uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
      const size_t at = offset % kBlockBytes;
      const size_t count = bytes.copy(own(offset / kBlockBytes).data() + at, kBlockBytes - at);
      bytes.remove_prefix(count);
      grow_to(offset += count);
    }
  }

  /// How much of this range lies before its first hole.
  size_t allocated_prefix(uint64_t offset, size_t size) const {
    uint64_t at = offset;
    while (at < offset + size && blocks_.contains(at / kBlockBytes)) at += kBlockBytes - at % kBlockBytes;
    return std::min<uint64_t>(size, at - offset);
  }

 private:
  static constexpr size_t kBlockBytes = 4096;
  using Block = std::array<char, kBlockBytes>;

  Block& own(uint64_t number) {
    std::shared_ptr<Block>& block = blocks_[number];
    if (block.use_count() != 1) block = block ? std::make_shared<Block>(*block) : std::make_shared<Block>();
    return *block;
  }

  std::map<uint64_t, std::shared_ptr<Block>> blocks_;
  uint64_t size_ = 0;
};

}  // namespace skerry::test
