#pragma once

#include <string>

#include "notes/folder.h"

namespace skerry::notes {

/// Tells whether any note may have changed, without looking at the files.
class Watcher {
 public:
  /// Call it before a folder is listed.
  void watch(const std::string& path);
  /// Since the last call. Always true if some folder could not be watched.
  bool has_seen_change();

 private:
  Descriptor events_;
  bool is_blind_ = false;
};

}  // namespace skerry::notes
