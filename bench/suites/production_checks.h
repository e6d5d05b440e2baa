#pragma once

#include <algorithm>
#include <string>

#include "harness/fixture.h"

/// What the scenarios of the `production` suite check and judge alike.
namespace skerry::bench::production {

/// Of one row, returned to an operation whose salt is 0.
RowHash hash_of(std::span<const Cell> row);

/// A prepared query whose every answer is checked.
class Query {
 public:
  Query(Driver& driver, std::string sql) : sql_(std::move(sql)), program_(driver.prepare({&sql_, 1})) {}

  /// Returns the nanoseconds that it took.
  double run(std::initializer_list<Cell> parameters, const Answer& expected);

 private:
  std::string sql_;
  std::unique_ptr<Program> program_;
};

/// Reads whole rows by id, and checks them against the model.
class RowReader {
 public:
  RowReader(Driver& driver, const Table& table)
      : table_(table), query_(driver, "SELECT * FROM " + table.name() + " WHERE id = ?") {}

  double read(int64_t id) { return query_.run({id}, {1, hash_of(table_.row(id)).value()}); }

 private:
  const Table& table_;
  Query query_;
};

/// Throws WrongAnswer unless the engine's own check of its file finds nothing.
void check_integrity(Driver& driver);

/// These record `value` as a detail, and fail the scenario if it is beyond `limit`.
void require_at_most(Outcome& outcome, const std::string& name, double value, double limit);
void require_at_least(Outcome& outcome, const std::string& name, double value, double limit);

/// The highest level of something in each half of a run. Peaks, since logs and caches rise and fall in
/// cycles.
struct Peaks {
  double first_half = 0;
  double second_half = 0;

  void add(uint64_t bytes, bool is_second_half) {
    double& peak = is_second_half ? second_half : first_half;
    peak = std::max(peak, static_cast<double>(bytes));
  }
};

/// Records the peaks, and fails the scenario if the second is over 10% above the first.
void require_flat(Outcome& outcome, const std::string& name, const Peaks& peaks);

}  // namespace skerry::bench::production
