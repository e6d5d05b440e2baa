#include "txn/follower.h"

#include "base/fail.h"

namespace skerry::txn {
namespace {

template <typename T>
T read_field(io::File& file, size_t offset) {
  std::array<char, sizeof(T)> bytes{};
  file.read(offset, bytes);
  return std::bit_cast<T>(bytes);
}

}  // namespace

void Follower::CurrentLog::refuse() { fail(ErrorCode::ReadOnly, "attempt to write a readonly database"); }

Follower::Follower(io::FileSystem& files, io::File& file, io::Membership& membership, std::string path,
                   std::string name)
    : files_(files),
      file_(file),
      membership_(membership),
      path_(std::move(path)),
      name_(std::move(name)),
      private_membership_(io::make_memory_file_system()->join(path_)) {}

void Follower::follow(Control& control, Replica& replica, const std::function<void()>& take_snapshot) {
  const std::lock_guard lock(mutex_);
  // The gate keeps out a last user who is cutting the file short, and a first one who is recovering it.
  membership_.lock_gate();
  const std::unique_ptr<io::Membership, void (*)(io::Membership*)> gate(
      &membership_, [](io::Membership* held) { held->unlock_gate(); });
  membership_.pin_from(control->checkpoint.load());
  try {
    catch_up(replica);
    take_snapshot();
  } catch (...) {
    unpin(control);
    throw;
  }
  unpin(control);
}

void Follower::catch_up(Replica& replica) {
  if (const std::string identity = files_.identity(path_ + kLogSuffix); identity != log_.identity()) {
    log_.file = identity.empty() ? nullptr : files_.open(path_ + kLogSuffix, io::OpenMode::Existing);
  }
  if (membership_.is_alone()) {
    const std::optional<storage::FoundHeader> found = storage::read_header(file_, name_);
    replica.follow_files(found ? found->header : storage::Header(), std::nullopt,
                         !std::exchange(has_checked_log_, true));
    return;
  }
  // Others have the file open, and their control block says how much of it is committed.
  const std::unique_ptr<io::File> block = files_.open(path_ + kControlSuffix, io::OpenMode::Existing);
  if (read_field<uint32_t>(*block, offsetof(ControlBlock, layout_version)) != ControlBlock::kLayoutVersion) {
    fail(ErrorCode::CannotOpen, "{} is in use by another version of Skerry", name_);
  }
  const auto read_number = [&] { return read_field<uint64_t>(*block, offsetof(ControlBlock, checkpoint)); };
  const auto read_visible = [&] { return read_field<uint64_t>(*block, offsetof(ControlBlock, visible)); };
  for (;;) {
    // A read of a file is not atomic, but a torn value would fall outside those read before and after it.
    const storage::LogPosition before = read_visible();
    const storage::LogPosition visible = read_visible();
    const uint64_t number = read_number();
    const auto header = read_field<storage::Header>(
        *block, offsetof(ControlBlock, headers) + number % 2 * sizeof(storage::Header));
    if (read_number() != number || header.number != number || visible < before || visible > read_visible())
      continue;
    if (replica.follow_files(header, visible, false)) return;
    if (read_number() == number)
      fail(ErrorCode::Corrupt, "{}{} is damaged: a committed record is missing", name_, kLogSuffix);
  }
}

void Follower::unpin(Control& control) { membership_.unpin_below(control.oldest_mark(UINT64_MAX)); }

void Follower::release(Control& control) noexcept {
  const std::lock_guard lock(mutex_);
  unpin(control);
}

}  // namespace skerry::txn
