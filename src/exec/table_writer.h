#pragma once

// Changes to a table, one row at a time, with its indexes, constraints and triggers.

#include "exec/search_maintenance.h"
#include "exec/write_context.h"

namespace skerry::exec {

class ForeignKeys;

class TableWriter : public Pooled {
 public:
  TableWriter(WriteContext& writes, const catalog::Table& table, RowRules rules);
  ~TableWriter();

  const catalog::Table& table() const { return table_; }
  /// Completes a change, and compiles all that it can set off.
  void prepare(Change& change);

  // These convert `row` in place, with new text in `arena`, and return whether a row was written.

  /// A NULL row id is replaced with a new one.
  bool insert(Row& row, Change& change, Arena& arena);
  /// Unless the change has side effects or RETURNING, only the row id and the inputs of indexes and foreign
  /// keys are read of `old`.
  bool update(const Row& old, Row& row, Change& change, Arena& arena);
  bool erase(const Row& old, Change& change);

  /// Removes every row, with nothing set off or checked. Returns how many there were.
  int64_t erase_all(const storage::View& before);
  /// Whether more than one change has been prepared, so that one may set off another on the same table.
  bool has_several_changes() const { return change_count_ > 1; }
  void prefetch(std::span<const int64_t> rowids) const {
    storage::prefetch_changes(transaction_.view().tree(table_.tree), rowids);
  }

  /// The row as this transaction has it now.
  bool fetch(int64_t rowid, Row& row, Arena& arena);
  /// The row that now has the key of `old`: its row id, or in a WITHOUT ROWID table its primary key.
  bool fetch_again(const Row& old, Row& row, Arena& arena);
  ValueView default_value(size_t column, Arena& arena) { return arena.keep(rules_.default_value(column)); }
  /// Call between rows.
  void make_room() { transaction_.make_room(); }

  void load_sequence();
  void store_sequence();

 private:
  enum class Outcome : uint8_t { Passed, Skipped, Updated };

  IndexRules& rules_of(const catalog::Index& index) {
    return rules_.indexes[static_cast<size_t>(&index - table_.indexes.data())];
  }
  void convert(Row& row, const Assigned* assigned, Arena& arena) const;
  void complete(Row& row, Arena& arena);
  bool knows_largest_rowid() const { return largest_known_at_ == writes_.context.session.write_serial; }
  int64_t new_rowid();
  bool exists(int64_t rowid) const;
  bool fire_before_insert(const Row& row, Change& change, Arena& arena);
  bool reload(const Row& old, Row& current, Row& row, const Change& change, Arena& arena);
  bool finish(const Row* old, const Row* row, Change& change, bool is_replaced = false);

  bool check_values(Row& row, const Change& change, Arena& arena);
  void check_types(const Row& row) const;
  Outcome check_uniqueness(const Row& row, const Row* old, Change& change, bool checks_rowid,
                           bool is_recheck = false);
  Error rowid_conflict() const;
  Outcome apply(Upsert& upsert, int64_t rowid, const Row& excluded);
  [[noreturn]] void fail_constraint(sql::OnConflict action, const Error& error);

  void put_row(const Row& row, storage::ColumnMask changed);
  bool remove(const Row& old, Change& change, bool is_replaced);
  void report(Action action, const Row& row) const;

  WriteContext& writes_;
  const catalog::Table& table_;
  txn::Transaction& transaction_;
  RowRules rules_;
  List<IndexRules*> unique_indexes_;
  std::optional<TableReader> reader_;
  /// Null if no foreign key is enforced on or against this table.
  std::unique_ptr<ForeignKeys> foreign_keys_;
  bool has_value_rules_;
  bool has_vectors_;
  EntryMaker entries_;
  size_t change_count_ = 0;
  uint64_t erased_rows_ = 0;
  /// The table's largest row id, while the session's write serial is this and no row has been removed.
  int64_t largest_rowid_ = 0;
  uint64_t largest_known_at_ = 0;
  /// For AUTOINCREMENT: the largest row id so far.
  std::optional<int64_t> rowid_floor_;
  /// Kept unless the transaction was concurrent, since the row may then move before it is stored.
  std::optional<Sequence> sequence_;
  List<ValueView> stored_row_;
  /// Of the columns that a contentless index takes.
  List<size_t> unstored_ids_;
  std::string key_;
  std::string old_key_;
};

}  // namespace skerry::exec
