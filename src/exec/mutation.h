#pragma once

#include "exec/operator.h"
#include "exec/table_writer.h"

namespace skerry::exec {

/// INSERT, UPDATE or DELETE. Its input reads the database as it was before the statement, so it never meets
/// the statement's own writes.
class Mutation {
 public:
  virtual ~Mutation() = default;
  /// Adds to `changes` as it goes, so that the count is right after a failure too.
  virtual void run(int64_t& changes) = 0;
};

struct MutationSpec {
  const catalog::Table* table;
  sql::OnConflict policy = sql::OnConflict::Default;
  /// Its columns are the old values at `old_positions`, and then the new ones for `new_positions`. Both name
  /// the row id by Table::rowid_position().
  Stream input{};
  std::vector<size_t> old_positions{};
  std::vector<size_t> new_positions{};
  /// For an UPDATE in which writing one row can change others, the new values do not come from the input.
  /// These compute them from `current_row`, which is set to each row as it is when its turn comes.
  Expressions assignments{};
  std::vector<Vector> current_row{};
};

std::unique_ptr<Mutation> make_insert(WriteContext& writes, MutationSpec spec);
std::unique_ptr<Mutation> make_update(WriteContext& writes, MutationSpec spec);
std::unique_ptr<Mutation> make_delete(WriteContext& writes, MutationSpec spec);

}  // namespace skerry::exec
