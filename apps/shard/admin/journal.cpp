#include "admin/journal.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace skerry::shard {
namespace {

constexpr const char* kStageNames[] = {"claim", "copy", "verify", "cut over", "publish", "retire", "undone"};

}  // namespace

const char* name_of(JournalEntry::Stage stage) { return kStageNames[static_cast<size_t>(stage)]; }

Sql JournalEntry::insertion() const {
  std::string lines;
  for (const Key& key : keys) lines += key.text() + '\n';
  return {"INSERT INTO skerry_moves VALUES (?, ?, ?, ?, ?, ?, ?)",
          id,
          source,
          target,
          name_of(stage),
          epoch,
          is_pinned,
          lines};
}

Sql JournalEntry::deletion() const { return {"DELETE FROM skerry_moves WHERE id = ?", id}; }

Sql JournalEntry::reach(Stage next) {
  stage = next;
  return {"UPDATE skerry_moves SET step = ? WHERE id = ?", name_of(stage), id};
}

std::string JournalEntry::describe() const {
  return fmt::format("the move of {} from {} to {}",
                     keys.size() == 1 ? "key " + keys[0].text() : fmt::format("{} keys", keys.size()), source,
                     target);
}

std::vector<JournalEntry> open_entries(Shard& shard) {
  const Result rows =
      shard.read(Sql("SELECT id, source, target, step, epoch, is_pinned, shard_keys FROM skerry_moves "
                     "WHERE step NOT IN ('retire', 'undone') ORDER BY id"));
  std::vector<JournalEntry> entries;
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto* stage = std::ranges::find(kStageNames, rows.at(row, 3).to_string());
    if (stage == std::end(kStageNames))
      fail_at(shard.name(), Fault::Inconsistent, "its journal has an unknown step");
    JournalEntry entry{rows.at(row, 0).to_integer(), rows.at(row, 1).to_string(),
                       rows.at(row, 2).to_string(),  static_cast<JournalEntry::Stage>(stage - kStageNames),
                       rows.at(row, 4).to_integer(), rows.at(row, 5).to_integer() != 0};
    std::istringstream lines(rows.at(row, 6).to_string());
    for (std::string key; std::getline(lines, key);) entry.keys.emplace_back(key);
    entries.push_back(std::move(entry));
  }
  return entries;
}

Sql trim_journal() {
  return "DELETE FROM skerry_moves WHERE step IN ('retire', 'undone') AND id < "
         "(SELECT min(id) FROM (SELECT id FROM skerry_moves ORDER BY id DESC LIMIT 100) AS latest)";
}

}  // namespace skerry::shard
