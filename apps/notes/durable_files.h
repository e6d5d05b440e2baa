#pragma once

// Writes inside a folder that are on the disk once they return. None follows a symbolic link.

#include <optional>
#include <string>
#include <string_view>

#include "notes/folder.h"

namespace skerry::notes {

/// The file's bytes, or nothing if the path is free. Throws if something else is in the way of a file there.
std::optional<std::string> read_target(const Folder& folder, const std::string& path);

/// The next contents of a file, under a hidden name beside it and with its owner and mode.
class Draft {
 public:
  /// Makes any missing folders.
  Draft(const Folder& folder, const std::string& path, std::string_view bytes);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// In one step. Throws, and leaves the file alone, unless it holds what is expected, or with nothing
  /// expected is absent.
  void put_in_place(const std::optional<std::string>& expected);

 private:
  int rename(unsigned flags) const;
  void discard();

  const Folder& folder_;
  std::string path_;
  /// Empty when there is nothing to remove.
  std::string draft_path_;
  Descriptor parent_;
};

/// Makes a missing file for its owner alone. The caller keeps other writers out.
void append_line(const Folder& folder, std::string_view path, std::string line);
void remove_file(const Folder& folder, const std::string& path);

}  // namespace skerry::notes
