#include "storage/read_set.h"

#include <algorithm>

namespace skerry::storage {
namespace {

constexpr size_t kMostRanges = size_t{1} << 16;
constexpr size_t kMostKeyBytes = size_t{4} << 20;

bool is_newer(const ChangeTree::Entry* entry, uint64_t stamp) {
  const Version* newest = entry != nullptr ? entry->newest.load(std::memory_order_acquire) : nullptr;
  return newest != nullptr && newest->stamp > stamp;
}

bool has_newer(const ChangeTree& rows, const ReadSet::Range& range, uint64_t stamp) {
  if (range.is_single_key) return is_newer(rows.find(range.lower), stamp);
  ChangeTree::Cursor cursor;
  for (cursor.seek(rows, range.lower); cursor.entry() != nullptr; cursor.next()) {
    if (range.upper && cursor.entry()->key() >= *range.upper) break;
    if (is_newer(cursor.entry(), stamp)) return true;
  }
  return false;
}

}  // namespace

void ReadSet::add(Range range) {
  if (range.upper && *range.upper <= range.lower) return;
  const std::lock_guard lock(mutex_);
  if (ranges_.size() >= kMostRanges || keys_.reserved_bytes() >= kMostKeyBytes) widen();
  if (range.upper) range.upper->bytes = keys_.copy(range.upper->bytes);
  if (!ranges_.empty() && ranges_.back().tree == range.tree && !range.is_single_key &&
      ranges_.back().upper == range.lower) {
    ranges_.back().upper = range.upper;  // A scan's next batch.
    return;
  }
  range.lower.bytes = keys_.copy(range.lower.bytes);
  ranges_.push_back(range);
}

// To stay small, the tree that was read most counts as read whole.
void ReadSet::widen() {
  std::ranges::sort(ranges_, {}, &Range::tree);
  std::span<Range> longest;
  for (auto first = ranges_.begin(); first != ranges_.end();) {
    const auto end = std::ranges::upper_bound(first, ranges_.end(), first->tree, {}, &Range::tree);
    if (end - first > std::ssize(longest)) longest = {first, end};
    first = end;
  }
  if (longest.empty()) return;
  const TreeId tree = longest[0].tree;
  std::erase_if(ranges_, [&](const Range& range) { return range.tree == tree; });
  ranges_.push_back({tree, Key{}, std::nullopt, false});
  Arena kept;
  for (Range& range : ranges_) {
    range.lower.bytes = kept.copy(range.lower.bytes);
    if (range.upper) range.upper->bytes = kept.copy(range.upper->bytes);
  }
  keys_ = std::move(kept);
}

void ReadSet::clear() {
  ranges_.clear();
  if (constexpr size_t kFewRanges = 512; ranges_.capacity() > kFewRanges) ranges_.shrink_to_fit();
  keys_.release();
}

std::optional<TreeId> ReadSet::find_change(const ChangeSet& changes, uint64_t stamp) const {
  for (const Range& range : ranges_) {
    const ChangeSet::Tree* tree = changes.find_tree(range.tree);
    if (tree != nullptr && tree->last_stamp > stamp && has_newer(tree->rows, range, stamp)) return range.tree;
  }
  return std::nullopt;
}

}  // namespace skerry::storage
