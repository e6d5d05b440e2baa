#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cluster.h"
#include "fan_out/select.h"

namespace skerry::shard {

/// The name of a column of the shards' partial answers, from 0.
inline std::string part_name(size_t column) { return "part_" + std::to_string(column + 1); }

/// A query over the rows that the shards gave.
struct Merge {
  /// The query is `head FROM the rows tail`.
  Sql head;
  Sql tail;
  /// A query that gives no rows, but the columns with their types and collations.
  Sql shape;
  size_t width = 0;
  std::vector<Value> values{};
  /// It only compares, counts and adds, which all dialects do alike.
  bool is_plain = true;
};

/// Runs it in memory where that gives the same answer, and otherwise on a shard, which alone knows its
/// collations, decimals and functions. `kinds` has one entry for each column.
Result run_merge(Cluster& cluster, const Merge& merge, std::span<const Column> kinds);

/// What follows a term of ORDER BY, so that it sorts alike in memory and on the shards.
std::string direction_of(const OrderTerm& term, Dialect dialect);

}  // namespace skerry::shard
