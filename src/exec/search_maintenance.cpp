#include "exec/search_maintenance.h"

#include "base/epoch.h"
#include "base/fail.h"
#include "storage/key_codec.h"

namespace skerry::exec {
namespace {

using storage::Key;

bool has_entry_keys(const catalog::Index& index) { return index.search->key_kind == storage::KeyKind::Bytes; }

void for_each_entry(const storage::View& view, const catalog::Table& table, const catalog::Index& index,
                    const Interruption& interruption, EntryMaker& maker,
                    FunctionRef<void(int64_t, std::string_view)> visit) {
  TableReader(table, index.inputs).scan(view, [&](const Row& row) {
    interruption.check();
    if (const std::optional<std::string_view> entry = maker.entry_of(index, row))
      visit(row.back().integer(), *entry);
  });
}

}  // namespace

std::optional<std::string_view> EntryMaker::entry_of(const catalog::Index& index, const Row& row) {
  values_.clear();
  for (const size_t column : index.inputs) values_.push_back(row[column]);
  entry_.clear();
  return index.search->make_entry(values_, entry_) ? std::optional<std::string_view>(entry_) : std::nullopt;
}

Key EntryMaker::key_of(const catalog::Index& index, int64_t rowid) {
  if (!has_entry_keys(index)) return Key::of_rowid(rowid);
  storage::append_key_rowid(entry_, rowid);
  return Key::of_bytes(entry_);
}

void EntryMaker::put(txn::Transaction& transaction, const catalog::Index& index, storage::TreeId tree,
                     int64_t rowid) {
  const Key key = key_of(index, rowid);
  const ValueView value = ValueView::blob(entry_);
  transaction.put(tree, key, {&value, has_entry_keys(index) ? 0U : 1U});
}

void EntryMaker::write(txn::Transaction& transaction, const catalog::Index& index, const Row* old,
                       const Row* row) {
  const bool stays = old != nullptr && row != nullptr && old->back().integer() == row->back().integer();
  const auto is_same = [&](size_t column) {
    return (*old)[column].type() == (*row)[column].type() &&
           compare_values((*old)[column], (*row)[column]) == 0;
  };
  if (stays && !index.is_contentless && std::ranges::all_of(index.inputs, is_same)) return;
  if (old != nullptr && has_entry_keys(index) && entry_of(index, *old))
    transaction.erase(index.tree, key_of(index, old->back().integer()));
  const bool has_entry = row != nullptr && entry_of(index, *row);
  if (old != nullptr && !has_entry_keys(index) && !(stays && has_entry))
    transaction.erase(index.tree, Key::of_rowid(old->back().integer()));
  if (has_entry) put(transaction, index, index.tree, row->back().integer());
}

void build_search_index(const storage::View& source, const catalog::Table& table, const catalog::Index& index,
                        txn::Transaction& transaction, storage::TreeId tree,
                        const Interruption& interruption) {
  if (index.is_contentless) {
    return TableReader(table, index.inputs).scan(source, [&](const Row& /*row*/) {
      fail(ErrorCode::Sql, "index {} has content=false, so it can only be built while {} is empty",
           index.name, table.name);
    });
  }
  const auto scan = [&](catalog::BulkLoad::VisitBatch visit) {
    TableReader reader(table, index.inputs);
    Columns inputs;
    for (const size_t position : index.inputs) inputs.push_back(&reader.column_at(position));
    reader.scan_batches(source, [&](std::span<const int64_t> rowids) {
      interruption.check();
      visit(inputs, rowids);
    });
  };
  const auto edit = [&](storage::TreeEdit change) { transaction.edit_tree(tree, change); };
  if (index.search->load({source.tree(table.tree).rows_at_most(), transaction.engine().budget(), scan, edit}))
    return;
  EntryMaker maker;
  for_each_entry(source, table, index, interruption, maker, [&](int64_t rowid, std::string_view /*entry*/) {
    maker.put(transaction, index, tree, rowid);
    transaction.make_room();
  });
}

void copy_search_index(const storage::View& source, const catalog::Index& index,
                       txn::Transaction& transaction, storage::TreeId tree,
                       const Interruption& interruption) {
  const catalog::SearchView view(source, index.tree);
  const auto copy_pages = [&](storage::StoredTree& stored, const storage::MergeContext& context) {
    storage::PageArrayWriter writer(stored.owned_pages, context.pages);
    for (const storage::PageArrays::List& list : view.pages->lists()) {
      for (size_t page = writer.size(list.array); page < view.pages->size(list.array); ++page) {
        interruption.check();
        const EpochGuard guard;
        writer.append(list.array, view.pages->get(list.array, page, *view.tree.cache));
      }
    }
    writer.flush();
  };
  if (!view.pages->lists().empty()) transaction.edit_tree(tree, copy_pages);
  view.for_each_change(0, [&](int64_t rowid, std::optional<std::string_view> entry) {
    const ValueView value = ValueView::blob(entry.value_or(""));
    entry ? transaction.put(tree, Key::of_rowid(rowid), {&value, 1})
          : transaction.erase(tree, Key::of_rowid(rowid));
    transaction.make_room();
  });
}

void check_search_index(Context& context, const catalog::Table& table, const catalog::Index& index,
                        const std::function<void(std::string)>& report) {
  const storage::View& view = context.view_of(table);
  EntryMaker maker;
  index.search->check(
      {view, index.tree},
      [&](FunctionRef<void(int64_t, std::string_view)> visit) {
        for_each_entry(view, table, index, context.interruption, maker,
                       [&](int64_t rowid, std::string_view entry) {
                         visit(rowid, index.is_contentless ? std::string_view() : entry);
                       });
      },
      [&](std::string fault) { report(std::move(fault) + " index " + index.name); });
}

}  // namespace skerry::exec
