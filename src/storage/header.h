#pragma once

// The two header slots at the front of the file. A switch writes and syncs one and then the other, and no
// page or log space is reused before both are done, so damage to one slot never opens an older state.

#include <cstdint>
#include <optional>
#include <string>

#include "io/file_system.h"
#include "storage/page_ref.h"

namespace skerry::storage {

inline constexpr uint32_t kFormatVersion = 1;
inline constexpr uint64_t kHeaderSlotBytes = 4096;
inline constexpr uint64_t kFirstPageOffset = 2 * kHeaderSlotBytes;

/// What makes a checkpoint.
struct Header {
  /// Random for each database. It ties a log to its file.
  uint64_t salt = 0;
  /// Counts checkpoints from 1.
  uint64_t number = 1;
  /// The first log generation that the trees do not hold, and the link that its first record must carry.
  uint64_t log_generation = 1;
  uint64_t log_link = 0;
  /// The log position of the newest commit that the trees hold.
  uint64_t last_commit = 0;
  /// No page in use lies past this offset.
  uint64_t end = kFirstPageOffset;
  PageRef directory;
  PageRef free_list;
};

struct FoundHeader {
  Header header;
  bool slots_agree;
};

/// Nothing if the file is empty, or its creation was cut short. Throws if it is not a whole database of a
/// known format.
std::optional<FoundHeader> read_header(io::File& file, const std::string& file_name);

void write_header(io::File& file, const Header& header);

/// For a new file, which has nothing to fall back on, and so gets both slots at once.
void write_first_header(io::File& file, const Header& header);

}  // namespace skerry::storage
