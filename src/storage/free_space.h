#pragma once

#include <cstdint>
#include <vector>

#include "storage/extent_set.h"
#include "storage/header.h"
#include "storage/page_cache.h"

namespace skerry::storage {

/// An entry of the stored free list.
struct FreeExtent {
  uint64_t offset;
  uint64_t size;
  /// The first checkpoint that does not use the space. Zero once no reader can.
  uint64_t freed_at;
};

std::vector<FreeExtent> read_free_list(const Header& header, PageCache& cache);

/// Hands out file space for the checkpoint that follows `base`. A copy is a point to roll back to.
///
/// Freed space takes one of three ways:
///  - written since the last pin(): nothing refers to it, so it is free at once;
///  - written before that, but after `base`: a cursor or a rollback may need it, until release_pinned();
///  - part of `base`: free once every reader has moved past `base`.
class FreeSpace {
 public:
  FreeSpace(const Header& base, PageCache& cache, uint64_t oldest_reader);

  uint64_t allocate(uint64_t size);
  void free(uint64_t offset, uint64_t size);
  void pin();
  void release_pinned();

  /// From now on, prefers space below `boundary`, and otherwise the lowest there is.
  void pack_below(uint64_t boundary);
  /// Whether allocate(size) would return less than `offset`.
  bool has_room_below(uint64_t offset, uint64_t size) const;

  uint64_t end() const { return end_; }
  uint64_t free_bytes() const;
  /// Everything not in use, for storing.
  std::vector<FreeExtent> list() const;

 private:
  std::optional<uint64_t> find_room(uint64_t size) const;

  uint64_t number_;
  uint64_t end_;
  uint64_t previous_allocation_end_ = 0;
  ExtentSet usable_;
  ExtentSet last_resort_;
  ExtentSet written_since_pin_;
  ExtentSet written_before_pin_;
  ExtentSet freed_while_pinned_;
  ExtentSet freed_from_base_;
  std::vector<FreeExtent> held_by_readers_;
};

}  // namespace skerry::storage
