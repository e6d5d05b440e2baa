#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "storage/checkpoint.h"
#include "storage/read_set.h"

namespace skerry::storage {

/// A transaction's writes, the active log generation, and the frozen one.
inline constexpr size_t kMaxLayers = 3;

/// One tree at one moment: stored rows under layers of changes, newest first.
struct TreeView {
  struct Layer {
    const ChangeTree* rows;
    const ChangeSet* set;
    uint64_t stamp;
  };

  TreeId id{};
  PageCache* cache = nullptr;
  ReadSet* reads = nullptr;
  /// Null if no row is stored.
  const StoredTree* stored = nullptr;
  size_t layer_count = 0;
  std::array<Layer, kMaxLayers> layer_slots;

  std::span<const Layer> layers() const { return {layer_slots.data(), layer_count}; }

  /// The version that hides the stored row of this key, if any.
  const Version* find_change(Key key) const {
    for (const Layer& layer : layers()) {
      const ChangeTree::Entry* entry = layer.rows->find(key);
      if (const Version* version = entry != nullptr ? entry->as_of(layer.stamp) : nullptr) return version;
    }
    return nullptr;
  }

  /// Counts every change as a new row.
  uint64_t rows_at_most() const {
    uint64_t rows = stored != nullptr ? stored->rows : 0;
    for (const Layer& layer : layers()) rows += layer.rows->size();
    return rows;
  }
};

/// The whole database at one moment. Whoever made it keeps what it points to alive.
struct View {
  PageCache* cache = nullptr;
  /// Where reads are recorded, if anywhere.
  ReadSet* reads = nullptr;
  const Checkpoint* checkpoint = nullptr;
  /// Newest first. Any may be null.
  std::array<const ChangeSet*, kMaxLayers> sets{};
  std::array<uint64_t, kMaxLayers> stamps{};

  void open_tree(TreeId id, TreeView& tree) const {
    tree.id = id;
    tree.cache = cache;
    tree.reads = reads;
    tree.stored = checkpoint->find(id);
    if (tree.stored != nullptr && tree.stored->root.is_null()) tree.stored = nullptr;
    tree.layer_count = 0;
    for (size_t i = 0; i < kMaxLayers; ++i) {
      const ChangeTree* rows = sets[i] != nullptr ? sets[i]->find(id) : nullptr;
      if (rows != nullptr) tree.layer_slots[tree.layer_count++] = {rows, sets[i], stamps[i]};
    }
  }
  /// For reads that no result depends on.
  View unrecorded() const { return {cache, nullptr, checkpoint, sets, stamps}; }
  TreeView tree(TreeId id) const {
    TreeView result;
    open_tree(id, result);
    return result;
  }
};

}  // namespace skerry::storage
