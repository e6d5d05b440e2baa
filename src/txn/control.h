#pragma once

// What the processes that have one database open share in memory. The first to open it starts it from zeros.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/interruption.h"
#include "io/file_system.h"
#include "storage/header.h"
#include "storage/log.h"

namespace skerry::txn {

inline constexpr const char* kLogSuffix = "-log";
inline constexpr const char* kControlSuffix = "-control";

/// The most connections that can use one database at once, over all processes.
inline constexpr size_t kMaxConnections = 2000;

/// A dead owner of a lock wakes nobody, so waiters look at this interval.
inline constexpr std::chrono::microseconds kLivenessInterval{10'000};

/// Holds its owner's process token, doubled, plus one if someone may be waiting. Zero when free.
struct SharedLock {
  std::atomic<uint32_t> word;
};

struct alignas(64) ReaderSlot {
  /// The token of the process whose connection has this slot, or zero.
  std::atomic<uint32_t> owner;
  /// The checkpoint that the connection reads, or zero. Its pages and those of later ones stay untouched.
  std::atomic<uint64_t> mark;
};

struct alignas(64) GroupSync {
  SharedLock leader;
  /// Rises when a leader is done.
  std::atomic<uint32_t> round;
  std::atomic<uint32_t> has_sleepers;
  /// Commits that wait for a sync: all so far, and those that a finished sync covered.
  std::atomic<uint32_t> commits;
  std::atomic<uint32_t> commits_served;
  std::atomic<uint32_t> recent_committers;
  std::atomic<int64_t> last_sync_ns;
};

/// Hands out row ids to concurrent transactions. It only keeps them apart: validation is what makes the ids
/// unique.
struct RowidCounter {
  std::atomic<storage::TreeId> tree;
  std::atomic<int64_t> next;
};

enum class HeaderSwitch : uint32_t { None, Checkpoint, DirectCommit };

struct ControlBlock {
  static constexpr uint32_t kLayoutVersion = 1;

  uint32_t layout_version;
  std::atomic<uint32_t> last_token;
  /// Set by a failure that leaves the files in an unknown state. It stops all writes.
  std::atomic<uint32_t> has_failed;

  /// The number of the current checkpoint, whose header is in `headers`.
  alignas(64) std::atomic<uint64_t> checkpoint;
  /// Readers see commits up to here.
  std::atomic<storage::LogPosition> visible;

  alignas(64) SharedLock write_lock;
  std::atomic<storage::LogPosition> appended;
  std::atomic<storage::LogPosition> synced;
  /// When a background thread last went for the write lock, on the steady clock.
  std::atomic<int64_t> early_seal_time_ns;
  /// How much of each log region has been written at least once. Under the write lock.
  std::array<uint64_t, 2> allocated_log_bytes;

  GroupSync group_sync;
  std::array<RowidCounter, 256> rowid_counters;

  alignas(64) SharedLock checkpointer_role;
  /// Not None from before a header is written until it is published here, so that others can finish the job.
  std::atomic<HeaderSwitch> header_switch;
  /// By the parity of the checkpoint's number.
  std::array<std::array<std::atomic<uint64_t>, sizeof(storage::Header) / 8>, 2> headers;

  std::atomic<uint32_t> slots_in_use;
  std::array<ReaderSlot, kMaxConnections> slots;
};

inline void raise_to(std::atomic<uint64_t>& position, uint64_t value) {
  uint64_t seen = position.load();
  while (seen < value && !position.compare_exchange_weak(seen, value)) {
  }
}

/// One process's handle on the control block. Thread-safe.
class Control {
 public:
  /// Call with the gate held.
  Control(io::Membership& membership, const std::string& path, bool is_first);

  ControlBlock* operator->() const { return block_; }
  /// Makes this process a member. Until then it leaves no trace that others would trust.
  void announce() { membership_.announce(token_); }

  /// A lock belongs to no thread, and is taken over from a process that died. False on time-out.
  bool lock(SharedLock& lock, std::optional<std::chrono::milliseconds> timeout,
            const Interruption* interruption = nullptr);
  bool try_lock(SharedLock& lock) const {
    uint32_t unlocked = 0;
    return lock.word.compare_exchange_strong(unlocked, token_ << 1);
  }
  bool is_held_here(const SharedLock& lock) const { return lock.word.load() >> 1 == token_; }
  static void unlock(SharedLock& lock);

  ReaderSlot& claim_slot();
  static void release_slot(ReaderSlot& slot);
  /// The oldest checkpoint that a live connection reads, or `current` if that is older.
  uint64_t oldest_mark(uint64_t current);
  bool is_marked_by_this_process(uint64_t checkpoint) const;

  /// A row id of at least `lowest` that no other concurrent transaction is likely to have drawn.
  int64_t draw_rowid(storage::TreeId tree, int64_t lowest);

  void publish(const storage::Header& header);
  /// Valid only if `checkpoint` is still current afterwards.
  storage::Header header_of(uint64_t checkpoint) const;

 private:
  bool is_dead(uint32_t token) { return token != token_ && !membership_.is_alive(token); }
  bool try_claim(ReaderSlot& slot, uint32_t from);

  io::Membership& membership_;
  ControlBlock* block_;
  uint32_t token_ = 0;
};

/// Releases a SharedLock that is already held.
class HeldLock {
 public:
  explicit HeldLock(SharedLock& lock) : lock_(lock) {}
  HeldLock(const HeldLock&) = delete;
  HeldLock& operator=(const HeldLock&) = delete;
  ~HeldLock() { Control::unlock(lock_); }

 private:
  SharedLock& lock_;
};

}  // namespace skerry::txn
