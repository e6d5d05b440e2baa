#pragma once

// Changes to a table, one row at a time, with its indexes and constraints.

#include <functional>
#include <map>

#include "catalog/schema.h"
#include "exec/expression.h"
#include "exec/sequence.h"
#include "exec/table_reader.h"
#include "txn/transaction.h"

namespace skerry::exec {

/// A table's expressions, compiled.
struct RowRules {
  struct Check {
    std::string name;
    ExpressionPtr test;
  };
  /// What the checks read: the row, as constants.
  std::vector<Vector> row;
  std::vector<Check> checks;
  /// By column. Null for NULL.
  Expressions defaults;
};

/// The columns that an UPDATE sets.
class Assigned {
 public:
  Assigned(const catalog::Table& table, std::span<const size_t> positions);

  bool has(size_t position) const { return flags_[position] != 0; }
  bool has_any(std::span<const size_t> positions) const;
  bool touches(const catalog::Index& index) const;
  storage::ColumnMask stored_mask() const { return stored_mask_; }

 private:
  std::vector<uint8_t> flags_;
  storage::ColumnMask stored_mask_ = 0;
};

class TableWriter;
class ForeignKeys;

/// What the writers of one statement share.
class WriteContext {
 public:
  WriteContext(Context& statement, txn::Transaction& open_transaction, const catalog::Schema& current_schema,
               std::function<RowRules(const catalog::Table&)> compile_rules);
  ~WriteContext();

  TableWriter& writer_for(const catalog::Table& table);

  Context& context;
  txn::Transaction& transaction;
  const catalog::Schema& schema;
  bool enforces_foreign_keys = true;

  /// Rows whose parent is missing: for keys checked at the end of the statement, and of the transaction.
  int64_t immediate_violations = 0;
  int64_t deferred_violations = 0;
  /// How much the constraint that failed wants undone: Fail, Abort or Rollback.
  sql::OnConflict failure = sql::OnConflict::Abort;
  size_t cascade_depth = 0;
  PendingSequences* pending_sequences = nullptr;

 private:
  std::function<RowRules(const catalog::Table&)> compile_rules_;
  std::map<const catalog::Table*, std::unique_ptr<TableWriter>> writers_;
};

class TableWriter {
 public:
  TableWriter(WriteContext& writes, const catalog::Table& table, RowRules rules);
  ~TableWriter();

  // These convert `row` in place, with new text in `arena`, and return false if a conflict made them skip it.
  // `policy` is the statement's.

  /// A NULL row id is replaced with a new one, which is above `rowid_floor`.
  bool insert(Row& row, sql::OnConflict policy, std::optional<int64_t> rowid_floor, Arena& arena);
  /// Of `old`, only the row id and the columns of indexes and foreign keys are read.
  bool update(const Row& old, Row& row, const Assigned& assigned, sql::OnConflict policy, Arena& arena);
  void erase(const Row& old);

  /// The row as this transaction has it now.
  bool fetch(int64_t rowid, Row& row, Arena& arena) {
    return reader_.fetch(writes_.transaction.view(), rowid, row, arena);
  }
  /// The bytes are valid until the next call for the same column.
  ValueView default_value(size_t column) const {
    return rules_.defaults[column] ? rules_.defaults[column]->evaluate(kOneRow)[0] : ValueView();
  }
  /// Whether writing one row can change others, under this policy.
  bool has_side_effects(sql::OnConflict policy) const;

 private:
  void convert(Row& row, const Assigned* assigned, Arena& arena) const;
  int64_t new_rowid(std::optional<int64_t> floor);
  bool exists(int64_t rowid) const;
  bool check_values(Row& row, const Assigned* assigned, sql::OnConflict policy, Arena& arena);
  bool check_uniqueness(const Row& row, const Row* old, const Assigned* assigned, bool checks_rowid,
                        sql::OnConflict policy);
  [[noreturn]] void fail_constraint(sql::OnConflict action, std::string_view kind, std::string_view subject);
  storage::Key index_key(const catalog::Index& index, const Row& row, std::string& key) const;
  void put_row(const Row& row, storage::ColumnMask changed);

  WriteContext& writes_;
  const catalog::Table& table_;
  RowRules rules_;
  TableReader reader_;
  /// Null if no foreign key is enforced on or against this table.
  std::unique_ptr<ForeignKeys> foreign_keys_;
  bool has_not_null_;
  uint64_t erased_rows_ = 0;
  std::vector<ValueView> stored_row_;
  std::string key_;
  std::string old_key_;
};

}  // namespace skerry::exec
