#pragma once

#include <functional>
#include <mutex>

#include "txn/replica.h"

namespace skerry::txn {

/// Reads a database for a process that may write neither it nor its folder, and so cannot join the control
/// block. Before each snapshot it looks at the files. While it has snapshots, a kernel lock stands in for
/// their marks.
class Follower {
 public:
  Follower(io::FileSystem& files, io::File& file, io::Membership& membership, std::string path,
           std::string name);

  /// The log as it now is, or an empty one. Only for reading.
  io::File& log() { return log_; }
  /// For a control block that is this process's own.
  io::Membership& private_membership() { return *private_membership_; }

  /// Brings the replica up to date, and calls `take_snapshot`.
  void follow(Control& control, Replica& replica, const std::function<void()>& take_snapshot);
  /// Call after a mark was cleared.
  void release(Control& control) noexcept;

 private:
  class CurrentLog final : public io::File {
   public:
    size_t read(uint64_t offset, std::span<char> into) override {
      return file ? file->read(offset, into) : 0;
    }
    uint64_t size() override { return file ? file->size() : 0; }
    std::string identity() const override { return file ? file->identity() : std::string(); }
    bool is_writable() const override { return false; }
    void write(uint64_t /*offset*/, std::string_view /*bytes*/) override { refuse(); }
    void sync() override { refuse(); }
    void start_sync(uint64_t /*offset*/, size_t /*size*/) override { refuse(); }
    void truncate(uint64_t /*size*/) override { refuse(); }

    std::unique_ptr<io::File> file;

   private:
    [[noreturn]] static void refuse();
  };

  void catch_up(Replica& replica);
  void unpin(Control& control);

  io::FileSystem& files_;
  io::File& file_;
  io::Membership& membership_;
  std::string path_;
  std::string name_;
  std::unique_ptr<io::Membership> private_membership_;
  std::mutex mutex_;
  CurrentLog log_;
  bool has_checked_log_ = false;
};

}  // namespace skerry::txn
