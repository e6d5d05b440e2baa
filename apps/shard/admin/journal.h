#pragma once

#include <string>
#include <vector>

#include "shard.h"

namespace skerry::shard {

/// A row of skerry_moves. The source has it from the claim on. The target has it from the commit of the
/// copied rows until they are published or deleted again.
struct JournalEntry {
  /// The last that is done.
  enum class Stage : uint8_t { Claim, Copy, Verify, CutOver, Publish, Retire, Undone };

  Sql insertion() const;
  Sql deletion() const;
  /// Records the stage here and, when the statement runs, on the shard.
  Sql reach(Stage next);
  std::string describe() const;

  int64_t id = 0;
  std::string source;
  std::string target;
  Stage stage = Stage::Claim;
  /// In which the target will own the keys.
  int64_t epoch = 0;
  bool is_pinned = false;
  std::vector<Key> keys{};
};

const char* name_of(JournalEntry::Stage stage);
/// Those that are neither retired nor undone, of which this shard is the source or the target.
std::vector<JournalEntry> open_entries(Shard& shard);
/// Keeps the latest hundred of the others.
Sql trim_journal();

}  // namespace skerry::shard
