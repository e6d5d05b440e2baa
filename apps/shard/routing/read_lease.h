// A check of ownership beside each read would cost a third more on a server. So a shard that says that no
// move is under way promises by that to keep its keys for the next `read_lease`: a mover first withdraws the
// word and then waits so long. A read that ends within that time needs no check, unless the key has a
// tombstone there.

#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "skerry/shard/sql.h"
#include "trace.h"

namespace skerry::shard {

class Shard;

class ReadLease {
 public:
  /// When the promise for this key ends, which may be in the past.
  Clock::time_point end_for(const Key& key);
  /// Takes the word of a shard that had this version. `end` must count from before the shard was asked.
  void renew(Shard& shard, int64_t version, Clock::time_point end);

 private:
  void load_tombstones(Shard& shard);

  std::mutex mutex_;
  Clock::time_point end_;
  /// Sorted hashes, as of `version_`.
  std::vector<uint64_t> tombstones_;
  std::optional<int64_t> version_;
  int64_t wanted_version_ = -1;
  size_t checked_reads_ = 0;
};

}  // namespace skerry::shard
