#include "notes/durable_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <tuple>

namespace skerry::notes {
namespace {

constexpr mode_t kOwnerOnly = 0600;

std::string_view folder_part(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

const char* name_part(const std::string& path) { return path.c_str() + (path.rfind('/') + 1); }

bool write_and_sync(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return fsync(file.number()) == 0;
}

/// All that lead to the file, since any of them may be new.
void sync_folders(const Folder& folder, std::string_view path) {
  do {
    path = folder_part(path);
    const Descriptor opened = folder.open_folder(path);
    // Some file systems cannot sync a folder.
    if (!opened || (fsync(opened.number()) != 0 && errno != EINVAL))
      fail_with_errno(fmt::format("cannot sync {}/{}", folder.path(), path));
  } while (!path.empty());
}

bool copy_owner_and_mode(const struct stat& status, const Descriptor& file) {
  // Only root may give a file away, but a member may still keep its group.
  if (fchown(file.number(), status.st_uid, status.st_gid) != 0)
    std::ignore = fchown(file.number(), static_cast<uid_t>(-1), status.st_gid);
  return fchmod(file.number(), status.st_mode & ACCESSPERMS) == 0;
}

}  // namespace

std::optional<std::string> read_target(const Folder& folder, const std::string& path) {
  if (std::optional<FileContents> contents = folder.read(path)) return std::move(contents->bytes);
  if (!folder.open_file(path, O_RDONLY) && errno == ENOENT) return std::nullopt;
  throw NotesError(path + " is not a regular file, or lies behind a symbolic link");
}

Draft::Draft(const Folder& folder, const std::string& path, std::string_view bytes)
    : folder_(folder), path_(path), parent_(folder.open_folder(folder_part(path), true)) {
  if (!parent_) fail_with_errno("cannot make the folder of " + path);
  struct stat status{};
  const bool exists = fstatat(parent_.number(), name_part(path), &status, AT_SYMLINK_NOFOLLOW) == 0;
  draft_path_ =
      fmt::format("{}.skerry-draft-{:08x}", path.substr(0, path.rfind('/') + 1), std::random_device()());
  const Descriptor file(openat(parent_.number(), name_part(draft_path_),
                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? kOwnerOnly : DEFFILEMODE));
  if (!file || (exists && !copy_owner_and_mode(status, file)) || !write_and_sync(file, bytes)) {
    if (file) discard();
    fail_with_errno("cannot write " + path);
  }
}

Draft::~Draft() { discard(); }

void Draft::discard() {
  const int error = errno;
  if (!draft_path_.empty()) unlinkat(parent_.number(), name_part(draft_path_), 0);
  draft_path_.clear();
  errno = error;
}

int Draft::rename(unsigned flags) const {
  return renameat2(parent_.number(), name_part(draft_path_), parent_.number(), name_part(path_), flags);
}

void Draft::put_in_place(const std::optional<std::string>& expected) {
  const auto is_as_expected = [&](const std::string& path) {
    try {
      return read_target(folder_, path) == expected;
    } catch (const NotesError&) {
      return false;
    }
  };
  const std::string changed = path_ + " has just been changed, and is left as it is";
  // An editor takes no lock. So the two files are swapped, and swapped back if it saved in the meantime.
  if (rename(expected ? RENAME_EXCHANGE : RENAME_NOREPLACE) == 0) {
    if (expected && !is_as_expected(draft_path_)) {
      if (rename(RENAME_EXCHANGE) == 0) throw NotesError(changed);
      fail_with_errno(fmt::format("cannot restore {} from {}", path_, std::exchange(draft_path_, "")));
    }
  } else if (errno != EINVAL && errno != ENOSYS) {
    fail_with_errno("cannot write " + path_);
  } else if (!is_as_expected(path_)) {  // The file system has only the plain rename.
    throw NotesError(changed);
  } else if (rename(0) != 0) {
    fail_with_errno("cannot write " + path_);
  }
  discard();
  sync_folders(folder_, path_);
}

void append_line(const Folder& folder, std::string_view path, std::string line) {
  const std::string failure = fmt::format("cannot write to {}", path);
  const Descriptor file = folder.open_file(path, O_RDWR | O_APPEND | O_CREAT);
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0) fail_with_errno(failure);
  char last = '\n';
  if (status.st_size == 0) {
    fchmod(file.number(), kOwnerOnly);
    sync_folders(folder, path);
  } else if (pread(file.number(), &last, 1, status.st_size - 1) != 1) {
    fail_with_errno(failure);
  }
  // A line that a crash has cut short must not spoil this one.
  if (last != '\n') line.insert(0, 1, '\n');
  if (!write_and_sync(file, line + '\n')) fail_with_errno(failure);
}

void remove_file(const Folder& folder, const std::string& path) {
  const Descriptor parent = folder.open_folder(folder_part(path));
  if (!parent || unlinkat(parent.number(), name_part(path), 0) != 0) fail_with_errno("cannot remove " + path);
  sync_folders(folder, path);
}

}  // namespace skerry::notes
