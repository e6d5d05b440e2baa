#include "plan/statistics.h"

#include <algorithm>
#include <array>

#include "storage/key_codec.h"
#include "storage/tree_scanner.h"

namespace skerry::plan {
namespace {

using storage::Key;

/// A smaller table is planned as if it had this many rows: any plan is quick on it, and it may grow.
constexpr uint64_t kFewestRows = 16;

uint64_t size_of(const storage::View& view, storage::TreeId tree) {
  return std::max(view.tree(tree).rows_at_most(), kFewestRows);
}

std::string_view prefix_of(std::string_view key, size_t column_count) {
  size_t size = 0;
  for (size_t i = 0; i < column_count; ++i) size += storage::key_value_size(key.substr(size));
  return key.substr(0, size);
}

/// From a short run of keys that starts at `start`, or if they are all alike from the ranks at the ends of
/// theirs.
double sample_rows_per_key(const storage::TreeView& tree, Key start, size_t column_count) {
  constexpr size_t kSampleKeys = 64;
  storage::TreeScanner scanner;
  scanner.open(tree, false);
  if (!start.bytes.empty()) scanner.set_lower(start);
  const size_t count = scanner.next(kSampleKeys);
  std::string prefix;
  size_t distinct = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view next = prefix_of(scanner.key(i).bytes, column_count);
    if (next != prefix) ++distinct;
    prefix = next;
  }
  if (distinct != 1) return count == 0 ? 1 : static_cast<double>(count) / static_cast<double>(distinct);
  const uint64_t first = storage::stored_rank(tree, Key::of_bytes(prefix));
  return static_cast<double>(std::max<uint64_t>(
      count, storage::stored_rank(tree, Key::of_bytes(prefix + storage::kAbovePrefix)) - first));
}

}  // namespace

double Statistics::rows(const catalog::Table& table) {
  auto known = std::ranges::find(sizes_, table.tree, &decltype(sizes_)::value_type::first);
  if (known == sizes_.end()) known = sizes_.insert(known, {table.tree, size_of(view_, table.tree)});
  return static_cast<double>(known->second);
}

double Statistics::rows_per_key(const catalog::Table& table, const catalog::Index& index,
                                size_t column_count) {
  if (index.is_unique && column_count == index.columns.size()) return 1;
  const auto [known, is_new] = rows_per_key_.try_emplace({index.tree, column_count});
  if (!is_new) return known->second;
  const storage::TreeView tree = view_.tree(index.tree);
  std::array<double, 3> samples{};
  for (size_t i = 0; i < samples.size(); ++i) {
    const storage::OwnedKey start =
        tree.stored != nullptr
            ? storage::leaf_start_at_rank(tree, tree.stored->rows * (i + 1) / (samples.size() + 1))
            : storage::OwnedKey();
    samples[i] = sample_rows_per_key(tree, start.view(), column_count);
  }
  std::ranges::sort(samples);
  known->second = std::min(samples[1], rows(table));
  return known->second;
}

std::optional<double> Statistics::distinct_values(const catalog::Table& table, size_t position) {
  if (table.is_rowid(position)) return rows(table);
  for (const catalog::Index& index : table.indexes) {
    if (index.columns[0].column == position) return rows(table) / rows_per_key(table, index, 1);
  }
  return std::nullopt;
}

bool Statistics::any_has_shifted(const storage::View& now) const {
  constexpr uint64_t kSeveralfold = 4;
  return std::ranges::any_of(sizes_, [&](const auto& planned) {
    const uint64_t size = size_of(now, planned.first);
    return size > planned.second * kSeveralfold || size * kSeveralfold < planned.second;
  });
}

}  // namespace skerry::plan
