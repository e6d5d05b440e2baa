#pragma once

#include <functional>

#include "fan_out/merge.h"

namespace skerry::shard {

/// What only the shards know about a query's names.
struct Names {
  std::function<bool(const std::string&)> is_aggregate;
  /// Whether one of the query's tables has it.
  std::function<bool(const std::string&)> is_column;
};

bool has_aggregate(Tokens expression, const Names& names);
/// The expression that a term of GROUP BY stands for.
Tokens grouped_expression(const Select& select, Tokens term, const Names& names);

/// Has each shard aggregate its own rows, and then aggregates those.
Result aggregate_in_two_steps(Cluster& cluster, const Select& select, std::span<const Value> parameters,
                              const Names& names);

}  // namespace skerry::shard
