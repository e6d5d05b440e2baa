#include "storage/page_cache.h"

#include <algorithm>
#include <cstring>

#include "base/epoch.h"
#include "base/fail.h"
#include "io/process.h"
#include "storage/checksum.h"

namespace skerry::storage {
namespace {

constexpr size_t kFirstTableSlots = 256;
constexpr size_t kSmallestCacheBytes = size_t{1} << 20;
constexpr size_t kReclaimEveryBytes = size_t{128} << 10;
constexpr size_t kReturnToSystemEveryBytes = size_t{16} << 20;
constexpr uint64_t kUnstamped = UINT64_MAX;

/// With the page's header, the allocator's and its share of the table.
size_t footprint(size_t page_size) { return page_size + 96; }

}  // namespace

PageCache::PageCache(io::File& file, std::string file_name, MemoryBudget& budget)
    : file_(file),
      file_name_(std::move(file_name)),
      budget_(budget),
      table_(allocate_table(kFirstTableSlots)) {
  budget.on_shrink([this] { shrink_to_budget(); });
}

PageCache::~PageCache() {
  Table* table = table_.load();
  for (size_t index = 0; index <= table->mask; ++index) ::operator delete(table->slot(index).load());
  ::operator delete(table);
}

PageCache::OwnedPage PageCache::allocate_page(const PageRef& ref) {
  return OwnedPage(new (::operator new(sizeof(Page) + ref.size + kReadSlackBytes))
                       Page{ref.offset, ref.checksum, ref.size});
}

PageCache::Table* PageCache::allocate_table(size_t slots) {
  auto* table = new (::operator new(sizeof(Table) + slots * sizeof(std::atomic<Page*>))) Table{slots - 1};
  std::uninitialized_value_construct_n(&table->slot(0), slots);
  return table;
}

void PageCache::read(const PageRef& ref, char* into) {
  if (file_.read(ref.offset, {into, ref.size}) != ref.size) {
    fail(ErrorCode::Corrupt, "{} is truncated: the page at byte {} is missing", file_name_, ref.offset);
  }
  if (checksum({into, ref.size}) != ref.checksum) {
    fail(ErrorCode::Corrupt, "{} is damaged: the page of {} bytes at byte {} fails its checksum", file_name_,
         ref.size, ref.offset);
  }
}

std::string_view PageCache::copy(const PageRef& ref, Arena& arena) {
  char* into = arena.allocate(ref.size);
  {
    const EpochGuard guard;
    if (Page* page = find(ref))
      return {static_cast<char*>(std::memcpy(into, page->bytes(), ref.size)), ref.size};
  }
  read(ref, into);
  return {into, ref.size};
}

const char* PageCache::load_missing(const PageRef& ref) {
  OwnedPage page = allocate_page(ref);
  read(ref, page->bytes());
  const std::lock_guard lock(mutex_);
  if (Page* raced = find(ref)) return raced->bytes();
  const char* bytes = page->bytes();
  evict_down_to(capacity_bytes() - std::min(capacity_bytes(), footprint(ref.size)));
  insert(std::move(page));
  return bytes;
}

void PageCache::offer(const PageRef& ref, std::string_view bytes) {
  if (cached_bytes_.load() + footprint(ref.size) > capacity_bytes()) return;
  OwnedPage page = allocate_page(ref);
  std::memcpy(page->bytes(), bytes.data(), bytes.size());
  const std::lock_guard lock(mutex_);
  insert(std::move(page));
}

void PageCache::forget(const PageRef& ref) {
  const std::lock_guard lock(mutex_);
  if (find(ref) != nullptr) remove_offset(ref.offset);
}

// An eighth is left for the heap's fragmentation.
size_t PageCache::capacity_bytes() const {
  return std::max(budget_.unreserved() / 8 * 7, kSmallestCacheBytes);
}

void PageCache::shrink_to_budget() {
  if (cached_bytes_.load() <= capacity_bytes()) return;
  std::unique_lock lock(mutex_);
  const size_t before = cached_bytes_.load();
  evict_down_to(capacity_bytes());
  // Those who reserved will not reuse the small holes that pages leave.
  displaced_bytes_ += before - cached_bytes_.load();
  if (displaced_bytes_ < kReturnToSystemEveryBytes) return;
  displaced_bytes_ = 0;
  lock.unlock();
  io::return_free_memory();
}

void PageCache::insert(OwnedPage page) {
  remove_offset(page->offset);
  if (page_count_ * 3 >= table_.load()->mask) grow_table();
  Table& table = *table_.load();
  size_t index = home(page->offset);
  while (table.slot(index).load() != nullptr) ++index;
  ++page_count_;
  cached_bytes_ += footprint(page->size);
  table.slot(index).store(page.release());
}

void PageCache::grow_table() {
  Table* old = table_.load();
  Table* larger = allocate_table((old->mask + 1) * 2);
  for (size_t from = 0; from <= old->mask; ++from) {
    Page* page = old->slot(from).load();
    if (page == nullptr) continue;
    size_t index = home(page->offset);
    while (larger->slot(index).load() != nullptr) ++index;
    larger->slot(index).store(page, std::memory_order_relaxed);
  }
  table_.store(larger);
  retire(old, old->mask * sizeof(void*));
}

void PageCache::remove_offset(uint64_t offset) {
  Table& table = *table_.load();
  for (size_t index = home(offset); const Page* page = table.slot(index).load(); ++index) {
    if (page->offset == offset) {
      remove_slot(index);
      return;
    }
  }
}

void PageCache::remove_slot(size_t index) {
  Table& table = *table_.load();
  Page* removed = table.slot(index).load();
  // Later members of the run move back, so that no tombstone is needed.
  for (size_t next = index + 1; Page* page = table.slot(next).load(); ++next) {
    if (((next - home(page->offset)) & table.mask) >= next - index) {
      table.slot(index).store(page);
      index = next;
    }
  }
  table.slot(index).store(nullptr);
  --page_count_;
  cached_bytes_ -= footprint(removed->size);
  retire(removed, removed->size);
}

void PageCache::evict_down_to(size_t bytes) {
  // An odd stride visits every slot, and spreads the holes: in slot order they would crowd the table.
  constexpr size_t kStride = 0x9e3779b1;
  Table& table = *table_.load();
  while (cached_bytes_.load() > bytes) {
    clock_hand_ = (clock_hand_ + kStride) & table.mask;
    Page* page = table.slot(clock_hand_).load();
    if (page != nullptr && !page->referenced.exchange(false, std::memory_order_relaxed))
      remove_slot(clock_hand_);
  }
}

void PageCache::retire(void* memory, size_t size) {
  retired_.push_back({nullptr, kUnstamped});
  retired_.back().memory.reset(memory);
  newly_retired_bytes_ += size;
  if (newly_retired_bytes_ >= kReclaimEveryBytes) reclaim();
}

void PageCache::reclaim() {
  newly_retired_bytes_ = 0;
  const uint64_t epoch = EpochGuard::advance();
  for (auto it = retired_.rbegin(); it != retired_.rend() && it->epoch == kUnstamped; ++it) it->epoch = epoch;
  const uint64_t oldest = EpochGuard::oldest_active();
  retired_.erase(retired_.begin(),
                 std::partition_point(retired_.begin(), retired_.end(),
                                      [&](const Retired& item) { return item.epoch < oldest; }));
}

}  // namespace skerry::storage
