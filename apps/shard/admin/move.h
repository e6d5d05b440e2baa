// The stages of a move, and what recovery does after each:
//
//   claim     The source's journal names the keys.                                            Undo, and start
//   again. copy      The rows are in an open transaction on the target, which nobody sees.           The
//   same. verify    They read back as they were read.                                               The same.
//             The source takes the keys' locks, and tables that have changed are copied again.
//             The target commits, with a journal entry of its own.                            The same.
//   cut over  One transaction on the source deletes the rows and leaves tombstones.           Go on.
//   publish   The target, the key's home and the directory learn of the new owner.            Go on.
//   retire    The entry is closed.

#pragma once

#include "admin/journal.h"
#include "admin/maintenance.h"

namespace skerry::shard {

struct Move {
  size_t source;
  size_t target;
  std::vector<Key> keys{};
  /// In which the source owns each.
  std::vector<int64_t> epochs{};
  bool is_pinned = false;
};

/// A key, and the epoch in which its shard owns it.
using Owned = std::pair<Key, int64_t>;
Move move_of(size_t source, size_t target, std::span<const Owned> keys);

/// After a failure the keys are where they were, unless a shard is gone and recovery has to see to that.
/// Throws Fault::Stale if one has left the source meanwhile.
void run_move(Maintenance& maintenance, const Move& move);
/// For keys that have rows on the target and none on the source. Gives those that have rows on both.
std::vector<Key> reassign(Maintenance& maintenance, Move move);

/// Keeps a key where it is.
void pin(Maintenance& maintenance, const Key& key, Route owner);

/// Tells all who must know that `owner` has the keys.
void publish(Maintenance& maintenance, size_t owner, std::span<const KeyRecord> records,
             const Steps& also = {});
/// Completes a move that has cut over, and otherwise undoes it. True for the first.
bool settle_move(Maintenance& maintenance, JournalEntry entry);

}  // namespace skerry::shard
