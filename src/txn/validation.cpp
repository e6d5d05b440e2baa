#include "txn/validation.h"

namespace skerry::txn {

std::optional<storage::TreeId> find_conflict(const storage::ReadSet& reads, const Snapshot& snapshot,
                                             const State& latest) {
  for (const auto& generation : latest.generations) {
    if (const auto tree = reads.find_change(*generation, snapshot.position)) return tree;
  }
  const storage::Checkpoint& checkpoint = *latest.checkpoint;
  if (checkpoint.header.last_commit <= snapshot.position) return std::nullopt;

  const uint64_t first_held = snapshot.state->checkpoint->header.log_generation;
  bool has_all_commits = true;
  for (uint64_t number = storage::generation_of(snapshot.position);
       has_all_commits && number < checkpoint.header.log_generation; ++number) {
    const size_t index = number - first_held;
    has_all_commits =
        index < snapshot.state->generations.size() && snapshot.state->generations[index]->is_sealed();
    if (!has_all_commits) break;
    if (const auto tree = reads.find_change(*snapshot.state->generations[index], snapshot.position))
      return tree;
  }
  if (has_all_commits) return std::nullopt;
  for (const storage::ReadSet::Range& range : reads.ranges()) {
    const storage::StoredTree* tree = checkpoint.find(range.tree);
    if (tree != nullptr && tree->last_change > snapshot.position) return range.tree;
  }
  return std::nullopt;
}

}  // namespace skerry::txn
