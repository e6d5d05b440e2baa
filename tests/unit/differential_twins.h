#pragma once

// One database kept in both Skerry and SQLite.

#include <sqlite3.h>

#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "differential_queries.h"
#include "skerry/skerry.h"

namespace skerry::test {

/// Its message says what differed, and ends with a script for the shell that shows it.
class Disagreement : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Every method throws Disagreement if the two engines differ.
class Twins {
 public:
  /// A query is passed over if SQLite needs more than `most_steps` of its instructions for it.
  explicit Twins(int most_steps);
  Twins(const Twins&) = delete;
  Twins& operator=(const Twins&) = delete;
  ~Twins();

  /// Runs a statement that may fail, if it does so in both for the same class of reason.
  void execute(const std::string& sql);
  /// False if the query was passed over.
  bool compare(const GeneratedQuery& query);
  bool in_transaction() const { return connection_->in_transaction(); }

  void checkpoint();
  void reopen();
  void check_integrity();

 private:
  struct Outcome {
    std::optional<ErrorCode> failure;
    std::string message;
    std::vector<std::string> rows;
  };

  void open();
  std::vector<Value> parameters_of(const std::string& sql);
  Outcome run_sqlite(const GeneratedQuery& query);
  Outcome run_skerry(const GeneratedQuery& query);
  void require_same(const GeneratedQuery& query, Outcome expected, Outcome actual) const;
  [[noreturn]] void disagree(const std::string& what, const std::string& sql) const;

  int most_steps_;
  std::filesystem::path folder_;
  sqlite3* sqlite_ = nullptr;
  SqliteOracle calculator_;
  std::optional<Connection> connection_;
  /// Kept so that a repeated statement restarts its old plan on new data.
  std::map<std::string, Statement> prepared_;
  std::string script_ = ".open twin.db\n";
};

}  // namespace skerry::test
