// BEGIN CONCURRENT, with the races played out step by step on two connections.

#include <thread>

#include "database_helpers.h"

namespace skerry::test {
namespace {

std::string rows_up_to(int count) {
  return "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < " + std::to_string(count) +
         ") ";
}

class ConcurrentTransaction : public testing::Test {
 protected:
  ConcurrentTransaction() {
    a_.execute(
        "PRAGMA synchronous = NORMAL; CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, v INTEGER);"
        "CREATE INDEX t_k ON t(k); CREATE TABLE other(x);" +
        rows_up_to(100) + "INSERT INTO t SELECT i, i * 10, 0 FROM n");
    b_.execute("PRAGMA synchronous = NORMAL");
  }

  /// Both run their SQL in concurrent transactions, and `b_` commits first.
  void race(std::string_view by_a, std::string_view by_b) {
    a_.execute("BEGIN CONCURRENT");
    a_.execute(by_a);
    b_.execute("BEGIN CONCURRENT");
    b_.execute(by_b);
    b_.execute("COMMIT");
  }
  testing::AssertionResult a_loses(std::string_view subject = "table t ") {
    return fails_with(ErrorCode::Conflict, [&] { a_.execute("COMMIT"); }, subject);
  }
  int64_t number(std::string_view sql) {
    Statement statement = b_.prepare(sql);
    return statement.step() ? statement.column(0).to_integer() : -1;
  }
  /// Enough small commits to seal and merge several log generations.
  void churn_other_table() {
    for (int i = 0; i < 300; ++i) b_.execute("INSERT INTO other VALUES (zeroblob(100000))");
  }

  DatabaseFolder folder_;
  Database database_{folder_.path()};
  Connection a_ = database_.connect();
  Connection b_ = database_.connect();
};

TEST_F(ConcurrentTransaction, WritersOfDifferentRowsBothCommit) {
  race("UPDATE t SET v = 1 WHERE id = 1", "UPDATE t SET v = 2 WHERE k = 20");
  a_.execute("COMMIT");
  EXPECT_EQ(number("SELECT sum(v) FROM t"), 3);
}

TEST_F(ConcurrentTransaction, ALostUpdateIsAConflictThatRollsBack) {
  race("UPDATE t SET v = v + 1 WHERE id = 1; INSERT INTO other VALUES (1)",
       "UPDATE t SET v = v + 5 WHERE id = 1");
  EXPECT_TRUE(a_loses());
  EXPECT_FALSE(a_.in_transaction());
  a_.execute("ROLLBACK");
  EXPECT_TRUE(fails_with(ErrorCode::Sql, a_, "ROLLBACK"));
  EXPECT_EQ(number("SELECT sum(v) + (SELECT count(*) FROM other) FROM t"), 5);
}

TEST_F(ConcurrentTransaction, WriteSkewIsAConflict) {
  race("SELECT v FROM t WHERE id = 2; UPDATE t SET v = 1 WHERE id = 1",
       "SELECT v FROM t WHERE id = 1; UPDATE t SET v = 1 WHERE id = 2");
  EXPECT_TRUE(a_loses());
}

TEST_F(ConcurrentTransaction, APhantomIsAConflictOnlyWithinTheRangeRead) {
  const std::string reader = "INSERT INTO other SELECT count(*) FROM t WHERE k BETWEEN 31 AND 39";
  race(reader, "INSERT INTO t(k) VALUES (41)");
  a_.execute("COMMIT");
  race(reader, "INSERT INTO t(k) VALUES (39)");
  EXPECT_TRUE(a_loses());
  race("INSERT INTO other SELECT max(id) FROM t", "INSERT INTO t(k) VALUES (0)");
  EXPECT_TRUE(a_loses());
}

TEST_F(ConcurrentTransaction, AnEmptyRangeDoesNotCancelAnEarlierOne) {
  race(
      "SELECT id FROM t WHERE k >= 0 AND k < 10; SELECT id FROM t WHERE k >= 10 AND k < 0; INSERT INTO other "
      "VALUES (1)",
      "INSERT INTO t(k) VALUES (5)");
  EXPECT_TRUE(a_loses());
}

TEST_F(ConcurrentTransaction, WhatAPragmaReadsCounts) {
  race("PRAGMA user_version", "PRAGMA user_version = 1");
  a_.execute("INSERT INTO other VALUES (1)");
  EXPECT_TRUE(a_loses("the schema"));
  a_.execute("BEGIN; PRAGMA user_version");
  b_.execute("PRAGMA user_version = 2");
  EXPECT_TRUE(fails_with(ErrorCode::BusySnapshot, a_, "INSERT INTO other VALUES (1)"));
}

TEST_F(ConcurrentTransaction, RereadingItsOwnWritesDoesNotTakeTheLock) {
  a_.execute("BEGIN CONCURRENT");
  for (int i = 0; i < 1000; ++i) a_.execute("INSERT INTO other SELECT count(*) FROM other");
  b_.execute("PRAGMA busy_timeout = 0; UPDATE t SET v = 1 WHERE id = 1");
  a_.execute("COMMIT");
  EXPECT_EQ(number("SELECT max(x) FROM other"), 999);
}

TEST_F(ConcurrentTransaction, AReaderNeverLoses) {
  race("SELECT sum(v) FROM t", "UPDATE t SET v = 1");
  a_.execute("COMMIT");
}

TEST_F(ConcurrentTransaction, AppendersDoNotCollide) {
  a_.execute("CREATE TABLE serial(id INTEGER PRIMARY KEY AUTOINCREMENT, x)");
  const std::string append = "INSERT INTO t(k) VALUES (7); INSERT INTO serial(x) VALUES (1), (2)";
  race(append, append);
  a_.execute("COMMIT");
  EXPECT_EQ(number("SELECT count(*) FROM t WHERE k = 7"), 2);
  EXPECT_EQ(number("SELECT count(*) FROM serial"), 4);
  EXPECT_EQ(number("SELECT count(*) FROM sqlite_sequence"), 1);
  EXPECT_EQ(number("SELECT seq FROM sqlite_sequence"), 4);
}

TEST_F(ConcurrentTransaction, LosesARowIdToAnOrdinaryWriter) {
  a_.execute("BEGIN CONCURRENT; INSERT INTO t(k) VALUES (1)");
  b_.execute("INSERT INTO t(k) VALUES (2)");
  EXPECT_TRUE(a_loses());
}

TEST_F(ConcurrentTransaction, UniquenessAndForeignKeysHold) {
  a_.execute("CREATE TABLE child(name TEXT UNIQUE, parent REFERENCES t)");
  race("INSERT INTO child VALUES ('x', NULL)", "INSERT INTO child VALUES ('x', NULL)");
  EXPECT_TRUE(a_loses("table child "));
  race("INSERT INTO child VALUES ('y', 1)", "DELETE FROM t WHERE id = 1");
  EXPECT_TRUE(a_loses());
  race("DELETE FROM t WHERE id = 2", "INSERT INTO child VALUES ('z', 2)");
  EXPECT_TRUE(a_loses("table child "));
}

TEST_F(ConcurrentTransaction, ASchemaChangeIsAConflict) {
  race("INSERT INTO other VALUES (1)", "CREATE INDEX other_x ON other(x)");
  EXPECT_TRUE(a_loses("the schema"));
  race("CREATE INDEX t_v ON t(v)", "INSERT INTO t(k) VALUES (1)");
  EXPECT_TRUE(a_loses());
}

TEST_F(ConcurrentTransaction, SeesChangesThatCheckpointsHaveMerged) {
  race("UPDATE t SET v = 1 WHERE id = 1", "INSERT INTO other VALUES (1)");
  churn_other_table();
  a_.execute("COMMIT");
  race("UPDATE t SET v = v + 1 WHERE id = 1", "UPDATE t SET v = 7 WHERE id = 1");
  churn_other_table();
  EXPECT_TRUE(a_loses());
  race("UPDATE t SET v = v + 1 WHERE id = 1", "UPDATE t SET v = 8 WHERE id = 1");
  b_.execute("PRAGMA wal_checkpoint");
  EXPECT_TRUE(a_loses());
}

TEST_F(ConcurrentTransaction, ALargeOneCommitsOrLosesWhole) {
  a_.execute("PRAGMA memory_limit = '16MB'");
  const std::string load = rows_up_to(200'000) + "INSERT INTO other SELECT i FROM n";
  race("UPDATE t SET v = 1 WHERE id = 1", "UPDATE t SET v = 2 WHERE id = 1");
  EXPECT_TRUE(fails_with(ErrorCode::Conflict, a_, load));
  EXPECT_FALSE(a_.in_transaction());
  // This statement reads the contested row only after it has had to take the lock.
  race("SELECT 1 FROM other", "UPDATE t SET v = 3 WHERE id = 1");
  a_.execute(load + " UNION ALL SELECT v FROM t WHERE id = 1");
  EXPECT_TRUE(a_loses());
  race("UPDATE t SET v = 1 WHERE id = 2", "UPDATE t SET v = 4 WHERE id = 1");
  a_.execute(load + "; COMMIT");
  EXPECT_EQ(number("SELECT count(*) + (SELECT sum(v) FROM t) FROM other"), 200'005);
}

TEST_F(ConcurrentTransaction, ManyReadsStillConflict) {
  a_.execute("BEGIN CONCURRENT; UPDATE t SET v = 1 WHERE id = 1; SELECT v FROM t WHERE id = 2");
  Statement look_up = a_.prepare("SELECT v FROM t WHERE id = ?");
  for (int id = 1000; id < 150'000; ++id) look_up.run(id);
  b_.execute("UPDATE t SET v = 1 WHERE id = 2");
  EXPECT_TRUE(a_loses());
}

TEST_F(ConcurrentTransaction, ABusyCommitCanBeRepeated) {
  a_.execute("PRAGMA busy_timeout = 0; BEGIN CONCURRENT; UPDATE t SET v = 1 WHERE id = 1");
  b_.execute("BEGIN IMMEDIATE");
  EXPECT_TRUE(fails_with(ErrorCode::Busy, a_, "COMMIT"));
  b_.execute("COMMIT");
  a_.execute("COMMIT");
  EXPECT_EQ(number("SELECT sum(v) FROM t"), 1);
}

TEST_F(ConcurrentTransaction, TransactRetriesUntilEveryIncrementLands) {
  std::vector<std::jthread> writers;
  for (int writer = 0; writer < 4; ++writer) {
    writers.emplace_back([&] {
      Connection connection = database_.connect();
      connection.execute("PRAGMA synchronous = NORMAL");
      for (int i = 0; i < 500; ++i)
        connection.transact([&] { connection.execute("UPDATE t SET v = v + 1 WHERE id = 1"); });
    });
  }
  writers.clear();
  EXPECT_EQ(number("SELECT sum(v) FROM t"), 2000);
}

TEST_F(ConcurrentTransaction, TransactTakesTheLockAfterRepeatedLosses) {
  b_.execute("PRAGMA busy_timeout = 0");
  int attempts = 0;
  const int last_attempt = a_.transact([&] {
    a_.execute("UPDATE t SET v = v + 100 WHERE id = 1");
    error_from([&] { b_.execute("UPDATE t SET v = v + 1 WHERE id = 1"); });
    return ++attempts;
  });
  EXPECT_EQ(last_attempt, 9);
  EXPECT_EQ(number("SELECT sum(v) FROM t"), 108);
}

}  // namespace
}  // namespace skerry::test
