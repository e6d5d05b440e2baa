#pragma once

#include <functional>
#include <string_view>

namespace skerry::shard {

/// For tests and benchmarks, which must show that each safeguard is what prevents its fault. No setting
/// reaches these.
struct Controls {
  bool guards_writes = true;
  bool checks_reads = true;
  bool checks_ledger = true;
  bool checks_lease = true;
  bool renews_lease = true;
  bool compares_topology = true;
  /// Called after each step of a move or of a change of topology.
  std::function<void(std::string_view step)> after_step{};
};

}  // namespace skerry::shard
