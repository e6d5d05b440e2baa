#include "storage/tree_pages.h"

#include "storage/chunk_reader.h"
#include "storage/node.h"

namespace skerry::storage {
namespace {

enum class PageRole : uint8_t { Node, Chunk, Opaque };

/// Calls `visit(address, role)` for each pointer that a page holds. The address may be unaligned.
template <typename Visit>
void for_each_pointer(const char* page, PageRole role, const Visit& visit) {
  if (role == PageRole::Chunk) {
    const ChunkReader chunk(page);
    Arena unused;
    for (size_t row = 0; row < chunk.rows(); ++row) {
      if (const ValueView value = chunk.value(row, unused); is_long(value))
        visit(value.bytes().data(), PageRole::Opaque);
    }
  } else if (const NodeReader node(page); node.is_leaf()) {
    for (const PageRef& chunk : node.chunks())
      visit(&chunk, chunk.long_value_kib != 0 ? PageRole::Chunk : PageRole::Opaque);
  } else {
    for (const Child& child : node.children()) visit(&child.ref, PageRole::Node);
  }
}

void visit_pages(const PageRef& ref, PageRole role, PageCache& cache,
                 const std::function<void(const PageRef&)>& visit) {
  if (role != PageRole::Opaque) {
    Arena arena;
    for_each_pointer(cache.copy(ref, arena).data(), role, [&](const void* address, PageRole inner_role) {
      visit_pages(load<PageRef>(address), inner_role, cache, visit);
    });
  }
  visit(ref);
}

PageRef move_page(uint64_t boundary, const PageRef& ref, PageRole role, PageWriter& pages) {
  bool must_move = false;
  Arena arena;
  std::string_view page;
  if (role != PageRole::Opaque) {
    page = pages.cache().copy(ref, arena);
    for_each_pointer(page.data(), role, [&](const void* address, PageRole inner_role) {
      const auto before = load<PageRef>(address);
      const PageRef after = move_page(boundary, before, inner_role, pages);
      must_move |= after.offset != before.offset;
      store(const_cast<void*>(address), after);
    });
  }
  const bool gains =
      ref.offset + ref.size > boundary && pages.space().has_room_below(ref.offset, ref.extent_size());
  if (!must_move && !gains) return ref;
  PageRef moved = pages.write(role == PageRole::Opaque ? pages.cache().copy(ref, arena) : page);
  moved.first_row = ref.first_row;
  moved.long_value_kib = ref.long_value_kib;
  pages.free(ref);
  return moved;
}

}  // namespace

void for_each_page(const StoredTree& tree, PageCache& cache,
                   const std::function<void(const PageRef&)>& visit) {
  if (!tree.root.is_null()) visit_pages(tree.root, PageRole::Node, cache, visit);
  for (const PageRef& owned : tree.owned_pages) visit(owned);
}

void move_pages_below(uint64_t boundary, StoredTree& tree, PageWriter& pages) {
  if (!tree.root.is_null()) tree.root = move_page(boundary, tree.root, PageRole::Node, pages);
  for (PageRef& owned : tree.owned_pages) owned = move_page(boundary, owned, PageRole::Opaque, pages);
}

}  // namespace skerry::storage
