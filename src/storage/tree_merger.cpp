#include "storage/tree_merger.h"

#include <algorithm>

#include "storage/chunk_reader.h"
#include "storage/leaf_writer.h"
#include "storage/row_codec.h"

namespace skerry::storage {
namespace {

constexpr size_t kInnerNodeBytes = size_t{16} << 10;

using Summaries = std::vector<NodeSummary>;

/// A change to a row that a leaf holds, or to a gap before one.
struct LeafChange {
  Key key;
  const Version* version;
  NodeReader::Position position;
};

class TreeMerger {
 public:
  TreeMerger(StoredTree& tree, const ChangeTree& changes, PageWriter& pages)
      : tree_(tree), pages_(pages), leaves_(pages, tree.shape), row_(tree.shape.defaults.size()) {
    cursor_.seek(changes, Key{});
  }

  void run() {
    Summaries nodes;
    size_t level = 0;
    Arena arena;
    const NodeReader root = tree_.root.is_null() ? NodeReader() : read_node(tree_.root, arena);
    if (tree_.root.is_null() || root.is_leaf()) {
      leaves_.send_to(nodes);
      std::string buffer;
      if (!tree_.root.is_null())
        merge_leaf({OwnedKey(root.key(0, buffer)), tree_.root, root.count()}, nullptr, nodes);
      add_new_rows(nullptr, arena);
      leaves_.flush(true);
    } else {
      level = root.header().level - 1U;
      nodes = merge_children(root, nullptr);
      pages_.free(tree_.root);
    }
    while (nodes.size() > 1) {
      Summaries parents;
      write_parents(nodes, ++level, parents);
      nodes = std::move(parents);
    }
    tree_.root = nodes.empty() ? PageRef() : nodes[0].ref;
    tree_.rows = nodes.empty() ? 0 : nodes[0].rows;
    pages_.flush();
    tree_.last_head = nodes.empty() ? 0 : last_head();
  }

 private:
  NodeReader read_node(const PageRef& ref, Arena& arena) {
    return NodeReader(pages_.cache().copy(ref, arena).data());
  }

  uint64_t last_head() {
    Arena arena;
    NodeReader node = read_node(tree_.root, arena);
    while (!node.is_leaf()) node = read_node(node.children().back().ref, arena);
    std::string buffer;
    return node.key(node.count() - 1, buffer).head;
  }

  /// The next change, if it lies below `limit`. A null limit is the right edge.
  const ChangeTree::Entry* change_below(const Key* limit) {
    // A rolled-back statement leaves entries without versions.
    while (cursor_.entry() != nullptr && cursor_.entry()->newest.load() == nullptr) cursor_.next();
    const ChangeTree::Entry* entry = cursor_.entry();
    return entry != nullptr && (limit == nullptr || entry->key() < *limit) ? entry : nullptr;
  }

  Summaries merge_children(NodeReader node, const Key* limit) {
    Summaries merged;
    const bool has_leaves = node.header().level == 1;
    if (has_leaves) leaves_.send_to(merged);
    std::string buffer;
    uint64_t rows_before = 0;
    for (size_t i = 0; i < node.count(); ++i) {
      const Child& child = node.children()[i];
      NodeSummary summary{OwnedKey(node.key(i, buffer)), child.ref, child.rows_through - rows_before};
      rows_before = child.rows_through;
      const Key next_key = i + 1 < node.count() ? node.key(i + 1, buffer) : Key();
      const Key* child_limit = i + 1 < node.count() ? &next_key : limit;
      if (change_below(child_limit) == nullptr && !leaves_.wants_neighbour()) {
        leaves_.flush(false);
        merged.push_back(std::move(summary));
      } else if (has_leaves) {
        merge_leaf(std::move(summary), child_limit, merged);
      } else {
        Arena arena;
        write_parents(merge_children(read_node(child.ref, arena), child_limit), node.header().level - 1U,
                      merged);
        pages_.free(child.ref);
      }
    }
    leaves_.flush(limit == nullptr);
    return merged;
  }

  /// Spreads the children evenly over as few nodes as hold them.
  void write_parents(const Summaries& children, size_t level, Summaries& parents) {
    const auto size_of = [](const NodeSummary& child) {
      return sizeof(Child) + 8 + child.first_key.view().bytes.size();
    };
    size_t total = 0;
    for (const NodeSummary& child : children) total += size_of(child);
    const size_t target = total / (total / kInnerNodeBytes + 1) + 1;
    std::string page;
    for (size_t next = 0; next < children.size();) {
      std::vector<Key> keys;
      std::vector<Child> entries;
      uint64_t rows = 0;
      for (size_t bytes = 0; next < children.size() && (bytes < target || keys.size() < 2); ++next) {
        bytes += size_of(children[next]);
        rows += children[next].rows;
        keys.push_back(children[next].first_key.view());
        entries.push_back({children[next].ref, rows});
      }
      write_inner(page, tree_.shape.key_kind, level, keys, entries);
      parents.push_back({OwnedKey(keys[0]), pages_.write(page), rows});
    }
  }

  void merge_leaf(NodeSummary summary, const Key* limit, Summaries& merged) {
    Arena arena;
    const std::string_view page = pages_.cache().copy(summary.ref, arena);
    const NodeReader leaf(page.data());
    changes_.clear();
    bool only_updates = leaf.columns().size() == row_.size();
    for (; const ChangeTree::Entry* entry = change_below(limit); cursor_.next()) {
      const LeafChange change{entry->key(), entry->newest.load(), leaf.find(entry->key())};
      if (change.version->is_deleted() && !change.position.is_match) continue;
      only_updates &= change.position.is_match && !change.version->is_deleted();
      if (change.position.index == leaf.count()) break;
      changes_.push_back(change);
    }
    if (only_updates && !leaves_.wants_neighbour() && update_chunks(summary.ref, page, arena)) {
      leaves_.flush(false);
      merged.push_back(std::move(summary));
      return;
    }
    rewrite_rows(leaf, arena);
    for (const PageRef& chunk : leaf.chunks()) pages_.free(chunk);
    pages_.free(summary.ref);
    add_new_rows(limit, arena);
    leaves_.keep(std::move(arena));
  }

  void read_chunk(const PageRef& ref, std::vector<ValueView>& values, Arena& arena) {
    const ChunkReader chunk(pages_.cache().copy(ref, arena).data());
    for (size_t row = 0; row < chunk.rows(); ++row) values.push_back(chunk.value(row, arena));
  }

  void discard(ValueView value) {
    if (is_long(value)) pages_.free(long_value_ref(value));
  }

  /// Rewrites only the chunks whose values changed. Does nothing and returns false if the leaf would outgrow
  /// its limits.
  bool update_chunks(PageRef& leaf_ref, std::string_view page, Arena& arena) {
    if (changes_.empty()) return true;
    const NodeReader leaf(page.data());
    struct Patch {
      size_t row;
      ValueView value;
    };
    struct Edit {
      size_t column;
      size_t chunk;
      std::vector<Patch> patches;
    };
    std::vector<Edit> edits;
    std::vector<RowReader> rows;
    for (const LeafChange& change : changes_) rows.emplace_back(change.version->row());
    for (size_t column = 0; column < row_.size(); ++column) {
      const LeafColumn& layout = leaf.columns()[column];
      for (size_t i = 0; i < changes_.size(); ++i) {
        if ((changes_[i].version->changed & column_bit(column)) == 0) continue;
        const size_t index = changes_[i].position.index;
        const size_t chunk = layout.first_chunk + (index >> layout.chunk_shift);
        if (edits.empty() || edits.back().chunk != chunk) edits.push_back({column, chunk, {}});
        edits.back().patches.push_back({index & ((size_t{1} << layout.chunk_shift) - 1),
                                        rows[i].column(column, tree_.shape.defaults[column])});
      }
    }

    std::vector<std::vector<ValueView>> contents(edits.size());
    size_t long_bytes = 0;
    for (const PageRef& chunk : leaf.chunks()) long_bytes += size_t{chunk.long_value_kib} * 1024;
    for (size_t i = 0; i < edits.size(); ++i) {
      read_chunk(leaf.chunks()[edits[i].chunk], contents[i], arena);
      size_t bytes = 0;
      for (const ValueView value : contents[i]) bytes += string_size(value);
      for (const auto& [row, value] : edits[i].patches) {
        const bool will_be_long = string_size(value) > kLongestInlineBytes;
        bytes += (will_be_long ? sizeof(PageRef) : string_size(value)) - string_size(contents[i][row]);
        if (will_be_long) long_bytes += string_size(value);
        if (is_long(contents[i][row])) long_bytes -= long_value_ref(contents[i][row]).size;
      }
      if (bytes > 2 * kChunkBytes) return false;
    }
    if (long_bytes > 2 * leaves_.leaf_bytes() && leaf.count() > 1) return false;

    // The page is our own copy, so it is patched where it lies.
    for (size_t i = 0; i < edits.size(); ++i) {
      auto& column = const_cast<LeafColumn&>(leaf.columns()[edits[i].column]);
      Zone zone = column.zone();
      for (const auto& [row, value] : edits[i].patches) {
        discard(contents[i][row]);
        contents[i][row] = leaves_.place(value, arena);
        zone.include({&contents[i][row], 1});
      }
      column = {column.first_chunk, column.chunk_shift, zone.type, 0, zone.smallest, zone.largest};
      auto& chunk = const_cast<PageRef&>(leaf.chunks()[edits[i].chunk]);
      pages_.free(chunk);
      chunk = leaves_.write_chunk(contents[i]);
    }
    pages_.free(leaf_ref);
    leaf_ref = pages_.write(page);
    return true;
  }

  void rewrite_rows(NodeReader leaf, Arena& arena) {
    old_columns_.resize(row_.size());
    for (size_t column = 0; column < row_.size(); ++column) {
      std::vector<ValueView>& values = old_columns_[column];
      values.clear();
      if (column >= leaf.columns().size()) {
        while (values.size() < leaf.count())
          values.push_back(leaves_.place(tree_.shape.defaults[column], arena));
      } else {
        size_t chunk = leaf.columns()[column].first_chunk;
        while (values.size() < leaf.count()) read_chunk(leaf.chunks()[chunk++], values, arena);
      }
    }
    const auto load_old_row = [&](size_t index) {
      for (size_t column = 0; column < row_.size(); ++column) row_[column] = old_columns_[column][index];
    };
    size_t next = 0;
    std::string buffer;
    const auto keep_rows_before = [&](size_t end) {
      for (; next < end; ++next) {
        load_old_row(next);
        const Key key = leaf.key(next, buffer);
        leaves_.add_row({key.head, arena.copy(key.bytes)}, row_);
      }
    };
    for (const LeafChange& change : changes_) {
      keep_rows_before(change.position.index);
      const ColumnMask replaced = change.position.is_match ? change.version->changed : kAllColumns;
      if (change.position.is_match) {
        load_old_row(next++);
        for (size_t column = 0; column < row_.size(); ++column) {
          if ((replaced & column_bit(column)) != 0) discard(row_[column]);
        }
      }
      add_version(change.key, *change.version, replaced, arena);
    }
    keep_rows_before(leaf.count());
  }

  void add_new_rows(const Key* limit, Arena& arena) {
    for (; const ChangeTree::Entry* entry = change_below(limit); cursor_.next()) {
      add_version(entry->key(), *entry->newest.load(), kAllColumns, arena);
    }
  }

  /// Columns outside `replaced` keep what `row_` holds.
  void add_version(Key key, const Version& version, ColumnMask replaced, Arena& arena) {
    if (version.is_deleted()) return;
    const char* at = version.row().data();
    const char* end = at + version.row().size();
    for (size_t column = 0; column < row_.size(); ++column) {
      const ValueView value = at != end ? decode_value(at) : tree_.shape.defaults[column].view();
      if ((replaced & column_bit(column)) != 0) row_[column] = leaves_.place(value, arena);
    }
    leaves_.add_row(key, row_);
  }

  StoredTree& tree_;
  PageWriter& pages_;
  LeafWriter leaves_;
  ChangeTree::Cursor cursor_{};
  std::vector<LeafChange> changes_;
  std::vector<std::vector<ValueView>> old_columns_;
  std::vector<ValueView> row_;
};

}  // namespace

void merge_into_tree(StoredTree& tree, const ChangeTree& changes, PageWriter& pages) {
  TreeMerger(tree, changes, pages).run();
}

}  // namespace skerry::storage
