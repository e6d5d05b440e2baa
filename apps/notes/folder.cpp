#include "notes/folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <chrono>
#include <filesystem>

#include "notes/stamp.h"
#include "notes/text.h"
#include "shell/unicode.h"

namespace skerry::notes {
namespace {

constexpr int kInsideFlags = O_CLOEXEC | O_NOFOLLOW;

Descriptor open_inside(const Descriptor& parent, std::string_view name, int flags, mode_t mode = 0) {
  if (name.empty() || name == ".." || name.find('\0') != std::string_view::npos) {
    errno = EINVAL;
    return Descriptor();
  }
  return Descriptor(openat(parent.number(), std::string(name).c_str(), flags | kInsideFlags, mode));
}

bool means_absent(int error) {
  return error == ENOENT || error == ENOTDIR || error == ELOOP || error == EISDIR || error == ENXIO;
}

/// A file system's clock moves in steps: of a scheduler tick, or of up to two seconds if it has no fractions.
bool is_recent(const struct stat& status) {
  using std::chrono::system_clock;
  const auto step =
      status.st_ctim.tv_nsec == 0 ? std::chrono::milliseconds(2000) : std::chrono::milliseconds(20);
  const auto changed =
      std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  return std::chrono::abs(system_clock::now().time_since_epoch() - changed) < step;
}

}  // namespace

void fail_with_errno(const std::string& what) {
  throw NotesError(what + ": " + std::generic_category().message(errno));
}

Descriptor::~Descriptor() {
  const int error = errno;
  if (number_ >= 0) close(number_);
  errno = error;
}

Stamp stamp_of(std::string_view path, const struct stat& status) {
  // Tools that copy or restore files can set the time of modification, but not that of change.
  const int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                           status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  return static_cast<Stamp>(XXH3_64bits_withSeed(facts, sizeof facts, hash_of(path)));
}

bool is_note_name(std::string_view name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return false;
  const std::string_view ending = name.substr(dot);
  return shell::equal_ignoring_case(ending, ".md") || shell::equal_ignoring_case(ending, ".markdown");
}

bool is_ignored_name(std::string_view name) { return name.starts_with('.') || name == "node_modules"; }

void check_note_path(std::string_view path) {
  const auto refuse = [&](std::string_view reason) {
    throw NotesError(fmt::format("\"{}\" cannot be a note's path: {}", path, reason));
  };
  if (path.starts_with('/')) refuse("it must be relative to the folder");
  if (path.find('\0') != std::string_view::npos) throw NotesError("a note's path cannot hold a zero byte");
  for (const std::string_view part : split(path, "/")) {
    if (part == "..") refuse("\"..\" could lead out of the folder");
    if (part.empty()) refuse("a part of it is empty");
    if (is_ignored_name(part)) refuse(fmt::format("\"{}\" is hidden or ignored", part));
  }
  if (!is_note_name(path)) refuse("it must end in .md");
}

Folder::Folder(const std::string& path) : root_(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (!root_) fail_with_errno("cannot open the folder " + path);
  path_ = std::filesystem::canonical(path);
}

bool Folder::is_at(const std::string& path) const {
  // The open descriptor keeps the inode's number from being used again.
  struct stat opened{};
  struct stat present{};
  std::error_code ignored;
  return fstat(root_.number(), &opened) == 0 && stat(path.c_str(), &present) == 0 &&
         opened.st_dev == present.st_dev && opened.st_ino == present.st_ino &&
         std::filesystem::canonical(path, ignored) == path_;
}

std::string_view Folder::relative(std::string_view path) const {
  if (path.starts_with(path_ + '/')) path.remove_prefix(path_.size() + 1);
  while (path.starts_with("./")) path.remove_prefix(2);
  return path;
}

Descriptor Folder::open_folder(std::string_view path, bool creates) const {
  if (path.empty()) return open_inside(root_, ".", O_RDONLY | O_DIRECTORY);
  Descriptor folder;
  for (const std::string_view name : split(path, "/")) {
    const Descriptor& parent = folder ? folder : root_;
    Descriptor next = open_inside(parent, name, O_RDONLY | O_DIRECTORY);
    if (!next && creates && errno == ENOENT &&
        (mkdirat(parent.number(), std::string(name).c_str(), 0777) == 0 || errno == EEXIST)) {
      next = open_inside(parent, name, O_RDONLY | O_DIRECTORY);
    }
    if (!next) return next;
    folder = std::move(next);
  }
  return folder;
}

Descriptor Folder::open_file(std::string_view path, int flags) const {
  const size_t slash = path.rfind('/');
  Descriptor folder;
  if (slash != std::string_view::npos) {
    errno = EINVAL;
    if (slash != 0) folder = open_folder(path.substr(0, slash));
    if (!folder) return folder;
  }
  // Opening a pipe would otherwise wait for its other end.
  Descriptor file = open_inside(folder ? folder : root_, path.substr(slash + 1), flags | O_NONBLOCK, 0666);
  struct stat status{};
  if (file && (fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode))) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : ENXIO;
    return Descriptor();
  }
  return file;
}

std::optional<FileContents> Folder::read(std::string_view path) const {
  const Descriptor file = open_file(path, O_RDONLY);
  if (!file && means_absent(errno)) return std::nullopt;
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0) fail_with_errno(fmt::format("cannot read {}", path));
  if (static_cast<size_t>(status.st_size) > kMostNoteBytes)
    throw NotesError(
        fmt::format("{} is larger than the {} MB that a note may be", path, kMostNoteBytes >> 20));

  // The stamp is from before the bytes, so a write in between shows as a change next time.
  FileContents contents{std::string(status.st_size, '\0'), stamp_of(path, status), is_recent(status)};
  size_t filled = 0;
  while (filled < contents.bytes.size()) {
    const ssize_t count =
        ::read(file.number(), contents.bytes.data() + filled, contents.bytes.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_with_errno(fmt::format("cannot read {}", path));
    if (count > 0) filled += count;
  }
  contents.bytes.resize(filled);
  return contents;
}

Descriptor Folder::open_private_folder(std::string_view name) const {
  if (mkdirat(root_.number(), std::string(name).c_str(), 0700) != 0 && errno != EEXIST) return Descriptor();
  Descriptor folder = open_folder(name);
  if (!folder) return folder;
  if (const Descriptor rules = open_inside(folder, ".gitignore", O_WRONLY | O_CREAT | O_EXCL, 0666)) {
    if (write(rules.number(), "*\n", 2) != 2) unlinkat(folder.number(), ".gitignore", 0);
  }
  return folder;
}

}  // namespace skerry::notes
