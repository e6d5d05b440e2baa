#pragma once

#include <map>
#include <optional>
#include <string>

#include "catalog/schema.h"
#include "txn/transaction.h"

namespace skerry::exec {

/// By table: the largest row ids that a concurrent transaction has given out. They are stored only as it
/// commits, so that appenders do not conflict over them.
using PendingSequences = std::map<std::string, int64_t>;

/// An AUTOINCREMENT table's row in sqlite_sequence: the largest row id that it has ever had.
class Sequence {
 public:
  Sequence(txn::Transaction& transaction, const catalog::Schema& schema, const catalog::Table& table);

  int64_t value() const { return value_; }
  void raise_to(int64_t largest);

 private:
  txn::Transaction& transaction_;
  std::string_view name_;
  storage::TreeId tree_;
  std::optional<int64_t> rowid_;
  int64_t value_ = 0;
};

}  // namespace skerry::exec
