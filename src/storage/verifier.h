#pragma once

#include <string>
#include <vector>

#include "storage/checkpoint.h"

namespace skerry::storage {

/// Reads every page of a written checkpoint from the file, and checks its checksum, the order and counts of
/// keys, and that each byte is either used once or free. Returns the faults found.
std::vector<std::string> verify_checkpoint(const Checkpoint& checkpoint, PageCache& cache);

}  // namespace skerry::storage
