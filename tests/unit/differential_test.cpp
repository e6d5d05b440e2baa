// Runs random scripts on Skerry and on SQLite, and requires the same results.
// SKERRY_TEST_SEEDS=FIRST-LAST chooses other seeds, for a long run or to repeat a failure.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "differential_queries.h"
#include "differential_schema.h"
#include "differential_twins.h"

namespace skerry::test {
namespace {

struct Workload {
  /// The size of the first table, or 0 to leave it to chance.
  int64_t first_rows;
  int rounds;
  int queries_per_round;
  int most_steps;
};

class Scenario {
 public:
  Scenario(uint64_t seed, const Workload& workload)
      : workload_(workload),
        dice_(seed),
        schema_(random_schema(dice_, workload.first_rows)),
        generator_(dice_, schema_),
        twins_(workload.most_steps) {}

  /// Returns how many random queries were compared.
  int run() {
    for (TableModel& table : schema_) {
      twins_.execute(table.definition);
      if (workload_.first_rows == 0 && dice_.one_in(2)) create_index(table);
      if (table.rows > 0) twins_.execute(bulk_load(table, 1, table.rows));
      for (int64_t count = dice_.between(0, 2); count > 0; --count) create_index(table);
    }
    int compared = 0;
    for (int round = 0; round < workload_.rounds; ++round) {
      settle();
      for (int64_t count = round == 0 ? 0 : dice_.between(1, 8); count > 0; --count) change();
      compare_tables(round);
      if (!asked_.empty()) twins_.compare(dice_.element(asked_));
      for (int i = 0; i < workload_.queries_per_round; ++i) {
        asked_.push_back(generator_.query());
        compared += twins_.compare(asked_.back()) ? 1 : 0;
      }
    }
    twins_.check_integrity();
    return compared;
  }

 private:
  void create_index(TableModel& table) {
    twins_.execute(random_index(dice_, table, "i" + std::to_string(indexes_++)));
  }

  void compare_tables(int round) {
    if (workload_.first_rows != 0 && round + 1 != workload_.rounds) return;
    for (const TableModel& table : schema_)
      twins_.compare({"SELECT rowid, * FROM " + table.name + " ORDER BY rowid", true});
  }

  /// Moves the rows between memory, the log and the trees.
  void settle() {
    if (twins_.in_transaction() && dice_.one_in(2))
      twins_.execute(dice_.word({"COMMIT", "COMMIT", "ROLLBACK"}));
    if (dice_.one_in(6)) twins_.check_integrity();
    if (twins_.in_transaction()) return;
    if (dice_.one_in(2)) twins_.checkpoint();
    if (dice_.one_in(6)) twins_.reopen();
  }

  void change() {
    TableModel& table = schema_[dice_.between(0, std::ssize(schema_) - 1)];
    const int64_t choice = dice_.between(0, 19);
    if (choice < 5) {
      twins_.execute(insert(table));
    } else if (choice < 10) {
      twins_.execute(update(table));
    } else if (choice < 12) {
      twins_.execute(erase(table));
    } else if (choice < 14) {
      const int64_t first = dice_.between(1, table.rows + 20);
      twins_.execute(bulk_load(table, first, first + dice_.between(0, std::min<int64_t>(table.rows, 3000))));
    } else if (choice < 18) {
      twins_.execute(
          dice_.word({"BEGIN", "BEGIN", "SAVEPOINT s", "SAVEPOINT s", "SAVEPOINT u", "ROLLBACK TO s",
                      "ROLLBACK TO s", "ROLLBACK TO u", "RELEASE s", "RELEASE u", "COMMIT", "ROLLBACK"}));
    } else if (choice == 18) {
      create_index(table);
    } else {
      twins_.execute("DROP INDEX i" + dice_.number(0, indexes_));
    }
  }

  std::string conflict_clause() {
    return dice_.word(
        {"", "", "", " OR IGNORE", " OR REPLACE", " OR REPLACE", " OR FAIL", " OR ABORT", " OR ROLLBACK"});
  }

  /// Row ids stay small, since after the largest one SQLite picks new ones at random.
  std::string new_value(const TableModel& table, const ColumnModel& column) {
    if (column.name != "id") return generator_.sample(column);
    // After a mismatch inside a transaction, older releases keep the statement's earlier rows.
    const char* mismatch = has_current_sqlite() ? "'x'" : "NULL";
    return dice_.one_in(3) ? dice_.word({"NULL", "NULL", "NULL", "'7'", "3.0", mismatch})
                           : dice_.number(-3, table.rows + 9);
  }

  std::string insert(const TableModel& table) {
    std::vector<ColumnModel> columns;
    std::string names;
    for (const ColumnModel& column : table.columns) {
      if (!columns.empty() && dice_.one_in(5)) continue;
      columns.push_back(column);
      append_item(names, column.name);
    }
    const std::string head = join({"INSERT", conflict_clause(), " INTO ", table.name, "(", names, ") "});
    if (!table.has_id && dice_.one_in(2)) return head + generator_.ordered_select(columns.size());
    std::string rows;
    for (int64_t count = dice_.between(1, 4); count > 0; --count) {
      std::string row;
      for (const ColumnModel& column : columns) append_item(row, new_value(table, column));
      append_item(rows, "(" + row + ")");
    }
    return head + "VALUES " + rows;
  }

  std::string update(const TableModel& table) {
    const Scope scope = scope_of(table, table.name);
    const std::string clause = conflict_clause();
    bool order_matters = !clause.empty() || table.resolves_conflicts;
    std::string assignments;
    for (int64_t count = dice_.between(1, 2); count > 0; --count) {
      const ColumnModel& column = dice_.element(table.columns);
      order_matters |= column.is_key;
      const std::string computed =
          column.name == "id" ? "id + " + dice_.word({"1", "-1", "1000"}) : generator_.value(scope, 1, 0);
      append_item(assignments, column.name + " = " + (dice_.one_in(2) ? computed : new_value(table, column)));
    }
    // Without an index, both engines take the rows in order of row id. A unary plus keeps SQLite from
    // answering an OR with several searches of the row id.
    const std::string condition = generator_.condition(scope, 1, 0);
    return join({"UPDATE", clause, " ", table.name, order_matters ? " NOT INDEXED" : "", " SET ", assignments,
                 " WHERE ", order_matters ? "+(" + condition + ")" : condition, thinning(table)});
  }

  std::string erase(const TableModel& table) {
    if (table.rows < 50 && dice_.one_in(10)) return "DELETE FROM " + table.name;
    return join({"DELETE FROM ", table.name, " WHERE ",
                 generator_.condition(scope_of(table, table.name), 1, is_tiny() ? 1 : 0), thinning(table)});
  }

  /// Whether any subquery is quick. A change, unlike a query, cannot be passed over when it is not.
  bool is_tiny() const {
    return std::ranges::all_of(schema_, [](const TableModel& table) { return table.rows <= 12; });
  }

  /// Narrows most changes to a few rows, so that tables keep their variety.
  std::string thinning(const TableModel& table) {
    if (table.rows < 1000 && dice_.one_in(4)) return "";
    if (dice_.one_in(2))
      return " AND rowid % " + std::to_string(dice_.between(2, 5) + table.rows / 300) + " = 1";
    const int64_t first = dice_.between(0, table.rows);
    return join({" AND rowid BETWEEN ", std::to_string(first), " AND ",
                 std::to_string(first + dice_.pick({0, 5, 1200}))});
  }

  Workload workload_;
  Dice dice_;
  SchemaModel schema_;
  QueryGenerator generator_;
  Twins twins_;
  std::vector<GeneratedQuery> asked_;
  int indexes_ = 0;
};

void run_seeds(uint64_t first, uint64_t last, const Workload& workload) {
  if (const char* range = std::getenv("SKERRY_TEST_SEEDS")) {
    char* end = nullptr;
    first = std::strtoull(range, &end, 10);
    last = *end == '-' ? std::strtoull(end + 1, &end, 10) : first;
    ASSERT_TRUE(end != range && *end == '\0' && first <= last) << "SKERRY_TEST_SEEDS must be FIRST-LAST";
  }
  for (uint64_t seed = first; seed <= last; ++seed) {
    try {
      EXPECT_GT(Scenario(seed, workload).run(), 0) << "seed " << seed << " compared no query";
    } catch (const Disagreement& disagreement) {
      ADD_FAILURE() << "seed " << seed << "\n" << disagreement.what();
    }
  }
}

TEST(Differential, SmallAndMediumTables) {
  run_seeds(1, 40, {.first_rows = 0, .rounds = 10, .queries_per_round = 12, .most_steps = 300'000});
}

TEST(Differential, TableLargeEnoughForThreads) {
  run_seeds(1, 1, {.first_rows = 100'000, .rounds = 3, .queries_per_round = 15, .most_steps = 4'000'000});
}

}  // namespace
}  // namespace skerry::test
