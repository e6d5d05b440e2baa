#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "skerry/shard/error.h"

namespace skerry::shard {

using Failures = std::vector<std::optional<ShardError>>;

/// Calls `work` with each number below `count`, all at once, and gives the error of each.
Failures try_in_parallel(size_t count, const std::function<void(size_t)>& work);
/// Throws one error for all that there are.
void throw_any(const Failures& failures);

inline void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  throw_any(try_in_parallel(count, work));
}

}  // namespace skerry::shard
