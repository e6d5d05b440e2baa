#pragma once

#include <memory>

#include "format.h"
#include "output.h"
#include "skerry/statement.h"

namespace skerry::shell {

/// Prints one result. A result without rows prints nothing, not even a header.
class Printer {
 public:
  Printer() = default;
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  virtual ~Printer() = default;

  /// Takes the statement's current row.
  virtual void add_row(const Statement& row) = 0;
  virtual void finish() = 0;
};

/// For the modes that print each row as it comes.
std::unique_ptr<Printer> make_row_printer(const Format& format, Output& output);
/// For the modes that align columns, and so hold the whole result in memory.
std::unique_ptr<Printer> make_table_printer(const Format& format, Output& output);
/// For EXPLAIN QUERY PLAN.
std::unique_ptr<Printer> make_plan_printer(Output& output);

/// Runs the statement and prints its rows. If it fails, the rows before the failure are printed first.
void print_result(Statement& statement, const Format& format, Output& output);

}  // namespace skerry::shell
