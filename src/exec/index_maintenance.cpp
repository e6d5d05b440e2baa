#include "exec/index_maintenance.h"

#include <algorithm>

#include "base/fail.h"
#include "exec/index_key.h"
#include "exec/sorter.h"
#include "exec/table_reader.h"
#include "storage/verifier.h"

namespace skerry::exec {
namespace {

using storage::Key;

/// Adds keys to an index in sorted runs, which are far cheaper to insert and to merge than scattered keys.
class IndexLoader {
 public:
  IndexLoader(Context& context, txn::Transaction& transaction, const catalog::Table& table,
              const catalog::Index& index)
      : transaction_(transaction),
        table_(table),
        index_(index),
        run_bytes_(context.budget.limit() / 4),
        run_(context, 2, "CREATE INDEX") {}

  void add(const Row& row) {
    const bool must_be_unique =
        encode_index_prefix(key_, index_, [&](size_t position) { return row[position]; });
    const size_t unique_bytes = must_be_unique ? key_.size() : 0;
    storage::append_key_rowid(key_, row.back().integer());
    fields_[0].set_constant(ValueView::blob(key_));
    fields_[1].set_constant(unique_bytes);
    run_.append(columns_, nullptr, 1);
    constexpr size_t kBytesPerRow = 2 * (sizeof(ValueView) + sizeof(int64_t)) + kSortBytesPerRow;
    bytes_ += key_.size() + kBytesPerRow;
    if (bytes_ >= run_bytes_) flush();
  }

  void flush() {
    const SortKey by_key{0};
    std::vector<uint32_t> order;
    sort_all(run_, {&by_key, 1}, order);
    std::string_view previous;
    for (size_t i = 0; i < order.size(); ++i) {
      if (constexpr size_t kAhead = 8; i + 2 * kAhead < order.size()) {
        __builtin_prefetch(run_.column(0).values() + order[i + 2 * kAhead]);
        __builtin_prefetch(run_.column(0).values()[order[i + kAhead]].bytes().data());
      }
      const std::string_view key = run_.column(0)[order[i]].bytes();
      const std::string_view prefix =
          index_.is_unique ? key.substr(0, static_cast<size_t>(run_.column(1)[order[i]].integer())) : "";
      if (!prefix.empty() && (previous.starts_with(prefix) ||
                              (has_flushed_ && storage::first_rowid_with_prefix(
                                                   transaction_.view().tree(index_.tree), prefix)))) {
        fail(ErrorCode::Constraint, "UNIQUE constraint failed: {}", qualified_column_names(table_, index_));
      }
      transaction_.put(index_.tree, Key::of_bytes(key), {});
      transaction_.make_room();
      previous = key;
    }
    has_flushed_ = true;
    run_.clear();
    bytes_ = 0;
  }

 private:
  txn::Transaction& transaction_;
  const catalog::Table& table_;
  const catalog::Index& index_;
  size_t run_bytes_;
  /// Each key, and the length of the part of it that must be unique.
  RowBuffer run_;
  std::vector<Vector> fields_{2};
  Columns columns_ = addresses_of(fields_);
  std::string key_;
  size_t bytes_ = 0;
  bool has_flushed_ = false;
};

template <typename Report>
void check_table(const storage::View& view, const catalog::Table& table, const Interruption& interruption,
                 const Report& report) {
  std::vector<storage::TreeView> indexes;
  for (const catalog::Index& index : table.indexes) indexes.push_back(view.tree(index.tree));
  uint64_t rows = 0;
  std::string key;
  Arena unused;
  TableReader(table).scan(view, [&](const Row& row) {
    interruption.check();
    ++rows;
    const int64_t rowid = row.back().integer();
    for (size_t i = 0; i < table.columns.size(); ++i) {
      if (table.columns[i].not_null != nullptr && row[i].is_null())
        report("NULL value in " + table.name + "." + table.columns[i].name);
    }
    for (size_t i = 0; i < indexes.size(); ++i) {
      const catalog::Index& index = table.indexes[i];
      if (encode_index_prefix(key, index, [&](size_t position) { return row[position]; })) {
        const std::optional<int64_t> first = storage::first_rowid_with_prefix(indexes[i], key);
        if (first == rowid) continue;
        if (first) report("non-unique entry in index " + index.name);
      }
      storage::append_key_rowid(key, rowid);
      if (!storage::fetch_row(indexes[i], Key::of_bytes(key), {}, unused)) {
        report("row " + std::to_string(rowid) + " missing from index " + index.name);
      }
    }
  });
  for (size_t i = 0; i < indexes.size(); ++i) {
    if (storage::count_rows(indexes[i]) != rows)
      report("wrong # of entries in index " + table.indexes[i].name);
  }
}

}  // namespace

void build_index(Context& context, txn::Transaction& transaction, const catalog::Table& table,
                 const catalog::Index& index) {
  // A context of its own, since the loader does not live until the statement's run ends.
  Context own_context(context.budget, context.session, context.interruption);
  IndexLoader loader(own_context, transaction, table, index);
  std::vector<size_t> positions;
  for (const catalog::IndexColumn& column : index.columns) positions.push_back(column.column);
  TableReader(table, std::move(positions)).scan(*context.view, [&](const Row& row) {
    context.interruption.check();
    loader.add(row);
  });
  loader.flush();
}

std::vector<std::string> check_integrity(const storage::View& view, const storage::Checkpoint& written,
                                         const catalog::Schema& schema, const Interruption& interruption,
                                         size_t most_faults) {
  std::vector<std::string> faults = storage::verify_checkpoint(written, *view.cache);
  faults.resize(std::min(faults.size(), most_faults));
  const auto report = [&](std::string fault) {
    if (faults.size() < most_faults && std::ranges::count(faults, fault) == 0)
      faults.push_back(std::move(fault));
  };
  for (const catalog::Table* table : schema.tables()) {
    try {
      check_table(view, *table, interruption, report);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Corrupt) throw;
      report("table " + table->name + " cannot be read: " + error.what());
    }
  }
  return faults;
}

}  // namespace skerry::exec
