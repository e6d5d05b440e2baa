#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "notes/collection.h"

namespace skerry::notes {

struct ScannedNote {
  std::string path;
  Stamp stamp = 0;
  size_t bytes = 0;
};

enum class EntryKind : uint8_t { Folder, Note, Symlink, Other };

inline Problem symlink_problem(const std::string& path) {
  return {path, 0, "it is a symbolic link, and is not followed"};
}

/// Visits all that is not ignored, and each folder just before it is listed, the root as "".
/// Folders that cannot be listed go into `problems`.
void walk(const Folder& folder, const std::function<void(const std::string& path, EntryKind kind)>& visit,
          std::vector<Problem>& problems);

/// Every note, in no order. `on_folder` is called just before a folder is listed.
/// The symbolic links that may hide notes go into `problems` too.
std::vector<ScannedNote> scan_notes(const Folder& folder,
                                    const std::function<void(const std::string&)>& on_folder,
                                    std::vector<Problem>& problems);

}  // namespace skerry::notes
