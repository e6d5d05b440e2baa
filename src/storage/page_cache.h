#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/memory_budget.h"
#include "io/file_system.h"
#include "storage/page_ref.h"

namespace skerry::storage {

/// Verified, immutable pages of the database file, within what the memory budget leaves. A hit takes no lock.
/// Thread-safe.
class PageCache {
 public:
  PageCache(io::File& file, std::string file_name, MemoryBudget& budget);
  PageCache(const PageCache&) = delete;
  PageCache& operator=(const PageCache&) = delete;
  ~PageCache();

  /// The page's bytes, valid while the caller's EpochGuard lives.
  const char* get(const PageRef& ref) {
    Page* page = find(ref);
    if (page == nullptr) [[unlikely]] {
      return load_missing(ref);
    }
    if (!page->referenced.load(std::memory_order_relaxed))
      page->referenced.store(true, std::memory_order_relaxed);
    return page->bytes();
  }
  /// A private copy of the page. A miss does not fill the cache. Needs no guard.
  std::string_view copy(const PageRef& ref, Arena& arena);
  /// Reads the page from the file, whatever is cached, and verifies it.
  void read(const PageRef& ref, char* into);

  /// Caches a page that was just written, if that evicts nothing.
  void offer(const PageRef& ref, std::string_view bytes);
  /// Drops a page that is no longer part of the database.
  void forget(const PageRef& ref);

  const std::string& file_name() const { return file_name_; }

 private:
  struct alignas(16) Page {
    uint64_t offset;
    uint64_t checksum;
    uint32_t size;
    std::atomic<bool> referenced{false};

    char* bytes() { return reinterpret_cast<char*>(this + 1); }
  };
  struct FreeMemory {
    void operator()(void* memory) const { ::operator delete(memory); }
  };
  using OwnedPage = std::unique_ptr<Page, FreeMemory>;

  /// Open addressing by offset. A reader that races with a change may miss, and then looks again under the
  /// lock.
  struct Table {
    size_t mask;

    std::atomic<Page*>& slot(size_t index) {
      return reinterpret_cast<std::atomic<Page*>*>(this + 1)[index & mask];
    }
  };
  struct Retired {
    std::unique_ptr<void, FreeMemory> memory;
    uint64_t epoch;
  };

  static size_t home(uint64_t offset) { return offset * 0x9e3779b97f4a7c15U >> 34; }
  Page* find(const PageRef& ref) const {
    Table& table = *table_.load();
    for (size_t index = home(ref.offset);; ++index) {
      Page* page = table.slot(index).load();
      if (page == nullptr || (page->offset == ref.offset && page->checksum == ref.checksum)) return page;
    }
  }
  static OwnedPage allocate_page(const PageRef& ref);
  static Table* allocate_table(size_t slots);
  const char* load_missing(const PageRef& ref);
  size_t capacity_bytes() const;
  void shrink_to_budget();

  // These need the mutex.
  void insert(OwnedPage page);
  void grow_table();
  void remove_offset(uint64_t offset);
  void remove_slot(size_t index);
  void evict_down_to(size_t bytes);
  void retire(void* memory, size_t size);
  void reclaim();

  io::File& file_;
  std::string file_name_;
  MemoryBudget& budget_;
  std::atomic<Table*> table_;

  alignas(64) std::mutex mutex_;
  size_t page_count_ = 0;
  std::atomic<size_t> cached_bytes_{0};
  size_t clock_hand_ = 0;
  std::vector<Retired> retired_;
  size_t newly_retired_bytes_ = 0;
  size_t displaced_bytes_ = 0;
};

}  // namespace skerry::storage
