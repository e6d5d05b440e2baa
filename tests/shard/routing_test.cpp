#include <fmt/format.h>

#include <set>
#include <thread>

#include "fixture.h"

namespace skerry::shard {
namespace {

using Routing = Shards;

TEST(Hashing, IsStoredDataAndMovesOnlyTheNewShardsShare) {
  Topology four{.cluster = "", .members = {{"a"}, {"b"}, {"c"}, {"d"}}};
  Topology five = four;
  five.members.push_back({"e"});
  std::string first;
  int moved = 0;
  for (int key = 0; key < 50'000; ++key) {
    if (key < 24) first += four.members[four.home(key)].name;
    if (five.home(key) == four.home(key)) continue;
    ASSERT_EQ(five.home(key), 4U);
    ++moved;
  }
  EXPECT_EQ(first, "dadcabcaacbbadadaccdcbbd");
  EXPECT_NEAR(moved, 10'000, 300);
}

TEST_F(Routing, ValuesStayValues) {
  set_up();
  Router own = router();
  for (const std::string name : {"'); DROP TABLE users; --", "back\\slash ' \" ? $1", "", "naïve 🙂"}) {
    own.write(1, {"DELETE FROM users WHERE id = ?", 1});
    EXPECT_EQ(own.write(1, {"INSERT INTO users VALUES (?, ?) -- really?", 1, name}).changes, 1);
    EXPECT_EQ(text(own.read(1, {"SELECT '?', name FROM users WHERE id = ? AND name = ?", 1, name})),
              "?|" + name);
  }
}

TEST_F(Routing, NoStatementGetsPastTheGuard) {
  set_up(1);
  Router own = router();
  EXPECT_EQ(fault_of([&] { own.read(1, "DELETE FROM orders"); }), Fault::ReadOnly);
  for (const char* sql : {"COMMIT", "/* */ BEGIN", "DROP TABLE orders", "SET x = 1", ""})
    EXPECT_EQ(fault_of([&] { own.write(1, sql); }), Fault::Misuse) << sql;
  EXPECT_EQ(fault_of([&] { own.write(1, "SELECT 1; DELETE FROM orders"); }), Fault::Sql);
  EXPECT_EQ(fault_of([&] { own.write(1, {"DELETE FROM orders WHERE id IN (?, ?)", 2}); }), Fault::Sql);
  EXPECT_EQ(fault_of([&] { own.read("", "SELECT 1"); }), Fault::Misuse);
  EXPECT_EQ(text(own.read(1, "SELECT count(*) FROM orders")), "2");
}

TEST_F(Routing, ABatchIsAtomicOnEachShardAndTakesOneTrip) {
  set_up();
  Timing last;
  Router own(config, [&](const Timing& timing) {
    last = timing;
    throw std::runtime_error("which must not matter");
  });
  std::vector<Write> writes;
  for (int id = 1; id <= 60; ++id) writes.push_back({id, {"INSERT INTO users VALUES (?, 'x')", id}});
  const int clash = key_on("b");
  writes.push_back({clash, {"INSERT INTO users VALUES (?, 'again')", clash}});
  try {
    own.batch(writes);
    FAIL();
  } catch (const BatchError& error) {
    EXPECT_EQ(error.fault(), Fault::Constraint);
    EXPECT_EQ(error.shards(), std::vector<std::string>{"b"});
    EXPECT_EQ(last.round_trips, 3);
    EXPECT_TRUE(last.has_failed);
    for (int id = 1; id <= 60; ++id) EXPECT_EQ(error.committed()[id - 1], own.locate(id) != "b");
  }
  EXPECT_EQ(text(run_on("b", "SELECT count(*) FROM users")), "0");
  own.write(clash, writes.back().sql);
  EXPECT_EQ(last.round_trips, 1);
  EXPECT_EQ(last.directory_calls, 0);
}

TEST_F(Routing, ATransactionCommitsOrLeavesNothing) {
  set_up(1);
  Router own = router();
  const auto work = [&](KeyTransaction& transaction) {
    transaction.run("DELETE FROM orders");
    transaction.add_alias({"mail", "x"});
    EXPECT_EQ(fault_of([&] { transaction.run("INSERT INTO users VALUES (1, 'twin')"); }), Fault::Constraint);
    transaction.run("DELETE FROM orders");
  };
  EXPECT_EQ(fault_of([&] { own.transact(1, work); }), Fault::Misuse);
  EXPECT_EQ(own.find({"mail", "x"}), std::nullopt);
  expect_whole(1);
}

TEST_F(Routing, RoundRobinTakesTurnsAndReadsPlaceNothing) {
  set_up(0, Placement::RoundRobin);
  EXPECT_EQ(text(router().read(7, "SELECT count(*) FROM users WHERE id = 7")), "0");
  EXPECT_EQ(router().locate(7), "");
  std::string shards;
  for (int id = 1; id <= 6; ++id)
    shards += router().write(id, {"INSERT INTO users VALUES (?, '')", id}).shard;
  EXPECT_EQ(shards, "abcabc");
  run_on("c", "INSERT INTO users VALUES (7, 'stray')");
  EXPECT_EQ(text(router().read(7, "SELECT name FROM users WHERE id = 7", {.asks_every_shard = true})),
            "stray");
  EXPECT_EQ(admin().verify().problems,
            std::vector<std::string>{"key 7 has rows on shard c, but was never placed"});
  config.shards[1].endpoint.path += ".gone";
  config.shards[1].endpoint.database += "_gone";
  Router own = router();
  for (int id = 10; id < 30; ++id)
    EXPECT_EQ(text(own.read(id, {"SELECT count(*) FROM users WHERE id = ?", id})), "0");
}

TEST_F(Routing, KeysKeepToTheirRegion) {
  config.shards[0].region = config.shards[1].region = "eu";
  config.shards[2].region = "us";
  set_up(0, Placement::Region);
  Router own = router();
  for (int id = 1; id <= 20; ++id) add_user(own, id, {id % 2 == 0 ? "eu" : "us"});
  EXPECT_EQ(fault_of([&] { add_user(own, 21); }), Fault::Misuse);
  EXPECT_EQ(fault_of([&] { add_user(own, 21, {"mars"}); }), Fault::Misuse);
  config.shards[0].is_draining = true;
  admin().rebalance();
  for (int id = 1; id <= 20; ++id) EXPECT_EQ(own.locate(id), id % 2 == 0 ? "b" : "c");
  expect_whole(20);
}

TEST_F(Routing, AShardThatIsDownFailsOnlyItsOwnKeysByName) {
  set_up(20);
  const int moved = key_on("b");
  admin().move(moved, "a");
  const int stranded = key_on("b");
  config.shards[1].endpoint.path += ".gone";
  config.shards[1].endpoint.database += "_gone";
  Router own = router();
  EXPECT_EQ(text(own.read(moved, {"SELECT id FROM users WHERE id = ?", moved})), std::to_string(moved));
  for (const std::function<void()>& call : std::vector<std::function<void()>>{
           [&] { own.read(stranded, "SELECT 1"); }, [&] { own.write(stranded, "DELETE FROM orders"); },
           [&] { own.query_all("SELECT count(*) FROM users"); },
           [&] { Admin(own).execute_all("DROP TABLE orders"); }}) {
    std::string message;
    EXPECT_EQ(fault_of(call, &message), Fault::Unavailable);
    EXPECT_TRUE(message.starts_with("shard b: ")) << message;
  }
  EXPECT_EQ(Admin(own).move(moved, "c").keys_moved, 1U);
  EXPECT_FALSE(std::filesystem::exists(config.shards[1].endpoint.path));
}

TEST_F(Routing, PooledConnectionsOutliveARestartAndNoErrorShowsThePassword) {
  if (!backend().shards) GTEST_SKIP() << "it needs a server";
  set_up(1);
  Router own = router();
  own.write(1, "UPDATE users SET name = 'before'");
  own.read(1, "SELECT * FROM users");
  backend().shards->stop();
  backend().shards->start();
  own.write(1, "UPDATE users SET name = 'after'");
  EXPECT_EQ(text(own.read(1, "SELECT * FROM users")), "1|after");
  admin().execute_all("ALTER TABLE users ADD COLUMN age INTEGER");
  EXPECT_EQ(text(own.read(1, "SELECT * FROM users")), "1|after|NULL");
  // The server has no certificate, or one that nobody has signed.
  for (ShardConfig& shard : config.shards) {
    shard.endpoint.tls = Tls::Verify;
    shard.endpoint.tls_ca = "/etc/ssl/certs/ca-certificates.crt";
  }
  EXPECT_EQ(fault_of([&] { router().read(1, "SELECT 1"); }), Fault::Unavailable);
  for (ShardConfig& shard : config.shards) {
    shard.endpoint.tls = Tls::Off;
    shard.endpoint.password = "hunter2";
  }
  std::string message;
  EXPECT_EQ(fault_of([&] { router().read(1, "SELECT 1"); }, &message), Fault::Unavailable);
  EXPECT_EQ(message.find("hunter2"), std::string::npos);
}

TEST_F(Routing, ManyDifferentStatementsShareAConnection) {
  set_up(1);
  Router own = router();
  for (int number = 0; number < 1200; ++number)
    ASSERT_EQ(
        own.read(1, {fmt::format("SELECT id + {} FROM users WHERE id = ?", number % 600), 1}).at(0).integer(),
        number % 600 + 1);
}

TEST_F(Routing, SwappedDatabasesAreNoticed) {
  set_up(5);
  const int key = key_on("a");
  std::swap(config.shards[0].endpoint, config.shards[1].endpoint);
  EXPECT_EQ(fault_of([&] { router().read(key, "SELECT 1"); }), Fault::Config);
  EXPECT_EQ(fault_of([&] { router().write(key, "DELETE FROM orders"); }), Fault::Config);
}

TEST_F(Routing, GeneratedIdsThatCollideAreRefused) {
  config.tables["notes"] = "id";
  config.placement = Placement::RoundRobin;
  admin().init();
  const bool is_mysql = dialect() == Dialect::Mysql;
  admin().execute_all(fmt::format("CREATE TABLE notes(id {} PRIMARY KEY, body TEXT)",
                                  is_mysql                       ? "BIGINT AUTO_INCREMENT"
                                  : dialect() == Dialect::Sqlite ? "INTEGER"
                                                                 : "BIGSERIAL"));
  const Sql insert = std::string("INSERT INTO notes(body) VALUES ('x')") + (is_mysql ? "" : " RETURNING id");
  Router own = router();
  EXPECT_EQ(own.insert_new_key(insert), Key(1));
  EXPECT_EQ(fault_of([&] { own.insert_new_key(insert); }), Fault::Collision);
  EXPECT_EQ(own.insert_with_id(1, "note", insert), 2);
  own.add_alias(50, {"note", 3});
  EXPECT_EQ(fault_of([&] { own.insert_with_id(1, "note", insert); }), Fault::Collision);
  EXPECT_EQ(text(own.query_all("SELECT id FROM notes ORDER BY id")), "1;2");
  EXPECT_EQ(own.next_id("notes"), 3);
}

TEST_F(Routing, ADirectoryThatWasReplacedStopsAtItsCeiling) {
  set_up();
  Router former = router();
  former.next_id("users");
  config.directory.path += ".second";
  config.directory.database += ".second";
  admin().recover();
  const int64_t first = router().next_id("users");
  EXPECT_EQ(fault_of([&] {
              while (former.next_id("users") < first) {
              }
            }),
            Fault::DirectoryLost);
}

TEST_F(Routing, AFailedTransactionLeavesAnothersAlias) {
  set_up(1);
  Router own = router();
  const auto work = [&](KeyTransaction& transaction) {
    transaction.add_alias({"mail", "x"});
    fault_of([&] { transaction.run("INSERT INTO users VALUES (1, 'twin')"); });
    own.add_alias(1, {"mail", "x"});
  };
  EXPECT_EQ(fault_of([&] { own.transact(1, work); }), Fault::Misuse);
  EXPECT_EQ(own.find({"mail", "x"}), Key(1));
}

TEST_F(Routing, ALostDirectoryIsRebuiltAndNoIdComesTwice) {
  set_up(12, Placement::Random);
  Router own = router();
  own.add_alias(3, {"mail", "three@example.org"});
  own.add_alias(4, {"mail", "gone@example.org"});
  own.remove_alias({"mail", "gone@example.org"});
  EXPECT_EQ(fault_of([&] { own.add_alias(4, {"mail", "three@example.org"}); }), Fault::Collision);
  admin().move(3, other_shard(3));
  std::vector<int64_t> ids[2];
  const auto take = [&](size_t taker) {
    Router each = router();
    for (int count = 0; count < 300; ++count) ids[taker].push_back(each.next_id("users"));
  };
  std::thread other(take, 0);
  take(1);
  other.join();

  lose_directory();
  Router later = router();
  EXPECT_EQ(text(later.read(3, "SELECT name FROM users WHERE id = 3")), "user 3");
  EXPECT_EQ(later.find({"mail", "three@example.org"}), Key(3));
  EXPECT_EQ(fault_of([&] { add_user(later, 13); }), Fault::DirectoryLost);
  EXPECT_EQ(fault_of([&] { later.next_id("users"); }), Fault::DirectoryLost);
  admin().rebuild_directory();
  add_user(own, 13);
  take(0);
  std::set<int64_t> distinct(ids[0].begin(), ids[0].end());
  distinct.insert(ids[1].begin(), ids[1].end());
  EXPECT_EQ(distinct.size(), 900U);
  EXPECT_EQ(*distinct.begin(), 13);
  EXPECT_EQ(own.find({"mail", "three@example.org"}), Key(3));
  EXPECT_EQ(own.find({"mail", "gone@example.org"}), std::nullopt);
  expect_whole(13);
}

}  // namespace
}  // namespace skerry::shard
