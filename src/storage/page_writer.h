#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/file_system.h"
#include "storage/free_space.h"
#include "storage/page_cache.h"

namespace skerry::storage {

/// Writes new pages into free space, joining neighbours into long writes.
class PageWriter {
 public:
  PageWriter(io::File& file, PageCache& cache, FreeSpace space)
      : file_(file), cache_(cache), space_(std::move(space)) {}

  /// The page can be read after the next flush().
  PageRef write(std::string_view bytes) {
    return write_at(space_.allocate(round_up(bytes.size(), kPageAlignment)), bytes);
  }
  /// Into space that the caller allocated.
  PageRef write_at(uint64_t offset, std::string_view bytes);
  void free(const PageRef& ref);
  void flush();
  /// Forgets all that was done since `space` was copied.
  void roll_back_to(FreeSpace space);
  /// Drops the freed pages from the cache, once readers have moved on from them.
  void evict_freed();

  PageCache& cache() { return cache_; }
  FreeSpace& space() { return space_; }

 private:
  io::File& file_;
  PageCache& cache_;
  FreeSpace space_;
  std::string buffer_;
  uint64_t buffer_offset_ = 0;
  std::vector<PageRef> freed_;
};

}  // namespace skerry::storage
