#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <vector>

#include "io/file_system.h"
#include "skerry/error.h"

namespace skerry::test {

/// A file system in memory that can fill up, fail to sync, and show what a power loss would have left.
class SimulatedDisk final : public io::FileSystem {
 public:
  /// This many more writes get new blocks. Overwriting needs none.
  void fill_up_after(size_t writes) {
    const std::lock_guard lock(mutex_);
    room_ = writes;
  }
  void make_room() { fill_up_after(SIZE_MAX); }
  /// The sync after this many more fails, once.
  void fail_sync_after(size_t syncs) {
    const std::lock_guard lock(mutex_);
    good_syncs_ = syncs;
  }
  /// Called before each sync of a file, which goes ahead once it returns.
  std::function<void()> before_sync = [] {};

  /// Moments count the changes and syncs so far.
  size_t now() const {
    const std::lock_guard lock(mutex_);
    return history_.size();
  }
  /// The moment before each sync.
  std::vector<size_t> sync_moments() const {
    const std::lock_guard lock(mutex_);
    std::vector<size_t> moments;
    for (size_t i = 0; i < history_.size(); ++i) {
      if (history_[i].action == Action::Sync || history_[i].action == Action::SyncFolder)
        moments.push_back(i);
    }
    return moments;
  }

  /// The files after a power loss at `moment`. Each sector, truncation and name that was not synced by then
  /// survives with this probability.
  std::shared_ptr<io::FileSystem> after_power_loss(size_t moment, double survival, uint64_t seed = 0) const {
    const std::lock_guard lock(mutex_);
    std::mt19937_64 random(seed);
    std::map<size_t, size_t> synced_at;
    for (size_t i = 0; i < moment; ++i) {
      if (history_[i].action == Action::Sync || history_[i].action == Action::SyncFolder)
        synced_at[history_[i].file] = i;
    }
    const auto survives = [&](size_t event, size_t file) {
      return event < synced_at[file] || std::bernoulli_distribution(survival)(random);
    };
    std::map<std::string, size_t> names;
    for (size_t i = 0; i < moment; ++i) {
      if (history_[i].action == Action::Name && survives(i, kFolder))
        names[history_[i].bytes] = history_[i].file;
    }
    auto image = io::make_memory_file_system();
    for (const auto& [name, number] : names) {
      if (number == kRemoved) continue;
      const auto file = image->open(name, io::OpenMode::Create);
      for (size_t i = 0; i < moment; ++i) {
        const Event& event = history_[i];
        if (event.file != number) continue;
        if (event.action == Action::Truncate && survives(i, number)) file->truncate(event.offset);
        for (size_t done = 0; event.action == Action::Write && done < event.bytes.size();) {
          const size_t count = kSectorBytes - (event.offset + done) % kSectorBytes;
          if (survives(i, number))
            file->write(event.offset + done, std::string_view(event.bytes).substr(done, count));
          done += count;
        }
      }
    }
    return image;
  }

  std::unique_ptr<io::File> open(const std::string& path, io::OpenMode mode) override {
    const std::lock_guard lock(mutex_);
    auto file = inner_->open(path, mode);
    if (!numbers_.contains(path)) {
      numbers_[path] = ++last_number_;
      history_.push_back({Action::Name, last_number_, 0, path});
    }
    return std::make_unique<File>(*this, std::move(file), numbers_[path]);
  }
  std::unique_ptr<io::File> open_companion(const std::string& path,
                                           const std::string& /*main_path*/) override {
    return open(path, io::OpenMode::Create);
  }
  std::string canonical_path(const std::string& path) override { return path; }
  std::string identity(const std::string& path) override { return inner_->identity(path); }
  void remove(const std::string& path) override {
    const std::lock_guard lock(mutex_);
    inner_->remove(path);
    if (numbers_.erase(path) != 0) history_.push_back({Action::Name, kRemoved, 0, path});
  }
  void sync_folder_of(const std::string& /*path*/) override { sync(Action::SyncFolder, kFolder); }
  std::unique_ptr<io::Membership> join(const std::string& path) override { return inner_->join(path); }

 private:
  static constexpr size_t kSectorBytes = 512;
  static constexpr size_t kBlockBytes = 4096;
  // Files are numbered from 1.
  static constexpr size_t kFolder = 0;
  static constexpr size_t kRemoved = SIZE_MAX;

  enum class Action : uint8_t { Name, Write, Truncate, Sync, SyncFolder };
  struct Event {
    Action action;
    size_t file;
    uint64_t offset;
    std::string bytes;
  };

  class File final : public io::File {
   public:
    File(SimulatedDisk& disk, std::unique_ptr<io::File> inner, size_t number)
        : disk_(disk), inner_(std::move(inner)), number_(number) {}

    size_t read(uint64_t offset, std::span<char> into) override { return inner_->read(offset, into); }
    void write(uint64_t offset, std::string_view bytes) override {
      const std::lock_guard lock(disk_.mutex_);
      disk_.allocate(number_, offset, bytes.size());
      inner_->write(offset, bytes);
      disk_.history_.push_back({Action::Write, number_, offset, std::string(bytes)});
    }
    void sync() override {
      disk_.before_sync();
      disk_.sync(Action::Sync, number_);
    }
    void start_sync(uint64_t /*offset*/, size_t /*size*/) override {}
    uint64_t size() override { return inner_->size(); }
    void truncate(uint64_t size) override {
      const std::lock_guard lock(disk_.mutex_);
      inner_->truncate(size);
      std::erase_if(disk_.blocks_[number_], [&](uint64_t block) { return block * kBlockBytes >= size; });
      disk_.history_.push_back({Action::Truncate, number_, size, {}});
    }
    bool is_writable() const override { return true; }
    std::string identity() const override { return inner_->identity(); }

   private:
    SimulatedDisk& disk_;
    std::unique_ptr<io::File> inner_;
    size_t number_;
  };

  void allocate(size_t file, uint64_t offset, size_t size) {
    std::vector<uint64_t> missing;
    for (uint64_t block = offset / kBlockBytes; block * kBlockBytes < offset + size; ++block) {
      if (!blocks_[file].contains(block)) missing.push_back(block);
    }
    if (missing.empty()) return;
    if (room_ == 0) throw Error(ErrorCode::Full, "database or disk is full");
    --room_;
    blocks_[file].insert(missing.begin(), missing.end());
  }

  void sync(Action action, size_t file) {
    const std::lock_guard lock(mutex_);
    if (good_syncs_-- == 0) throw Error(ErrorCode::Io, "cannot sync");
    history_.push_back({action, file, 0, {}});
  }

  std::shared_ptr<io::FileSystem> inner_ = io::make_memory_file_system();
  mutable std::mutex mutex_;
  std::vector<Event> history_;
  std::map<std::string, size_t> numbers_;
  size_t last_number_ = 0;
  std::map<size_t, std::set<uint64_t>> blocks_;
  size_t room_ = SIZE_MAX;
  size_t good_syncs_ = SIZE_MAX;
};

}  // namespace skerry::test
