// The public C++ API.

#include <cmath>

#include "unit/database_helpers.h"

namespace skerry::test {
namespace {

class Api : public testing::Test {
 protected:
  Api() { connection_.execute("CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT UNIQUE, n DEFAULT 7)"); }

  std::string rows(std::string_view sql) { return rows_of(connection_, sql); }
  void load(int64_t first, int64_t last) {
    connection_.execute(insert_series("t", first, last, "i, 'name ' || i, i"));
  }

  Database database_{":memory:"};
  Connection connection_ = database_.connect();
};

TEST_F(Api, BindsEveryTypeAndKeepsItsOwnCopy) {
  Statement select = connection_.prepare("SELECT ?, ?, ?, ?, ?, ?");
  std::string text("a\0b", 3);
  select.bind_all(INT64_MIN, 0.5, text, ValueView::blob(""), nullptr, std::nan(""));
  text.assign("xyz");
  for (int run = 0; run < 2; ++run) {
    ASSERT_TRUE(select.step());
    EXPECT_EQ(select.column(0).integer(), INT64_MIN);
    EXPECT_EQ(select.column(1).real(), 0.5);
    EXPECT_EQ(select.column(2).bytes(), std::string_view("a\0b", 3));
    EXPECT_EQ(select.column(3).type(), Type::Blob);
    EXPECT_TRUE(select.column(4).is_null());
    EXPECT_TRUE(select.column(5).is_null());
    EXPECT_FALSE(select.step());
  }
  select.clear_bindings();
  EXPECT_EQ(rows_of(select), "NULL|NULL|NULL|NULL|NULL|NULL");
}

TEST_F(Api, BindsByNameAndRefusesWhatDoesNotExist) {
  Statement select = connection_.prepare("SELECT :a + :a AS twice, @b");
  EXPECT_EQ(select.parameter_count(), 2);
  EXPECT_EQ(select.column_name(0), "twice");
  EXPECT_EQ(rows_of(select.bind(":a", 2).bind("@b", "x")), "4|x");
  for (const int index : {-1, 0, 3})
    EXPECT_TRUE(fails_with(ErrorCode::Range, [&] { select.bind(index, 1); }));
  EXPECT_TRUE(fails_with(ErrorCode::Range, [&] { select.bind("a", 1); }));
  EXPECT_TRUE(fails_with(ErrorCode::Range, [&] { select.column(0); }));
  EXPECT_TRUE(fails_with(ErrorCode::Range, [&] { select.column_name(2); }));
}

TEST_F(Api, BindingEndsTheRunAndMayUseItsResult) {
  Statement select = connection_.prepare("SELECT ?1 || 'x' UNION ALL SELECT 'unreached'");
  select.bind(1, "");
  for (int i = 0; i < 40; ++i) {
    ASSERT_TRUE(select.step());
    select.bind(1, select.column(0));
  }
  EXPECT_EQ(rows_of(select), std::string(41, 'x') + " unreached");
}

TEST_F(Api, BatchesHoldEveryRowOnce) {
  load(1, 5000);
  connection_.execute("PRAGMA wal_checkpoint; UPDATE t SET n = NULL WHERE id % 100 = 0");
  Statement select = connection_.prepare("SELECT id, name, n, 1.5 FROM t");
  int64_t id = 0;
  while (const Batch batch = select.next_batch()) {
    ASSERT_EQ(batch.column_count(), 4U);
    for (size_t row = 0; row < batch.size(); ++row) {
      ASSERT_EQ(batch.column(0)[row].integer(), ++id);
      ASSERT_EQ(batch.column(1)[row].bytes(), "name " + std::to_string(id));
      ASSERT_EQ(batch.column(2)[row].is_null(), id % 100 == 0);
      ASSERT_EQ(batch.column(3)[row].real(), 1.5);
    }
  }
  EXPECT_EQ(id, 5000);
}

TEST_F(Api, ErrorsPointAtTheirPlaceInTheScript) {
  for (const std::string_view script : {"SELECT 1 FROM t WHERE 1 oops", "SELECT 1; SELECT id, oops FROM t",
                                        "SELECT 'é';\n  SELECT * FROM oops"}) {
    const std::optional<Error> error = error_from([&] { connection_.execute(script); });
    ASSERT_TRUE(error) << script;
    EXPECT_EQ(error->code(), ErrorCode::Sql);
    EXPECT_EQ(error->offset(), script.find("oops")) << script;
  }
  EXPECT_TRUE(fails_with(ErrorCode::Misuse, [&] { connection_.prepare("SELECT 1; SELECT 2"); }));
  EXPECT_TRUE(fails_with(ErrorCode::Misuse, [&] { connection_.prepare("-- nothing"); }));
}

TEST_F(Api, PrepareNextMovesPastAFailure) {
  std::string_view script = "SELEC ';'; SELECT 2; -- the end";
  EXPECT_TRUE(fails_with(ErrorCode::Sql, [&] { connection_.prepare_next(script); }));
  EXPECT_EQ(connection_.prepare_next(script).value().column_name(0), "2");
  EXPECT_FALSE(connection_.prepare_next(script));
}

TEST_F(Api, AFailedStatementRunsAgainAndChangesAreCounted) {
  Statement insert = connection_.prepare("INSERT INTO t(name) VALUES (?), (?)");
  insert.run("a", "b");
  EXPECT_TRUE(fails_with(ErrorCode::Constraint, [&] { insert.run("c", "a"); }, "t.name"));
  insert.run("c", "d");
  EXPECT_EQ(connection_.changes(), 2);
  EXPECT_EQ(connection_.total_changes(), 4);
  EXPECT_EQ(connection_.last_insert_rowid(), 4);
}

TEST_F(Api, ATransactionRollsBackUnlessCommitted) {
  {
    const Transaction transaction(connection_);
    load(1, 1);
    EXPECT_TRUE(connection_.in_transaction());
    EXPECT_TRUE(fails_with(ErrorCode::Sql, [&] { const Transaction nested(connection_); }));
    EXPECT_EQ(rows("SELECT id FROM t"), "1");
  }
  EXPECT_FALSE(connection_.in_transaction());
  Transaction transaction(connection_, Transaction::Mode::Immediate);
  load(2, 2);
  transaction.commit();
  EXPECT_TRUE(fails_with(ErrorCode::Misuse, [&] { transaction.commit(); }));
  EXPECT_EQ(rows("SELECT id FROM t"), "2");
}

TEST_F(Api, AnAppenderCommitsAtFinishAndSurvivesARefusedRow) {
  Appender(connection_, "t").append(1, "abandoned", 1);
  Appender appender(connection_, "t", {"name"});
  appender.append("a");
  EXPECT_TRUE(fails_with(ErrorCode::Constraint, [&] { appender.append("a"); }));
  EXPECT_TRUE(fails_with(ErrorCode::Misuse, [&] { appender.append("b", 2); }));
  appender.append("b");
  Connection other = database_.connect();
  EXPECT_EQ(rows_of(other, "SELECT * FROM t"), "");
  appender.finish();
  EXPECT_EQ(rows_of(other, "SELECT * FROM t"), "1|a|7 2|b|7");
  EXPECT_TRUE(fails_with(ErrorCode::Misuse, [&] { appender.append("c"); }));
}

TEST_F(Api, AnAppenderJoinsAnOpenTransaction) {
  Transaction transaction(connection_);
  Appender appender(connection_, "t");
  appender.append(1, "a", 1);
  appender.finish();
  EXPECT_EQ(rows("SELECT count(*) FROM t"), "1");
  transaction.rollback();
  EXPECT_EQ(rows("SELECT count(*) FROM t"), "0");
}

TEST_F(Api, AnOpenSelectKeepsItsViewAcrossItsConnectionsWrites) {
  load(1, 3000);
  connection_.execute("PRAGMA wal_checkpoint; BEGIN");
  load(3001, 6000);
  Statement select = connection_.prepare("SELECT id, n FROM t");
  int64_t id = 0;
  while (select.step()) {
    ASSERT_EQ(select.column(0).integer(), ++id);
    ASSERT_EQ(select.column(1).integer(), id);
    if (id == 1) connection_.execute("UPDATE t SET n = 0; DELETE FROM t WHERE id % 2 = 0; COMMIT");
    if (id == 2) connection_.execute("PRAGMA wal_checkpoint; DROP TABLE t; PRAGMA wal_checkpoint");
    if (id == 3)
      connection_.execute("CREATE TABLE u(a);" + insert_series("u", 1, 9000, "i * i") +
                          "; PRAGMA wal_checkpoint");
  }
  EXPECT_EQ(id, 6000);
  EXPECT_TRUE(fails_with(ErrorCode::Sql, [&] { select.step(); }, "no such table"));
}

TEST_F(Api, AStatementIsReplannedAfterSchemaChanges) {
  load(1, 3);
  Statement select = connection_.prepare("SELECT * FROM t WHERE n = 2");
  Statement insert = connection_.prepare("INSERT INTO t(id, n) VALUES (?, 2)");
  Connection other = database_.connect();
  other.execute("CREATE UNIQUE INDEX by_n ON t(n)");
  EXPECT_TRUE(fails_with(ErrorCode::Constraint, [&] { insert.run(4); }));
  EXPECT_EQ(rows_of(select), "2|name 2|2");
  other.execute("DROP TABLE t; CREATE TABLE t(n, id)");
  insert.run(5);
  EXPECT_EQ(rows_of(select), "2|5");
  connection_.execute("BEGIN; DROP TABLE t; CREATE TABLE t(n); INSERT INTO t VALUES (2)");
  EXPECT_EQ(rows_of(select), "2");
  connection_.execute("ROLLBACK");
  other.execute("DROP TABLE t; CREATE TABLE t(a, b, n); INSERT INTO t VALUES (0, 1, 2)");
  EXPECT_EQ(rows_of(select), "0|1|2");
}

TEST(ApiLifetime, AStatementKeepsItsDatabaseOpen) {
  const DatabaseFolder folder;
  Database(folder.path()).connect().execute("CREATE TABLE t(a)");
  Database(folder.path()).connect().prepare("INSERT INTO t VALUES (1)").run();
  Statement select = Database(folder.path()).connect().prepare("SELECT a FROM t");
  EXPECT_EQ(rows_of(select), "1");
  Connection read_only = Database(folder.path(), {.read_only = true}).connect();
  EXPECT_TRUE(fails_with(ErrorCode::ReadOnly, read_only, "DELETE FROM t"));
}

class SmallMemoryLimit : public testing::Test {
 protected:
  SmallMemoryLimit() {
    reopen();
    connection_->execute(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, n UNIQUE, body); INSERT INTO t VALUES (0, 0, '')");
  }

  void reopen() {
    connection_.reset();
    connection_ = Database(folder_.path()).connect();
    connection_->execute("PRAGMA memory_limit = '16MB'; PRAGMA synchronous = NORMAL");
  }
  /// A kilobyte for each row.
  void load(int64_t first, int64_t last) {
    connection_->execute(insert_series("t", first, last, "i, i * 7919 % 1000003, printf('%01000d', i)"));
  }
  std::string summary() { return rows_of(*connection_, "SELECT count(*), sum(length(body)) FROM t"); }

  DatabaseFolder folder_;
  std::optional<Connection> connection_;
};

TEST_F(SmallMemoryLimit, AMuchLargerTransactionCommits) {
  Connection other = Database(folder_.path()).connect();
  connection_->execute("BEGIN");
  load(1, 60000);
  EXPECT_TRUE(fails_with(ErrorCode::Constraint, *connection_,
                         "UPDATE t SET body = body || 'x', n = CASE id WHEN 15000 THEN 0 ELSE n END"));
  connection_->execute("DELETE FROM t WHERE id % 1000 = 1");
  EXPECT_EQ(rows_of(other, "SELECT count(*) FROM t"), "1");
  connection_->execute("COMMIT");
  EXPECT_EQ(rows_of(other, "SELECT count(*) FROM t"), "59941");
  other = Database(":memory:").connect();
  reopen();
  EXPECT_EQ(summary(), "59941|59940000");
  EXPECT_EQ(rows_of(*connection_, "PRAGMA integrity_check"), "ok");
}

TEST_F(SmallMemoryLimit, AMuchLargerTransactionRollsBack) {
  connection_->execute("BEGIN");
  load(1, 50000);
  EXPECT_EQ(summary(), "50001|50000000");
  connection_->execute("ROLLBACK");
  EXPECT_EQ(summary(), "1|0");
  EXPECT_LT(std::filesystem::file_size(folder_.path()), 100'000U);
  load(1, 10);
  reopen();
  EXPECT_EQ(summary(), "11|10000");
  EXPECT_EQ(rows_of(*connection_, "PRAGMA integrity_check"), "ok");
}

TEST_F(SmallMemoryLimit, ARollbackEndsOnlyTheSelectsThatReadItsPages) {
  Statement committed = connection_->prepare("SELECT id FROM t");
  Statement doomed = connection_->prepare("SELECT id FROM t");
  connection_->execute("BEGIN");
  load(1, 6000);
  ASSERT_TRUE(committed.step());
  connection_->execute("COMMIT; BEGIN");
  load(6001, 12000);
  ASSERT_TRUE(doomed.step());
  connection_->execute("ROLLBACK");
  EXPECT_TRUE(fails_with(ErrorCode::Sql, [&] { rows_of(doomed); }, "ROLLBACK"));
  EXPECT_TRUE(rows_of(committed).ends_with(" 5999 6000"));
}

TEST_F(SmallMemoryLimit, RecentCommitsLeaveRoomForASmallSort) {
  Connection reader = Database(folder_.path()).connect();
  connection_->execute("CREATE TABLE u(a INTEGER PRIMARY KEY, b)");
  for (int64_t round = 0; round < 30; ++round) {
    connection_->execute(insert_series("u", round * 10000, round * 10000 + 9999, "i, i"));
    // An open snapshot keeps its part of the delta in memory.
    if (round == 14) reader.execute("BEGIN; SELECT 1 FROM t");
  }
  EXPECT_EQ(rows_of(*connection_, "SELECT count(DISTINCT b) FROM u WHERE a < 20000"), "20000");
}

}  // namespace
}  // namespace skerry::test
