#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

#include "io/file_system.h"
#include "support/sparse_bytes.h"

namespace skerry::test {

/// What becomes of the writes, truncations, creations and removals that were not synced.
struct PowerLoss {
  enum class Grain : uint8_t { Write, Sector, Byte };

  /// The chance that each of them, or each piece of a write, has reached the disk.
  double survival = 0;
  Grain grain = Grain::Sector;
  /// Whether the changes to a file land in any order.
  bool reorders = false;
  uint64_t seed = 0;
};

/// A file system in memory, for one process, that can fail, fill up, and show what a crash would leave.
/// Syncing a file does not make its name durable. Thread-safe.
class SimulatedDisk final : public io::FileSystem {
 public:
  /// Syncs include those of the folder.
  enum class Action : uint8_t { Read, Write, Sync, Truncate, Create, Remove };

  /// Called before each action, which goes ahead once it returns. The folder's path is empty.
  std::function<void(Action, const std::string& path)> before;

  /// The read, write or sync after this many more fails, once. A failed write may have written a part. After
  /// a failed sync the unsynced writes can still be read, but no later sync saves those that it lost.
  void fail_after(Action action, size_t successes, uint64_t seed = 0);
  /// This many more writes get new blocks. Overwriting needs none.
  void fill_up_after(size_t writes);
  /// Calls off the failure and makes room.
  void heal();
  /// How many actions have failed.
  size_t failures() const;
  /// From now on, and on the disks made from this one, syncs of this file report success and do nothing.
  void ignore_syncs_of(const std::string& path);

  /// These two return a separate, healthy disk. After a process crash, what was unsynced still is.
  std::shared_ptr<SimulatedDisk> after_process_crash() const;
  std::shared_ptr<SimulatedDisk> after_power_loss(const PowerLoss& loss) const;

  std::unique_ptr<io::File> open(const std::string& path, io::OpenMode mode) override;
  std::unique_ptr<io::File> open_companion(const std::string& path, const std::string& main_path) override;
  std::string canonical_path(const std::string& path) override { return path; }
  std::string identity(const std::string& path) override;
  void remove(const std::string& path) override;
  void sync_folder_of(const std::string& path) override;
  std::unique_ptr<io::Membership> join(const std::string& path) override;

 private:
  class File;

  /// A write, or with no bytes a truncation to `offset`.
  struct Change {
    uint64_t offset;
    std::shared_ptr<const std::string> bytes;
  };
  struct Inode {
    SparseBytes cached;
    SparseBytes durable;
    std::vector<Change> unsynced;
  };
  /// A creation, or with no inode a removal.
  struct NameChange {
    std::string path;
    std::optional<size_t> inode;
  };
  using Names = std::map<std::string, size_t>;
  struct State {
    std::map<size_t, Inode> inodes;
    size_t last_inode = 0;
    Names names;
    Names durable_names;
    std::vector<NameChange> unsynced_names;
    std::optional<std::string> never_synced;
  };
  struct Fault {
    Action action;
    size_t successes;
    uint64_t seed;
  };

  static SparseBytes survivors(const Inode& inode, const PowerLoss& loss, std::mt19937_64& random);
  /// Calls the hook, and then locks.
  std::unique_lock<std::mutex> begin(Action action, const std::string& path);
  /// The fault's seed, if this action is the one to fail.
  std::optional<uint64_t> take_fault(Action action);

  mutable std::mutex mutex_;
  State state_;
  std::optional<Fault> fault_;
  size_t room_ = SIZE_MAX;
  size_t failures_ = 0;
};

}  // namespace skerry::test
