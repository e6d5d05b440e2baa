#include "txn/control.h"

#include <algorithm>
#include <bit>
#include <span>

#include "base/fail.h"
#include "io/process.h"

namespace skerry::txn {
namespace {

using Clock = std::chrono::steady_clock;
using HeaderWords = std::array<uint64_t, sizeof(storage::Header) / 8>;

constexpr uint32_t kHasWaiters = 1;

}  // namespace

Control::Control(io::Membership& membership, const std::string& path, bool is_first)
    : membership_(membership),
      block_(static_cast<ControlBlock*>(membership.map_shared(path, sizeof(ControlBlock), is_first))) {
  if (is_first) block_->layout_version = ControlBlock::kLayoutVersion;
  if (block_->layout_version != ControlBlock::kLayoutVersion) {
    fail(ErrorCode::CannotOpen, "{} is in use by another version of Skerry", path);
  }
  while (token_ == 0 || membership.is_alive(token_)) token_ = ++block_->last_token & (UINT32_MAX >> 1);
}

bool Control::lock(SharedLock& lock, std::optional<std::chrono::milliseconds> timeout,
                   const Interruption* interruption) {
  if (try_lock(lock)) return true;
  uint32_t seen = 0;
  const auto start = Clock::now();
  auto next_liveness_check = start + kLivenessInterval;
  for (;;) {
    const auto now = Clock::now();
    const auto left =
        timeout ? std::chrono::ceil<std::chrono::microseconds>(start + *timeout - now) : kLivenessInterval;
    const bool checks_owner = left.count() <= 0 || now >= next_liveness_check;
    if (checks_owner) next_liveness_check = now + kLivenessInterval;
    seen = lock.word.load();
    if (seen == 0 || (checks_owner && is_dead(seen >> 1))) {
      if (lock.word.compare_exchange_strong(seen, token_ << 1 | kHasWaiters)) return true;
    } else if (lock.word.compare_exchange_strong(seen, seen | kHasWaiters)) {
      if (left.count() <= 0) return false;
      if (interruption != nullptr) interruption->check();
      io::wait_on(lock.word, seen | kHasWaiters, std::min(left, kLivenessInterval));
    }
  }
}

void Control::unlock(SharedLock& lock) {
  if ((lock.word.exchange(0) & kHasWaiters) != 0) io::wake_one(lock.word);
}

bool Control::try_claim(ReaderSlot& slot, uint32_t from) {
  if (!slot.owner.compare_exchange_strong(from, token_)) return false;
  slot.mark.store(0);
  return true;
}

ReaderSlot& Control::claim_slot() {
  for (const bool from_the_dead : {false, true}) {
    for (uint32_t index = 0; index < kMaxConnections; ++index) {
      ReaderSlot& slot = block_->slots[index];
      const uint32_t owner = slot.owner.load();
      if ((owner != 0 && !(from_the_dead && is_dead(owner))) || !try_claim(slot, owner)) continue;
      uint32_t used = block_->slots_in_use.load();
      while (used <= index && !block_->slots_in_use.compare_exchange_weak(used, index + 1)) {
      }
      return slot;
    }
  }
  fail(ErrorCode::TooBig, "too many connections to one database: the limit is {}", kMaxConnections);
}

void Control::release_slot(ReaderSlot& slot) {
  slot.mark.store(0);
  slot.owner.store(0);
}

uint64_t Control::oldest_mark(uint64_t current) {
  uint64_t oldest = std::min(current, membership_.oldest_pin());
  for (ReaderSlot& slot : std::span(block_->slots).first(block_->slots_in_use.load())) {
    const uint64_t mark = slot.mark.load();
    if (mark == 0 || mark >= oldest) continue;
    const uint32_t owner = slot.owner.load();
    if (owner != 0 && is_dead(owner) && try_claim(slot, owner)) {
      release_slot(slot);
    } else {
      oldest = mark;
    }
  }
  return oldest;
}

bool Control::is_marked_by_this_process(uint64_t checkpoint) const {
  return std::ranges::any_of(
      std::span(block_->slots).first(block_->slots_in_use.load()),
      [&](const ReaderSlot& slot) { return slot.mark.load() == checkpoint && slot.owner.load() == token_; });
}

int64_t Control::draw_rowid(storage::TreeId tree, int64_t lowest) {
  RowidCounter& counter = block_->rowid_counters[static_cast<size_t>(tree) % block_->rowid_counters.size()];
  if (counter.tree.load() != tree && counter.tree.exchange(tree) != tree) counter.next.store(lowest);
  // A counter far ahead was left by rows that are gone, or by another tree.
  constexpr uint64_t kWidestGap = uint64_t{1} << 24;
  for (int64_t next = counter.next.load();;) {
    const bool is_usable =
        next > lowest && static_cast<uint64_t>(next) - static_cast<uint64_t>(lowest) < kWidestGap;
    const int64_t rowid = is_usable ? next : lowest;
    if (rowid == INT64_MAX || counter.next.compare_exchange_weak(next, rowid + 1)) return rowid;
  }
}

void Control::publish(const storage::Header& header) {
  const auto words = std::bit_cast<HeaderWords>(header);
  for (size_t i = 0; i < words.size(); ++i) block_->headers[header.number % 2][i].store(words[i]);
  block_->checkpoint.store(header.number);
  // The checkpoint holds, durably, all that came before its generation.
  const storage::LogPosition start = storage::start_of_generation(header.log_generation);
  raise_to(block_->appended, start);
  raise_to(block_->synced, start);
  raise_to(block_->visible, start);
}

storage::Header Control::header_of(uint64_t checkpoint) const {
  HeaderWords words;
  for (size_t i = 0; i < words.size(); ++i) words[i] = block_->headers[checkpoint % 2][i].load();
  return std::bit_cast<storage::Header>(words);
}

}  // namespace skerry::txn
