#pragma once

// The files of a collection. No path that passes through here can lead out of its folder.

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace skerry::notes {

/// A fault that the user can mend. Its message names the cause.
class NotesError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};
/// Adds the words for `errno`.
[[noreturn]] void fail_with_errno(const std::string& what);

inline constexpr std::string_view kStateFolder = ".skerry";
inline constexpr size_t kMostNoteBytes = size_t{16} << 20;

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// Changes whenever a file's path or contents do.
using Stamp = int64_t;

struct FileContents {
  std::string bytes;
  Stamp stamp;
  /// It was written so lately that another write might leave its stamp as it is.
  bool is_unsettled;
};

/// Whether a file of this name is a note: it ends in .md or .markdown.
bool is_note_name(std::string_view name);
/// Hidden files and folders, and node_modules.
bool is_ignored_name(std::string_view name);
/// Throws unless the path is relative, could be a note's, and has no part that is empty or ignored.
void check_note_path(std::string_view path);

class Folder {
 public:
  explicit Folder(const std::string& path);

  /// Absolute.
  const std::string& path() const { return path_; }
  /// False once `path` leads to another folder, or to none.
  bool is_at(const std::string& path) const;
  /// Without this folder's own path or "./" at its start.
  std::string_view relative(std::string_view path) const;

  /// Opens a folder inside, or with "" this one. Follows no symbolic link and no "..". On failure the
  /// descriptor is empty, and `errno` says why.
  Descriptor open_folder(std::string_view path, bool creates = false) const;
  /// The same for a regular file, with the flags of open(2).
  Descriptor open_file(std::string_view path, int flags) const;
  /// Nothing if there is no such regular file. Throws if it cannot be read, or is over kMostNoteBytes.
  std::optional<FileContents> read(std::string_view path) const;
  /// Makes it at the root if it is missing, for its owner alone and hidden from Git. Empty on failure, too.
  Descriptor open_private_folder(std::string_view name) const;
  Descriptor open_state_folder() const { return open_private_folder(kStateFolder); }

 private:
  std::string path_;
  Descriptor root_;
};

}  // namespace skerry::notes
