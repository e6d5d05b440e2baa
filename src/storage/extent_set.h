#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace skerry::storage {

/// Disjoint byte ranges of the file. Neighbours are joined.
class ExtentSet {
 public:
  void add(uint64_t offset, uint64_t size);
  void add_all(const ExtentSet& other);
  /// Removes the range if it lies wholly in the set, and says whether it did.
  bool remove(uint64_t offset, uint64_t size);
  /// The start of the smallest extent that has room for `size`.
  std::optional<uint64_t> best_fit(uint64_t size) const;

  /// Sizes by offset.
  const std::map<uint64_t, uint64_t>& extents() const { return by_offset_; }

 private:
  void insert(uint64_t offset, uint64_t size);
  void erase(std::map<uint64_t, uint64_t>::iterator extent);

  std::map<uint64_t, uint64_t> by_offset_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;
};

}  // namespace skerry::storage
