#pragma once

#include "drivers/sqlite_connection.h"
#include "scale/offer.h"

namespace skerry::bench::scale {

/// The passages of one folder in FTS5 and sqlite-vec. The main database has `notes`, `passages`, the
/// contentless `words` and the vectors in `near`. A second has what only makes vector search faster.
class SqliteIndex {
 public:
  /// Of the passages that each of the two searches gives to the fusion.
  static constexpr size_t kDepth = 50;

  SqliteIndex(const Site& site, std::string extension);

  const SqliteConnection& connection() const { return connection_; }

  void build(notes::Model& model);
  /// Chooses between a scan, and a scan of one bit a dimension whose best rows are scored again.
  void tune(notes::Model& model);
  uint64_t stored_bytes(Layout layout) const;

  /// Gives the ids of the passages nearest to ?1, in order.
  std::string nearest_sql(bool is_exact) const;

 private:
  int64_t number(const std::string& sql) const;
  /// `model` may be null.
  void add_notes(const SqliteConnection& to, bool keeps_text, notes::Model* model) const;

  const Site& site_;
  std::string extension_;
  SqliteConnection connection_;
};

void bind_vector(sqlite3_stmt* statement, int parameter, std::span<const float> vector);
/// Runs a statement whose first column is an id.
std::vector<int64_t> ids_from(const SqliteConnection& connection, sqlite3_stmt* statement);

}  // namespace skerry::bench::scale
