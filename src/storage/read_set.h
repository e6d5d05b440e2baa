#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "storage/change_set.h"

namespace skerry::storage {

/// The keys and key ranges that a transaction has read, whether or not it found rows there. A query's threads
/// may add to it at once.
class ReadSet {
 public:
  struct Range {
    TreeId tree;
    Key lower;
    /// Exclusive, except for a single key.
    std::optional<Key> upper;
    bool is_single_key;
  };

  void add_key(TreeId tree, Key key) { add({tree, key, std::nullopt, true}); }
  void add_range(TreeId tree, Key lower, std::optional<Key> upper) { add({tree, lower, upper, false}); }
  void clear();

  /// A tree in which `changes` has a version newer than `stamp` at a key that was read.
  std::optional<TreeId> find_change(const ChangeSet& changes, uint64_t stamp) const;
  const std::vector<Range>& ranges() const { return ranges_; }

 private:
  void add(Range range);
  void widen();

  std::mutex mutex_;
  std::vector<Range> ranges_;
  Arena keys_;
};

}  // namespace skerry::storage
