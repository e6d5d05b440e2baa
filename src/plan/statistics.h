#pragma once

#include <map>
#include <vector>

#include "catalog/table.h"
#include "storage/view.h"

namespace skerry::plan {

/// What the planner knows of the data. It comes from the trees themselves, whose nodes count the rows below
/// them, so it is never stale and needs no ANALYZE.
class Statistics {
 public:
  /// The view is used only while the plan is made.
  explicit Statistics(const storage::View& view) : view_(view) {}

  double rows(const catalog::Table& table);
  /// The typical number of rows that share a value of the index's leading columns.
  double rows_per_key(const catalog::Table& table, const catalog::Index& index, size_t column_count);
  /// The bytes of a typical row, long values included.
  double row_bytes(const catalog::Table& table) const;
  double distinct_values(const catalog::Table& table, size_t position);

  /// Whether a table that the plan depends on has since grown or shrunk severalfold.
  bool has_shifted(const storage::View& now) const { return !sizes_.empty() && any_has_shifted(now); }

 private:
  bool any_has_shifted(const storage::View& now) const;

  const storage::View& view_;
  std::vector<std::pair<storage::TreeId, uint64_t>> sizes_;
  std::map<std::pair<storage::TreeId, size_t>, double> rows_per_key_;
  std::map<std::pair<storage::TreeId, size_t>, double> distinct_values_;
};

}  // namespace skerry::plan
