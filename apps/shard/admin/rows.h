// Copies, compares and deletes the rows of some keys in one table.

#pragma once

#include <span>

#include "sql/schema.h"

namespace skerry::shard {

/// The same for the same rows in any order.
struct Digest {
  void add(std::span<const Value> row);
  bool operator==(const Digest&) const = default;

  uint64_t rows = 0;
  uint64_t sums[2] = {};
};

class Rows {
 public:
  /// Of a shared table, all rows.
  Rows(const Table& table, std::span<const Key> keys, Dialect dialect)
      : table_(table), keys_(keys), dialect_(dialect) {}

  Digest digest(Connection& connection) const { return read(connection, {}); }
  /// In bounded memory. Gives the digest of what was read.
  Digest copy(Connection& source, Connection& target) const;
  Sql deletion() const;
  /// Queries that give a row if a foreign key ties one of these to another key's, each with a message for
  /// that.
  std::vector<std::pair<Sql, std::string>> outside_references(std::span<const Table> tables) const;

 private:
  Digest read(Connection& connection, const RowSink& each) const;
  void advance_sequences(Connection& target) const;
  std::vector<const TableColumn*> stored_columns() const;

  const Table& table_;
  std::span<const Key> keys_;
  Dialect dialect_;
};

/// An expression for the column whose value survives being read and bound again.
std::string exact_value(const TableColumn& column, Dialect dialect);
/// Checks foreign keys at the commit, where the dialect can.
Steps defer_constraints(Dialect dialect);

}  // namespace skerry::shard
