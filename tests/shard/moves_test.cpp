#include <fmt/format.h>

#include <atomic>
#include <thread>

#include "fixture.h"

namespace skerry::shard {
namespace {

using namespace std::chrono_literals;
using Moves = Shards;

Controls at_step(const std::string& step, std::function<void()> work) {
  return {.after_step = [step, work = std::move(work)](std::string_view done) {
    if (done == step) work();
  }};
}

TEST_F(Moves, StaleRoutesAreRedirectedAndOnlyTheChecksDoThat) {
  set_up(3);
  Router stale = router();
  Router unguarded = router({.guards_writes = false, .checks_reads = false});
  stale.add_alias(1, {"mail", "one"});
  const std::string target = other_shard(1);
  EXPECT_EQ(admin(at_step("verify",
                          [&] {
                            // An embedded target is locked by now, but the source is not.
                            stale.write(1, "UPDATE orders SET amount = 50 WHERE id = 2");
                          }))
                .move(1, target)
                .keys_moved,
            1U);
  EXPECT_EQ(text(router().read(1, "SELECT sum(amount) FROM orders WHERE user_id = 1")), "52");
  const Result written = stale.write(1, "UPDATE users SET name = 'moved' WHERE id = 1");
  EXPECT_EQ(written.shard, target);
  EXPECT_EQ(written.changes, 1);
  EXPECT_EQ(text(run_on(target, "SELECT shard_key FROM skerry_aliases")), "1");
  EXPECT_EQ(unguarded.write(1, "UPDATE users SET name = 'lost' WHERE id = 1").changes, 0);
  EXPECT_EQ(text(unguarded.read(1, "SELECT name FROM users WHERE id = 1")), "");
  EXPECT_EQ(admin().rebalance().keys_moved, 0U);
  EXPECT_EQ(router().locate(1), target);
  expect_whole(3);
}

TEST_F(Moves, ReadsUnderALeaseNeverMissAKey) {
  config.read_lease = 30ms;
  set_up(2);
  std::atomic<bool> is_done = false;
  std::thread reader([&] {
    for (Router own = router(); !is_done;)
      ASSERT_EQ(text(own.read(1, "SELECT count(*) FROM orders WHERE user_id = 1")), "2");
  });
  for (int round = 0; round < 8; ++round) {
    std::this_thread::sleep_for(20ms);
    admin().move(1, std::string(1, "abc"[round % 3]));
  }
  is_done = true;
  reader.join();
}

TEST_F(Moves, EveryValueArrivesAsItWas) {
  config.tables = {{"odd \"table`", "the key"}};
  admin().init();
  const bool is_mysql = dialect() == Dialect::Mysql;
  const std::string table = is_mysql ? "`odd \"table```" : "\"odd \"\"table`\"";
  const auto [columns, values] =
      is_mysql ? std::pair(
                     "`the key` VARCHAR(20), a FLOAT, b BIGINT UNSIGNED, c BLOB, d DECIMAL(30, 10), e "
                     "TIMESTAMP(6) NULL, f JSON, g BIT(9), h DOUBLE",
                     "1.2345678, 18446744073709551615, X'00FF27', 12345678901234567890.0123456789, "
                     "'2024-03-31 01:30:00.000001', '[1, \"é\"]', 257, 1e-300")
      : dialect() == Dialect::Postgresql
          ? std::pair(
                "\"the key\" TEXT, a REAL, b FLOAT8, c BYTEA, d NUMERIC, e TIMESTAMPTZ, f JSONB, g INT[], h "
                "CHAR(4)",
                "1.2345678, 'NaN', '\\x00ff27', 12345678901234567890.10, '2024-03-31 01:30:00.000001+05', "
                "'[1, \"é\"]', '{1,NULL}', 'a'")
          : std::pair("\"the key\", a, b, c, d, e, f, g, h",
                      "0.1, 9223372036854775807, X'00FF27', '12', 1e999, CAST(X'6100FF' AS TEXT), X'', NULL");
  admin().execute_all(
      fmt::format("CREATE TABLE {} (id INTEGER PRIMARY KEY, parent INTEGER, {}, twice INTEGER GENERATED "
                  "ALWAYS AS (id * 2) STORED, "
                  "FOREIGN KEY (parent) REFERENCES {} (id))",
                  table, columns, table));
  const std::string key = is_mysql ? "`the key`" : "\"the key\"";
  std::vector<Write> writes;
  for (int id = 1; id <= 1500; ++id) {
    writes.push_back(
        {"it's",
         {fmt::format("INSERT INTO {} (id, parent, {}, a, b, c, d, e, f, g, h) VALUES (?, ?, ?, {})", table,
                      key, values),
          id, id == 1 ? ValueView() : id / 2, "it's"}});
  }
  Router own = router();
  own.batch(writes);
  const Sql all = "SELECT t.*, a * 1e0 FROM " + table + " AS t ORDER BY id";
  const std::string before = text(own.read("it's", all));
  EXPECT_EQ(admin().move("it's", other_shard("it's")).keys_moved, 1U);
  EXPECT_TRUE(text(own.read("it's", all)) == before);
  EXPECT_EQ(admin().verify().problems, std::vector<std::string>());
}

TEST_F(Moves, AMoveThatWouldLoseRowsIsRefusedAndChangesNothing) {
  set_up(10);
  const int key = key_on("a");
  const auto expect_refusal = [&](Fault fault, const std::string& cause, const Key& moved) {
    std::string message;
    EXPECT_EQ(fault_of([&] { admin().move(moved, other_shard(moved)); }, &message), fault);
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  };
  admin().execute_all(
      "CREATE TABLE gifts(id BIGINT PRIMARY KEY, receiver BIGINT, giver BIGINT, "
      "FOREIGN KEY (giver) REFERENCES users(id) ON DELETE CASCADE)");
  expect_refusal(Fault::Config, "table gifts must be listed", key);
  config.tables["gifts"] = "receiver";
  run_on("a", {"INSERT INTO gifts VALUES (1, 5000, ?)", key});
  expect_refusal(Fault::Inconsistent, "gifts refers to another key's row in users", key);
  int receiver = 5000;
  while (router().locate(receiver) != "a") ++receiver;
  run_on("a", {"UPDATE gifts SET receiver = ?", receiver});
  run_on("b", {"INSERT INTO users VALUES (?, 'a namesake')", key});
  expect_refusal(Fault::Inconsistent, "gifts refers to another key's row in users", receiver);
  run_on("b", {"DELETE FROM users WHERE id = ?", key});
  run_on("a", {"UPDATE gifts SET receiver = ?", key});
  router().write(key_on("b"), {"INSERT INTO gifts VALUES (1, ?, NULL)", key_on("b")});
  expect_refusal(Fault::Constraint, "shard b", key);
  std::string padded = "0" + std::to_string(key);
  while (router().locate(padded) != "a") padded.insert(0, "0");
  expect_refusal(Fault::Inconsistent, "takes for the same key", padded);
  EXPECT_EQ(router().locate(key), "a");
  expect_whole(10);
}

TEST_F(Moves, AConflictClauseCannotReplaceAnotherKeysRow) {
  if (dialect() != Dialect::Sqlite) GTEST_SKIP() << "only SQLite's dialect has them";
  admin().init();
  admin().execute_all("CREATE TABLE users(id INTEGER, name TEXT UNIQUE ON CONFLICT REPLACE)");
  for (const int id : {key_on("a"), key_on("b")})
    router().write(id, {"INSERT INTO users VALUES (?, 'Ann')", id});
  EXPECT_EQ(fault_of([&] { admin().move(key_on("a"), "b"); }), Fault::Constraint);
  EXPECT_EQ(text(router().query_all("SELECT count(*) FROM users")), "2");
}

TEST_F(Moves, SequencesUuidsAndSchemasOfPostgresql) {
  if (dialect() != Dialect::Postgresql) GTEST_SKIP() << "it needs PostgreSQL";
  config.tables = {{"events", "owner"}};
  admin().init();
  admin().execute_all("CREATE TABLE events(id SERIAL PRIMARY KEY, owner UUID)");
  const std::string owner = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
  const Sql insert("INSERT INTO events(owner) VALUES (?) RETURNING id", owner);
  router().write(owner, insert);
  admin().move(owner, other_shard(owner));
  EXPECT_EQ(text(router().write(owner, insert)), "2");
  EXPECT_EQ(admin().move("no uuid", other_shard("no uuid")).keys_moved, 1U);
  admin().execute_all("CREATE SCHEMA audit; CREATE TABLE audit.log(owner UUID)");
  config.tables["log"] = "owner";
  EXPECT_EQ(fault_of([&] { admin().move(owner, other_shard(owner)); }), Fault::Config);
}

TEST_F(Moves, AKillAtAnyStepIsRecovered) {
  set_up(4, Placement::RoundRobin);
  for (const char* step : {"claim", "copy", "verify", "copy committed", "cut over", "publish", "retire"}) {
    SCOPED_TRACE(step);
    const std::string target = other_shard(1);
    ASSERT_TRUE(kill_after(step, [&](Admin& doomed) { doomed.move(1, target); }));
    EXPECT_EQ(router().write(1, {"UPDATE users SET name = ? WHERE id = 1", step}).changes, 1);
    EXPECT_EQ(admin().verify().problem_count == 0, step == std::string("retire"));
    admin().recover();
    EXPECT_EQ(text(run_on(target, "SELECT name FROM users WHERE id = 1")), step);
    expect_whole(4);
  }
}

TEST_F(Moves, ACountIsRightEvenBetweenTheTwoCommits) {
  set_up(4);
  const std::string target = other_shard(1);
  ASSERT_TRUE(kill_after("copy committed", [&](Admin& doomed) { doomed.move(1, target); }));
  EXPECT_EQ(text(router({.checks_ledger = false}).query_all("SELECT count(*) FROM users")), "5");
  EXPECT_EQ(text(router().query_all("SELECT count(*) FROM users")), "4");
  expect_whole(4);
}

TEST_F(Moves, AHolderThatLostTheLeaseWritesNothing) {
  set_up(2);
  for (const char* step : {"claim", "cut over"}) {
    const std::string first = other_shard(1);
    Controls slow = at_step(step, [&] { admin().move(1, "c"); });
    slow.renews_lease = false;
    config.lease = 50ms;
    Admin former = admin(slow);
    config.lease = 5s;
    EXPECT_EQ(fault_of([&] { former.move(1, first); }), Fault::LeaseLost);
    EXPECT_EQ(router().locate(1), "c");
    expect_whole(2);
  }
  // Here its own clock gives it no warning.
  Admin unwarned = admin(at_step("claim", [&] {
    lose_directory();
    admin().recover();
    admin().move(1, "b");
  }));
  EXPECT_EQ(fault_of([&] { unwarned.move(1, "a"); }), Fault::LeaseLost);
  EXPECT_EQ(router().locate(1), "b");
  expect_whole(2);
}

class Rebalancing : public Shards, public testing::WithParamInterface<Placement> {};
INSTANTIATE_TEST_SUITE_P(Placements, Rebalancing, testing::Values(Placement::Hash, Placement::RoundRobin));

TEST_P(Rebalancing, ShardsComeAndGoWhileRoutersWork) {
  constexpr int kUsersAtFirst = 120;
  config.read_lease = 10ms;
  set_up(kUsersAtFirst, GetParam());
  add_shard("d");
  std::atomic<bool> is_done = false;
  std::atomic<int> users = kUsersAtFirst;
  int added = 0;
  const auto keep = [&](const std::function<void(Router&, int)>& work) {
    return std::thread([&, work, own = router()]() mutable {
      std::string message;
      for (int turn = 0; !is_done && message.empty(); ++turn) {
        fault_of([&] { work(own, turn); }, &message);
        std::this_thread::sleep_for(1ms);
      }
      EXPECT_EQ(message, "");
    });
  };
  std::thread threads[] = {
      keep([&](Router& own, int turn) {
        const int id = 1 + turn * 7 % kUsersAtFirst;
        ASSERT_EQ(own.write(id, {"UPDATE orders SET amount = amount + 1 WHERE id = ?", 2 * id}).changes, 1);
        ++added;
        if (users >= 400) return;
        add_user(own, users + 1);
        ++users;
      }),
      keep([&](Router& own, int turn) {
        const int id = 1 + turn * 13 % users;
        ASSERT_EQ(text(own.read(id, {"SELECT count(*) FROM orders WHERE user_id = ?", id})), "2") << id;
        if (turn % 8 != 0) return;
        ASSERT_EQ(own.query_all({"SELECT count(*) FROM users WHERE id <= ?", kUsersAtFirst}).at(0).integer(),
                  kUsersAtFirst);
      })};
  std::string message;
  fault_of(
      [&] {
        EXPECT_EQ(admin().rebalance().problems, std::vector<std::string>());
        EXPECT_NEAR(run_on("d", {"SELECT count(*) FROM users WHERE id <= ?", kUsersAtFirst}).at(0).to_real(),
                    30, 15);
        EXPECT_EQ(fault_of([&] { admin().remove("a"); }), Fault::Inconsistent);
        config.shards[0].is_draining = true;
        EXPECT_EQ(admin().rebalance().problems, std::vector<std::string>());
        admin().remove("a");
      },
      &message);
  is_done = true;
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(message, "");
  EXPECT_EQ(text(run_on("a", "SELECT count(*) FROM users")), "0");
  EXPECT_EQ(fault_of([&] { admin().init(); }), Fault::Config);
  config.shards.erase(config.shards.begin());
  EXPECT_EQ(router().query_all("SELECT sum(amount) FROM orders").at(0).integer(), 3 * users + added);
  admin().rebalance();
  for (const ShardStatus& shard : admin().status().shards) EXPECT_EQ(shard.tombstones, 0U);
  expect_whole(users);
}

TEST_P(Rebalancing, AKillAtAnyStepOfAddingAShardIsRecovered) {
  set_up(40, GetParam());
  add_shard("d");
  for (const char* step : {"swap", "copy committed", "cut over", "fence", "prune"}) {
    SCOPED_TRACE(step);
    if (step == std::string("prune")) config.shards[3].weight = 3;
    ASSERT_TRUE(kill_after(step, [&](Admin& doomed) { doomed.rebalance(); }));
    EXPECT_EQ(router().write(1, "UPDATE users SET name = 'x' WHERE id = 1").changes, 1);
    admin().recover();
    expect_whole(40);
  }
  admin().rebalance();
  EXPECT_FALSE(admin().status().needs_rebalance);
  expect_whole(40);
}

TEST_P(Rebalancing, ExistingDatabasesAreAdopted) {
  config.placement = GetParam();
  const auto fill = [&](const std::string& shard, int first, int last) {
    run_on(shard, kUsers);
    run_on(shard, kOrders);
    for (int id = first; id <= last; ++id) run_on(shard, {"INSERT INTO users VALUES (?, '')", id});
    run_on(
        shard,
        "INSERT INTO orders SELECT 2 * id, id, 1 FROM users UNION ALL SELECT 2 * id + 1, id, 1 FROM users");
  };
  fill("a", 1, 12);
  fill("b", 12, 16);
  fill("c", 1, 0);
  std::string message;
  EXPECT_EQ(fault_of([&] { admin().init(); }, &message), Fault::Inconsistent);
  EXPECT_EQ(message, "key 12 has rows on both a and b, so nothing was adopted");
  run_on("b", "DELETE FROM orders WHERE user_id = 12");
  run_on("b", "DELETE FROM users WHERE id = 12");
  ASSERT_TRUE(kill_after("fence", [&](Admin& doomed) { doomed.init(); }));
  EXPECT_EQ(fault_of([&] { router().read(1, "SELECT 1"); }), Fault::NotSetUp);
  EXPECT_EQ(admin().init().keys_adopted, 16U);
  EXPECT_EQ(router().next_id("users"), 17);
  expect_whole(16);
  add_shard("d");
  fill("d", 17, 24);
  EXPECT_GT(admin().rebalance().keys_moved, 0U);
  EXPECT_EQ(router().next_id("users"), 25);
  expect_whole(24);
}

TEST_F(Moves, SetUpMayRaceItselfAndASchemaChangeIsCompleted) {
  std::thread other([&] { EXPECT_EQ(fault_of([&] { admin().init(); }), std::nullopt); });
  admin().init();
  other.join();
  EXPECT_EQ(admin().status().generation, 1);
  set_up(6);
  ASSERT_TRUE(kill_after(
      "schema", [&](Admin& doomed) { doomed.execute_all("ALTER TABLE users ADD COLUMN age INTEGER"); }));
  EXPECT_NE(admin().verify().problem_count, 0U);
  EXPECT_EQ(admin().recover().actions.size(), 2U);
  run_on("b", "DROP TABLE skerry_moves");
  EXPECT_EQ(fault_of([&] { admin().move(key_on("b"), "a"); }), Fault::NotSetUp);
  admin().init();
  admin().move(key_on("b"), "a");
  expect_whole(6);
}

}  // namespace
}  // namespace skerry::shard
