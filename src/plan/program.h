#pragma once

#include "exec/mutation.h"
#include "plan/binder.h"
#include "plan/builder.h"

namespace skerry::plan {

/// What a plan is made for, and is valid as long as.
struct Environment {
  exec::Context& context;
  txn::Transaction& transaction;
  std::shared_ptr<const catalog::Schema> schema;
  const catalog::FunctionLibrary& functions;
  bool enforces_foreign_keys;
};

/// One SELECT, INSERT, UPDATE or DELETE, ready to run. Make it while `context.view` is set, and keep the
/// syntax tree for as long as it lives.
class Program {
 public:
  /// With `lines`, the plan is explained there.
  Program(Environment environment, std::vector<PlanLine>* lines);

  void compile(const sql::Select& select);
  void compile(const sql::Insert& insert);
  void compile(const sql::Update& update);
  void compile(const sql::Delete& erase);
  /// INSERT INTO table SELECT ...
  void compile_insert(const catalog::Table& table, const sql::Select& select);

  const std::shared_ptr<const catalog::Schema>& schema() const { return environment_.schema; }
  bool enforces_foreign_keys() const { return environment_.enforces_foreign_keys; }
  const Statistics& statistics() const { return statistics_; }

  /// For a SELECT.
  const exec::Stream& rows() const { return rows_; }
  const std::vector<Output>& outputs() const { return query_->outputs; }
  /// For the others.
  exec::Mutation& mutation() { return *mutation_; }
  /// The table, if this is a DELETE of all its rows that no foreign key has to see.
  const catalog::Table* emptied_table() const { return emptied_table_; }
  exec::WriteContext& writes() { return *writes_; }

 private:
  const catalog::Table& writable_table(const sql::Source& source) const;
  exec::WriteContext& start_writes();
  void finish_insert(exec::MutationSpec spec);
  void add_old_columns(exec::MutationSpec& spec, const Scope& scope,
                       const std::function<bool(size_t)>& is_kept);

  Environment environment_;
  Statistics statistics_;
  Binder binder_;
  Builder builder_;
  QueryPtr query_;
  Exprs assignments_;
  exec::Stream rows_;
  const catalog::Table* emptied_table_ = nullptr;
  std::optional<exec::WriteContext> writes_;
  std::unique_ptr<exec::Mutation> mutation_;
};

/// A table's CHECK constraints and defaults. Throws if they are not valid.
exec::RowRules compile_rules(const catalog::Table& table, const Environment& environment);

}  // namespace skerry::plan
