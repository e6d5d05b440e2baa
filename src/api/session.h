#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/function.h"
#include "catalog/schema.h"
#include "exec/sequence.h"
#include "txn/transaction.h"

namespace skerry {

/// The state of one connection.
class Session {
 public:
  Session(std::shared_ptr<txn::Engine> engine, bool is_read_only);

  txn::Transaction transaction;
  catalog::SessionFacts facts;
  bool enforces_foreign_keys = true;
  size_t threads;
  /// Rows whose parent is missing, under foreign keys that are checked at COMMIT.
  int64_t deferred_violations = 0;
  exec::PendingSequences pending_sequences;

  /// The schema in `view`, which is the transaction's present one.
  const std::shared_ptr<const catalog::Schema>& schema_in(const storage::View& view) {
    if (transaction.position() != schema_checked_at_) [[unlikely]] {
      check_schema(view);
    }
    return schema_;
  }
  /// After this transaction has changed the catalog.
  void adopt_schema(std::shared_ptr<const catalog::Schema> schema);

  void begin(sql::Begin::Mode mode);
  void commit();
  void rollback();
  /// Rolls back, if there is anything to roll back.
  void undo_all() noexcept;
  void add_savepoint(const std::string& name);
  void release_savepoint(std::string_view name);
  void roll_back_to_savepoint(std::string_view name);

  /// Runs `write()` as one statement, which `before` shows the start of. Outside a transaction it commits
  /// too. If `write()` throws, `failure()` says how much to undo.
  template <typename Write, typename Failure>
  void run_write(storage::View& before, const Write& write, const Failure& failure) {
    begin_writing();
    before = transaction.begin_statement();
    try {
      write();
    } catch (...) {
      abandon_statement(failure());
      throw;
    }
    transaction.end_statement();
    if (!transaction.is_explicit()) commit_writes();
  }
  void check_writable() const;

 private:
  struct Savepoint {
    std::string name;
    int64_t deferred_violations;
    exec::PendingSequences pending_sequences;
  };

  void check_schema(const storage::View& view);
  void forget_uncommitted_schema();
  void begin_writing() {
    if (transaction.is_writing()) return;
    check_writable();
    transaction.begin_writing();
  }
  void abandon_statement(sql::OnConflict failure);
  void commit_writes();
  void store_sequences();
  std::string describe_tree(storage::TreeId tree) const;
  size_t find_savepoint(std::string_view name) const;

  bool is_read_only_;
  std::shared_ptr<const catalog::Schema> schema_;
  /// Zero if there is no schema.
  storage::LogPosition schema_checked_at_ = 0;
  bool has_uncommitted_schema_ = false;
  std::vector<Savepoint> savepoints_;
  bool began_with_savepoint_ = false;
  /// Programs follow a failed COMMIT with ROLLBACK, which must then not fail in turn.
  bool has_just_lost_ = false;
};

}  // namespace skerry
