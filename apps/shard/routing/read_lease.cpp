#include "routing/read_lease.h"

#include <algorithm>

#include "key.h"
#include "shard.h"

namespace skerry::shard {
namespace {

/// Fewer reads do not repay loading the tombstones.
constexpr size_t kReadsBeforeLoading = 32;
constexpr size_t kMostTombstones = 50'000;

}  // namespace

Clock::time_point ReadLease::end_for(const Key& key) {
  const std::lock_guard lock(mutex_);
  if (!tombstones_.empty() && std::ranges::binary_search(tombstones_, hash_of(key.text()))) return {};
  return end_;
}

void ReadLease::renew(Shard& shard, int64_t version, Clock::time_point end) {
  {
    const std::lock_guard lock(mutex_);
    if (version_ == version) {
      end_ = std::max(end_, end);
      return;
    }
    if (std::exchange(wanted_version_, version) != version) checked_reads_ = 0;
    if (++checked_reads_ != kReadsBeforeLoading) return;
  }
  try {
    load_tombstones(shard);
  } catch (const ShardError&) {
    const std::lock_guard lock(mutex_);
    checked_reads_ = 0;
  }
}

void ReadLease::load_tombstones(Shard& shard) {
  std::vector<uint64_t> hashes;
  const RowSink add = [&](std::span<const Value> row) { hashes.push_back(hash_of(row[0].view().bytes())); };
  const Steps steps{
      Sql("SELECT version FROM skerry_state"),
      Step({"SELECT shard_key FROM skerry_keys WHERE moved_to IS NOT NULL LIMIT ?", kMostTombstones})
          .into(add)};
  const int64_t version =
      shard.borrow(Role::Reader)->run(steps, Begin::Snapshot, End::Commit)[0].at(0).to_integer();
  if (hashes.size() == kMostTombstones) return;
  std::ranges::sort(hashes);
  const std::lock_guard lock(mutex_);
  tombstones_ = std::move(hashes);
  version_ = version;
  end_ = {};
}

}  // namespace skerry::shard
