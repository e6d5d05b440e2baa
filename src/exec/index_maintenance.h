#pragma once

// Whole-table passes over indexes.

#include <string>
#include <vector>

#include "catalog/schema.h"
#include "exec/context.h"
#include "txn/transaction.h"

namespace skerry::exec {

/// Fills a new index from the rows in `context.view`, within a write statement.
void build_index(Context& context, txn::Transaction& transaction, const catalog::Table& table,
                 const catalog::Index& index);

/// Checks every page of `written`, and in `view` each index and NOT NULL constraint against its table.
/// Returns at most `most_faults` faults.
std::vector<std::string> check_integrity(const storage::View& view, const storage::Checkpoint& written,
                                         const catalog::Schema& schema, const Interruption& interruption,
                                         size_t most_faults);

}  // namespace skerry::exec
