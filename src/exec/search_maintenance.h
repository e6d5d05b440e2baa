#pragma once

// Keeping a search index in step with its table.

#include "catalog/search.h"
#include "exec/context.h"
#include "exec/table_reader.h"
#include "txn/transaction.h"

namespace skerry::exec {

/// Computes rows' entries.
class EntryMaker {
 public:
  /// Valid until the next call. Nothing if the index leaves the row out.
  std::optional<std::string_view> entry_of(const catalog::Index& index, const Row& row);

  /// Makes the index follow a change. Either row may be null.
  void write(txn::Transaction& transaction, const catalog::Index& index, const Row* old, const Row* row);
  /// Writes the entry that entry_of() has just given.
  void put(txn::Transaction& transaction, const catalog::Index& index, storage::TreeId tree, int64_t rowid);

 private:
  storage::Key key_of(const catalog::Index& index, int64_t rowid);

  List<ValueView> values_;
  std::string entry_;
};

/// Fills the tree of a new index from `source`, which has the same table.
void build_search_index(const storage::View& source, const catalog::Table& table, const catalog::Index& index,
                        txn::Transaction& transaction, storage::TreeId tree,
                        const Interruption& interruption);

/// The same from the index itself, for one that is contentless.
void copy_search_index(const storage::View& source, const catalog::Index& index,
                       txn::Transaction& transaction, storage::TreeId tree, const Interruption& interruption);

void check_search_index(Context& context, const catalog::Table& table, const catalog::Index& index,
                        const std::function<void(std::string)>& report);

}  // namespace skerry::exec
