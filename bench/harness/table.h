#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "harness/random.h"
#include "harness/script.h"

namespace skerry::bench {

/// Room for one generated text.
using TextBuffer = std::array<char, 64>;

struct Column {
  enum class Type : uint8_t { Integer, Text };
  enum class Role : uint8_t { Fixed, Updated, Indexed, Unique };

  std::string name;
  /// Integers fit 32 bits.
  Type type;
  Role role;
  /// The value for a row. `random` is particular to the row, the column and the row's version.
  std::function<Cell(int64_t id, Random random, TextBuffer& buffer)> generate;
};

/// The harness's own model of a table, from which it loads engines and computes their right answers.
/// A value is a function of the seed, the id and how often the row was updated, so even a table far larger
/// than memory takes next to none. Column 0 is `id`, the primary key, which counts from 1.
class Table {
 public:
  /// `columns` are those after `id`.
  Table(std::string name, int64_t rows, Random random, std::vector<Column> columns);

  const std::string& name() const { return name_; }
  int64_t rows() const { return rows_; }
  const std::vector<Column>& columns() const { return columns_; }
  bool has_index() const;

  /// A text is valid until the next call for the same column.
  Cell cell(int64_t id, size_t column) const;
  /// Valid until the next call of row() or cell().
  std::span<const Cell> row(int64_t id) const;
  int64_t random_id(Random& random) const { return 1 + random.below(rows_); }

  /// Gives new values to the row's Updated columns.
  void update(int64_t id);
  /// Adds a row and returns its id.
  int64_t append() { return ++rows_; }

  /// These are in SQLite's dialect.
  std::string create_sql() const;
  std::vector<std::string> index_sql() const;
  /// Its parameters are a whole row.
  std::string insert_sql() const;

 private:
  std::string name_;
  int64_t rows_;
  Random random_;
  std::vector<Column> columns_;
  /// By id. Rows past its end were never updated.
  std::vector<uint16_t> versions_;
  mutable std::vector<TextBuffer> buffers_;
  mutable std::vector<Cell> row_;
};

}  // namespace skerry::bench
