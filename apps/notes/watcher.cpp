#include "notes/watcher.h"

#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace skerry::notes {
namespace {

/// On a network or FUSE file system, the kernel never hears of what is changed from the other side.
bool reports_all_changes(const std::string& path) {
  constexpr uint32_t kZfs = 0x2FC12FC1;
  constexpr uint32_t kLocal[] = {
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,      BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, kZfs,
      TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC};
  struct statfs system{};
  return statfs(path.c_str(), &system) == 0 &&
         std::ranges::count(kLocal, static_cast<uint32_t>(system.f_type)) != 0;
}

}  // namespace

void Watcher::watch(const std::string& path) {
  if (is_blind_) return;
  if (!events_) events_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  constexpr uint32_t kChanges =
      IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR | IN_DONT_FOLLOW;
  if (reports_all_changes(path) && inotify_add_watch(events_.number(), path.c_str(), kChanges) >= 0) return;
  // The user's watches are few, and other programs need them too.
  events_ = Descriptor();
  is_blind_ = true;
}

bool Watcher::has_seen_change() {
  if (!events_) return true;
  bool is_changed = false;
  std::array<char, 8192> buffer;
  while (true) {
    const ssize_t size = read(events_.number(), buffer.data(), buffer.size());
    if (size <= 0) return is_changed || errno != EAGAIN;
    for (ssize_t place = 0; place < size;) {
      inotify_event event{};
      std::memcpy(&event, &buffer[place], sizeof event);
      place += sizeof event;
      const std::string_view name = event.len != 0 ? &buffer[place] : "";
      is_changed |=
          name.empty() || (!is_ignored_name(name) && ((event.mask & IN_ISDIR) != 0 || is_note_name(name)));
      place += event.len;
    }
  }
}

}  // namespace skerry::notes
