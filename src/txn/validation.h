#pragma once

#include "txn/replica.h"

namespace skerry::txn {

/// A tree in which a commit after `snapshot`, up to `latest`, changed something that was read. The caller
/// holds the write lock.
///
/// Commits that are still in memory are checked key by key. For those that are known only from a checkpoint,
/// such as a bulk load, any change to a tree counts.
std::optional<storage::TreeId> find_conflict(const storage::ReadSet& reads, const Snapshot& snapshot,
                                             const State& latest);

}  // namespace skerry::txn
