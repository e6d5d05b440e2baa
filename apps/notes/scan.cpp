#include "notes/scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <future>
#include <memory>
#include <span>
#include <thread>

#include "notes/stamp.h"

namespace skerry::notes {
namespace {

constexpr ptrdiff_t kMostDepth = 100;
constexpr size_t kFewestForThread = 1000;
constexpr size_t kMostThreads = 8;

struct FolderCloser {
  void operator()(DIR* listing) const { closedir(listing); }
};

unsigned char type_of(DIR* listing, const dirent& entry) {
  struct stat status{};
  if (entry.d_type != DT_UNKNOWN || fstatat(dirfd(listing), entry.d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
    return entry.d_type;
  return IFTODT(status.st_mode);
}

/// False, with `errno`, if the folder cannot be listed.
bool list(const Folder& folder, const std::string& path,
          const std::function<void(const std::string&, EntryKind)>& visit,
          std::vector<std::string>& subfolders) {
  const Descriptor descriptor = folder.open_folder(path);
  const std::unique_ptr<DIR, FolderCloser> listing(
      descriptor ? fdopendir(fcntl(descriptor.number(), F_DUPFD_CLOEXEC, 0)) : nullptr);
  if (!listing) return false;
  std::string inner = path.empty() ? path : path + '/';
  const size_t prefix = inner.size();
  while (true) {
    errno = 0;
    const dirent* entry = readdir(listing.get());
    if (entry == nullptr) return errno == 0;
    const std::string_view name = entry->d_name;
    if (is_ignored_name(name)) continue;
    inner.resize(prefix);
    inner += name;
    const unsigned char type = type_of(listing.get(), *entry);
    if (type == DT_DIR) {
      subfolders.push_back(inner);
    } else {
      const bool is_note = type == DT_REG && is_note_name(name);
      visit(inner, is_note ? EntryKind::Note : type == DT_LNK ? EntryKind::Symlink : EntryKind::Other);
    }
  }
}

/// A file that is gone keeps the stamp 0, which matches nothing.
void take_stamps(const Folder& folder, std::span<ScannedNote> notes) {
  std::string_view open_path;
  Descriptor parent;
  for (ScannedNote& note : notes) {
    const size_t name = note.path.rfind('/') + 1;
    const std::string_view path = std::string_view(note.path).substr(0, name == 0 ? 0 : name - 1);
    if (!parent || path != open_path) parent = folder.open_folder(open_path = path);
    struct stat status{};
    if (!parent || fstatat(parent.number(), note.path.c_str() + name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    note.stamp = stamp_of(note.path, status);
    note.bytes = status.st_size;
  }
}

}  // namespace

void walk(const Folder& folder, const std::function<void(const std::string&, EntryKind)>& visit,
          std::vector<Problem>& problems) {
  for (std::vector<std::string> waiting{""}; !waiting.empty();) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    if (std::ranges::count(path, '/') >= kMostDepth) {
      problems.push_back(
          {path, 0, "it lies over " + std::to_string(kMostDepth) + " folders deep, and is left out"});
      continue;
    }
    visit(path, EntryKind::Folder);
    if (list(folder, path, visit, waiting)) continue;
    if (path.empty() || errno == EMFILE || errno == ENOMEM)
      fail_with_errno("cannot list " + folder.path() + '/' + path);
    if (errno != ENOENT)
      problems.push_back({path, 0, "cannot list it: " + std::generic_category().message(errno)});
  }
}

std::vector<ScannedNote> scan_notes(const Folder& folder,
                                    const std::function<void(const std::string&)>& on_folder,
                                    std::vector<Problem>& problems) {
  std::vector<ScannedNote> notes;
  const auto visit = [&](const std::string& path, EntryKind kind) {
    if (kind == EntryKind::Folder) on_folder(path);
    if (kind == EntryKind::Note) notes.push_back({path});
    std::error_code ignored;
    if (kind == EntryKind::Symlink &&
        (is_note_name(path) || std::filesystem::is_directory(folder.path() + '/' + path, ignored)))
      problems.push_back(symlink_problem(path));
  };
  walk(folder, visit, problems);

  const size_t threads = std::clamp<size_t>(
      std::min<size_t>(notes.size() / kFewestForThread, std::thread::hardware_concurrency()), 1,
      kMostThreads);
  const size_t share = notes.size() / threads;
  std::vector<std::future<void>> others;
  for (size_t thread = 0; thread + 1 < threads; ++thread)
    others.push_back(std::async(std::launch::async, take_stamps, std::cref(folder),
                                std::span(notes).subspan(thread * share, share)));
  take_stamps(folder, std::span(notes).subspan((threads - 1) * share));
  for (std::future<void>& other : others) other.get();
  return notes;
}

}  // namespace skerry::notes
