#pragma once

#include <string_view>

#include "notes/folder.h"

namespace skerry::notes {

/// `skerry notes pending`. An empty action is "list". Returns the exit status, or throws NotesError.
int run_pending(const Folder& folder, std::string_view action, std::string_view id);

}  // namespace skerry::notes
