#pragma once

#include <optional>
#include <string>

#include "notes/folder.h"
#include "notes/note.h"

namespace skerry::notes {

/// A note as its file is now. One that cannot be read has only its name, and a problem that says why.
struct NoteFile {
  /// Nothing if the file is gone.
  static std::optional<NoteFile> read(const Folder& folder, const std::string& path);

  Note parse() const;

  std::string path;
  std::string bytes{};
  /// Of the bytes.
  int64_t digest = 0;
  /// Zero while it cannot be trusted to change with the bytes, and nothing if the file cannot be read.
  std::optional<Stamp> stamp{};
  std::string failure{};
};

}  // namespace skerry::notes
