#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "storage/view.h"
#include "txn/control.h"

namespace skerry::txn {

/// A checkpoint, and the commits of the two log generations that can follow it.
struct State {
  std::shared_ptr<const storage::Checkpoint> checkpoint;
  /// The older first. Once the newer has a record, the older is frozen.
  std::array<std::shared_ptr<storage::ChangeSet>, 2> generations;
};

struct Snapshot {
  const State* state = nullptr;
  storage::LogPosition position = 0;
  /// Keeps `state` alive where the reader's mark, being older, does not.
  std::shared_ptr<const State> owner;
};

/// This process's copy in memory of the committed database. It follows other processes by replaying their log
/// records. Thread-safe.
///
/// A replaced State lives on while a mark of this process names its checkpoint.
class Replica {
 public:
  Replica(Control& control, io::File& log, storage::PageCache& cache, MemoryBudget& budget,
          uint64_t generation_log_bytes, std::function<void()> on_costly_changes,
          std::function<void(storage::ChangeSet&)> page_out);

  /// For the first opener: replays all whole records after `header`, makes them durable, and returns where
  /// the log ends.
  storage::LogPosition recover(const storage::Header& header);

  /// For a Follower: moves to `header`, replays up to `target` or else to the end of the log, and publishes
  /// that. False if the log ends before `target`.
  bool follow_files(const storage::Header& header, std::optional<storage::LogPosition> target,
                    bool checks_for_damage);

  /// Takes a snapshot of all commits up to `horizon`, and marks it in `slot`, which must be unmarked. Takes
  /// no lock unless another process has committed.
  void take_snapshot(ReaderSlot& slot, const std::atomic<storage::LogPosition>& horizon, Snapshot& snapshot) {
    const uint64_t number = control_->checkpoint.load();
    slot.mark.store(number);
    snapshot.position = horizon.load();
    if (number_.load() == number && applied_.load() >= snapshot.position) [[likely]] {
      snapshot.state = state_.load();
      if (number_.load() == number && control_->checkpoint.load() == number) [[likely]] {
        snapshot.position =
            std::max(snapshot.position,
                     storage::start_of_generation(snapshot.state->checkpoint->header.log_generation));
        return;
      }
    }
    catch_up_and_mark(&slot, horizon, snapshot);
  }
  /// For a connection whose older mark must stay, for the sake of an open cursor.
  void take_further_snapshot(const std::atomic<storage::LogPosition>& horizon, Snapshot& snapshot) {
    catch_up_and_mark(nullptr, horizon, snapshot);
  }

  /// Everything appended so far.
  struct Latest {
    std::shared_ptr<const State> state;
    /// Whether the older generation is sealed, and if so the log fields of the checkpoint that merges it.
    bool has_frozen;
    storage::Header after_frozen;
  };
  Latest catch_up();

  /// These three are for the holder of the write lock, who has taken a snapshot of all that is appended.
  storage::LogCursor log_end() {
    const std::lock_guard lock(mutex_);
    return cursor_;
  }
  bool is_generation_full() const { return is_generation_full_.load(std::memory_order_relaxed); }
  void apply_own(const storage::LogRecord& record);

  /// Publishes a checkpoint whose header this process has just written.
  void publish(std::shared_ptr<const storage::Checkpoint> checkpoint);

  storage::LogPosition last_commit() const { return last_commit_.load(); }
  /// No commit after this position changed the catalog.
  storage::LogPosition last_catalog_change() const { return last_catalog_change_.load(); }

 private:
  void catch_up_and_mark(ReaderSlot* slot, const std::atomic<storage::LogPosition>& horizon,
                         Snapshot& snapshot);

  // These need the mutex.
  void follow();
  bool replay_until(storage::LogPosition target);
  void apply(const storage::LogRecord& record);
  void install(std::shared_ptr<const storage::Checkpoint> checkpoint);
  void check_log_end();
  void free_unmarked_states();
  void page_out_old_generations();

  Control& control_;
  io::File& log_;
  storage::PageCache& cache_;
  MemoryBudget& budget_;
  uint64_t generation_log_bytes_;
  std::function<void()> on_costly_changes_;
  std::function<void(storage::ChangeSet&)> page_out_;

  /// Zero while `state_` is being replaced.
  std::atomic<uint64_t> number_{0};
  std::atomic<const State*> state_{nullptr};
  std::atomic<storage::LogPosition> applied_{0};
  std::atomic<storage::LogPosition> last_commit_{0};
  std::atomic<storage::LogPosition> last_catalog_change_{0};
  std::atomic<bool> is_generation_full_{false};

  std::mutex mutex_;
  std::shared_ptr<const State> current_;
  std::vector<std::shared_ptr<const State>> replaced_;
  storage::LogCursor cursor_;
  storage::Header after_frozen_;
  storage::LogPosition seal_end_ = 0;
};

}  // namespace skerry::txn
