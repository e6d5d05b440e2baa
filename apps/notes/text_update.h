#pragma once

#include <functional>
#include <vector>

#include "notes/scan.h"
#include "notes/store.h"

namespace skerry::notes {

/// Makes all but the vectors agree with the files, in one transaction, and reads only the files whose stamps
/// have changed. A changed note's vectors become spares. `scan` may be called twice.
void update_text(const Folder& folder, Store& store, const std::function<std::vector<ScannedNote>()>& scan,
                 const IndexOptions& options, IndexReport& report);

/// What the column `tags` holds for a tag, and for any that is nested in it.
std::string tag_pattern(std::string_view tag);

}  // namespace skerry::notes
