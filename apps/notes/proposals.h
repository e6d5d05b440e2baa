#pragma once

// Changes to notes that an agent has asked for. Each waits as a file in .skerry/pending until a person
// decides, and any number of processes may propose and decide at once. Failures are NotesError.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "notes/folder.h"

namespace skerry::notes {

inline constexpr size_t kMostProposalBytes = size_t{512} << 10;
inline constexpr size_t kMostReasonBytes = 1000;
inline constexpr size_t kMostPendingProposals = 100;
/// Outside kStateFolder, which may be deleted at any time. A folder can have Git ignore it, and a file
/// cannot.
inline constexpr std::string_view kAuditFolder = ".skerry-audit";

/// All its texts are UTF-8.
struct Proposal {
  std::string id;
  /// As in "2024-02-29T12:00:00Z".
  std::string time;
  std::string path;
  std::string reason;
  /// Exactly what accepting it writes.
  std::string content;
  /// What the note held when the proposal was made. Nothing for a new note.
  std::optional<std::string> previous;
};

/// Changes no note. A new note is marked as generated, and one that had the mark keeps it.
Proposal propose(const Folder& folder, const std::string& path, const std::string& content,
                 const std::string& reason);

std::vector<std::string> pending_ids(const Folder& folder);
Proposal load_proposal(const Folder& folder, std::string_view id);
/// Why the proposal cannot be accepted as the folder is now. Empty if it can.
std::string conflict_of(const Folder& folder, const Proposal& proposal);

/// Both log the decision before it takes effect. A proposal that cannot be accepted stays pending.
Proposal accept_proposal(const Folder& folder, std::string_view id);
/// Takes a damaged one, too.
void reject_proposal(const Folder& folder, std::string_view id);

}  // namespace skerry::notes
