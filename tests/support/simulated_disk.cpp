#include "support/simulated_disk.h"

#include <utility>

#include "skerry/error.h"

namespace skerry::test {
namespace {

constexpr size_t kSectorBytes = 512;

bool survives(const PowerLoss& loss, std::mt19937_64& random) {
  return std::bernoulli_distribution(loss.survival)(random);
}

/// The size of the next piece of a write that lands or is lost as one.
size_t piece_size(PowerLoss::Grain grain, uint64_t offset, size_t left, std::mt19937_64& random) {
  if (grain == PowerLoss::Grain::Write) return left;
  if (grain == PowerLoss::Grain::Sector) return std::min<size_t>(left, kSectorBytes - offset % kSectorBytes);
  // Short pieces are as likely as long ones, so that cuts fall inside headers too.
  const size_t longest = std::min(left, size_t{8} << random() % 11);
  return 1 + random() % longest;
}

}  // namespace

class SimulatedDisk::File final : public io::File {
 public:
  File(SimulatedDisk& disk, std::string path, size_t number)
      : disk_(disk), path_(std::move(path)), number_(number), inode_(disk.state_.inodes[number]) {}

  size_t read(uint64_t offset, std::span<char> into) override {
    const auto lock = disk_.begin(Action::Read, path_);
    if (disk_.take_fault(Action::Read)) throw Error(ErrorCode::Io, "cannot read " + path_);
    return inode_.cached.read(offset, into);
  }

  void write(uint64_t offset, std::string_view bytes) override {
    const auto lock = disk_.begin(Action::Write, path_);
    if (const size_t fits = inode_.cached.allocated_prefix(offset, bytes.size()); fits < bytes.size()) {
      if (disk_.room_ == 0) {
        put(offset, bytes.substr(0, fits));
        ++disk_.failures_;
        throw Error(ErrorCode::Full, "database or disk is full");
      }
      --disk_.room_;
    }
    if (const std::optional<uint64_t> seed = disk_.take_fault(Action::Write)) {
      put(offset, bytes.substr(0, *seed % (bytes.size() + 1)));
      throw Error(ErrorCode::Io, "cannot write " + path_);
    }
    put(offset, bytes);
  }

  void sync() override {
    const auto lock = disk_.begin(Action::Sync, path_);
    const std::optional<uint64_t> seed = disk_.take_fault(Action::Sync);
    if (!seed && disk_.state_.never_synced == path_) return;
    // As in Linux, pages that could not be written are marked clean all the same.
    std::mt19937_64 random(seed.value_or(0));
    inode_.durable = survivors(inode_,
                               {.survival = seed ? static_cast<double>(*seed % 3) / 2 : 1,
                                .grain = seed ? PowerLoss::Grain::Sector : PowerLoss::Grain::Write},
                               random);
    inode_.durable.resize(inode_.cached.size());
    inode_.unsynced.clear();
    if (seed) throw Error(ErrorCode::Io, "cannot sync " + path_);
  }
  void start_sync(uint64_t /*offset*/, size_t /*size*/) override {}

  uint64_t size() override {
    const std::lock_guard lock(disk_.mutex_);
    return inode_.cached.size();
  }
  void truncate(uint64_t size) override {
    const auto lock = disk_.begin(Action::Truncate, path_);
    inode_.cached.resize(size);
    inode_.unsynced.push_back({size, nullptr});
  }
  bool is_writable() const override { return true; }
  std::string identity() const override { return std::to_string(number_); }

 private:
  void put(uint64_t offset, std::string_view bytes) {
    if (bytes.empty()) return;
    inode_.cached.write(offset, bytes);
    inode_.unsynced.push_back({offset, std::make_shared<const std::string>(bytes)});
  }

  SimulatedDisk& disk_;
  std::string path_;
  size_t number_;
  Inode& inode_;
};

void SimulatedDisk::fail_after(Action action, size_t successes, uint64_t seed) {
  const std::lock_guard lock(mutex_);
  fault_ = {action, successes, seed};
}

void SimulatedDisk::fill_up_after(size_t writes) {
  const std::lock_guard lock(mutex_);
  room_ = writes;
}

void SimulatedDisk::heal() {
  const std::lock_guard lock(mutex_);
  fault_.reset();
  room_ = SIZE_MAX;
}

size_t SimulatedDisk::failures() const {
  const std::lock_guard lock(mutex_);
  return failures_;
}

void SimulatedDisk::ignore_syncs_of(const std::string& path) {
  const std::lock_guard lock(mutex_);
  state_.never_synced = path;
}

std::unique_lock<std::mutex> SimulatedDisk::begin(Action action, const std::string& path) {
  if (before) before(action, path);
  return std::unique_lock(mutex_);
}

std::optional<uint64_t> SimulatedDisk::take_fault(Action action) {
  if (!fault_ || fault_->action != action || fault_->successes-- != 0) return std::nullopt;
  ++failures_;
  return std::exchange(fault_, std::nullopt)->seed;
}

SparseBytes SimulatedDisk::survivors(const Inode& inode, const PowerLoss& loss, std::mt19937_64& random) {
  SparseBytes contents = inode.durable;
  std::vector<Change> changes = inode.unsynced;
  if (loss.reorders) std::shuffle(changes.begin(), changes.end(), random);
  for (const auto& [offset, bytes] : changes) {
    if (!bytes) {
      if (survives(loss, random)) contents.resize(offset);
      continue;
    }
    // The file's new size can arrive without the data.
    if (survives(loss, random)) contents.grow_to(offset + bytes->size());
    for (size_t done = 0; done < bytes->size();) {
      const size_t count = piece_size(loss.grain, offset + done, bytes->size() - done, random);
      if (survives(loss, random)) contents.write(offset + done, std::string_view(*bytes).substr(done, count));
      done += count;
    }
  }
  return contents;
}

std::shared_ptr<SimulatedDisk> SimulatedDisk::after_process_crash() const {
  const std::lock_guard lock(mutex_);
  auto disk = std::make_shared<SimulatedDisk>();
  disk->state_ = state_;
  return disk;
}

std::shared_ptr<SimulatedDisk> SimulatedDisk::after_power_loss(const PowerLoss& loss) const {
  const std::lock_guard lock(mutex_);
  std::mt19937_64 random(loss.seed);
  auto disk = std::make_shared<SimulatedDisk>();
  State& left = disk->state_;
  left.last_inode = state_.last_inode;
  left.never_synced = state_.never_synced;
  left.names = state_.durable_names;
  for (const auto& [path, inode] : state_.unsynced_names) {
    if (!survives(loss, random)) continue;
    left.names.erase(path);
    if (inode) left.names[path] = *inode;
  }
  left.durable_names = left.names;
  for (const auto& [path, number] : left.names) {
    const SparseBytes contents = survivors(state_.inodes.at(number), loss, random);
    left.inodes[number] = {contents, contents, {}};
  }
  return disk;
}

std::unique_ptr<io::File> SimulatedDisk::open(const std::string& path, io::OpenMode mode) {
  if (before && mode == io::OpenMode::Create && identity(path).empty()) before(Action::Create, path);
  const std::lock_guard lock(mutex_);
  if (!state_.names.contains(path)) {
    if (mode != io::OpenMode::Create) throw Error(ErrorCode::CannotOpen, "cannot open " + path);
    state_.names[path] = ++state_.last_inode;
    state_.unsynced_names.push_back({path, state_.last_inode});
  }
  return std::make_unique<File>(*this, path, state_.names[path]);
}

std::unique_ptr<io::File> SimulatedDisk::open_companion(const std::string& path,
                                                        const std::string& /*main_path*/) {
  return open(path, io::OpenMode::Create);
}

std::string SimulatedDisk::identity(const std::string& path) {
  const std::lock_guard lock(mutex_);
  return state_.names.contains(path) ? std::to_string(state_.names[path]) : std::string();
}

void SimulatedDisk::remove(const std::string& path) {
  const auto lock = begin(Action::Remove, path);
  if (state_.names.erase(path) != 0) state_.unsynced_names.push_back({path, std::nullopt});
}

void SimulatedDisk::sync_folder_of(const std::string& /*path*/) {
  const auto lock = begin(Action::Sync, {});
  if (take_fault(Action::Sync)) throw Error(ErrorCode::Io, "cannot sync the folder");
  state_.durable_names = state_.names;
  state_.unsynced_names.clear();
}

std::unique_ptr<io::Membership> SimulatedDisk::join(const std::string& path) {
  return io::make_memory_file_system()->join(path);
}

}  // namespace skerry::test
