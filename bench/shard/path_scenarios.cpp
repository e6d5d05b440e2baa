#include <algorithm>
#include <future>
#include <set>

#include "shard/scenarios.h"

namespace skerry::bench::sharding {
namespace {

using shard::Fault;
using shard::Result;

/// Above the ids that the databases generate, which are keys too.
constexpr int64_t kFirstSingle = 1'000;
constexpr int64_t kFirstOfMany = 2'000;
constexpr int64_t kMany = 160;
constexpr int64_t kFirstMissing = 3'000;
constexpr int64_t kOrders = 5;

void expect_integers(const Result& result, const std::vector<int64_t>& expected) {
  expect_equal(result.size(), expected.size(), "the number of rows");
  for (size_t row = 0; row < expected.size(); ++row)
    expect_equal(result.at(row).to_integer(), expected[row], "a value");
}

void run_one_key(Probe& probe, Router& router) {
  const int times = probe.repeats();
  const auto write = [&](int i, const Sql& sql) {
    expect_equal(router.write(kFirstSingle + i, sql).changes, 1, "the number of rows changed");
  };
  const auto alias = [](int i) { return shard::Alias{"email", fmt::format("user{}@example.org", i)}; };
  // One call finds that the key has no place, and one claims it.
  probe.path("create", times, {2, 1}, [&](int i) { write(i, new_account(kFirstSingle + i)); });
  probe.path("read", times, {0, 1}, [&](int i) { check_account(router, kFirstSingle + i, 0); });
  probe.path("update", times, {0, 1}, [&](int i) { write(i, {kCredit, kFirstSingle + i}); });
  probe.scenario("missing key", [&] {
    probe.measure(times, Calls{1, 1}, [&](int i) {
      expect(router.read(kFirstMissing + i, {kReadAccount, kFirstMissing + i}).empty(), "it has a row");
    });
    expect(router.locate(kFirstMissing).empty(), "reading gave the key a place");
  });
  probe.scenario("indexed query", [&] {
    std::vector<shard::Write> orders;
    for (int64_t key = kFirstSingle; key < kFirstSingle + times; ++key) {
      for (int64_t n = 0; n < kOrders; ++n) orders.push_back({key, new_order(key * kOrders + n, key, n)});
    }
    router.batch(orders);
    probe.measure(times, Calls{0, 1}, [&](int i) {
      const int64_t key = kFirstSingle + i;
      expect_integers(
          router.read(key, {"SELECT id FROM orders WHERE account = ? AND amount > 2 ORDER BY amount", key}),
          {key * kOrders + 3, key * kOrders + 4});
    });
  });
  probe.scenario("join through an alias", [&] {
    for (int i = 0; i < times; ++i) router.add_alias(kFirstSingle + i, alias(i));
    probe.measure(times, Calls{1, 1}, [&](int i) {
      const shard::Key key = router.find(alias(i)).value();
      expect_integers(router.read(key, {"SELECT o.id + a.balance FROM accounts AS a JOIN orders AS o "
                                        "ON o.account = a.id WHERE a.id = ? AND o.amount = 0",
                                        std::stoll(key.text())}),
                      {(kFirstSingle + i) * kOrders + 1});
    });
  });
  probe.path("empty cache", times, {1, 1}, [&](int i) {
    router.forget_routes();
    check_account(router, kFirstSingle + i, 1);
  });
  probe.scenario("16 reads at once", [&] {
    constexpr int kReaders = 16;
    for (int i = 0; i < times; ++i) router.locate(kFirstSingle + i);
    probe.measure(std::max(1, times / 3), Calls{0, kReaders}, [&](int) {
      std::vector<std::future<void>> readers;
      readers.reserve(kReaders);
      for (int i = 0; i < kReaders; ++i)
        readers.push_back(
            std::async(std::launch::async, [&, i] { check_account(router, kFirstSingle + i % times, 1); }));
      for (std::future<void>& reader : readers) reader.get();
    });
  });
  probe.scenario("delete", [&] {
    probe.measure(times, Calls{0, 1},
                  [&](int i) { write(i, {"DELETE FROM accounts WHERE id = ?", kFirstSingle + i}); });
    expect(router.read(kFirstSingle, {kReadAccount, kFirstSingle}).empty(), "the row is still there");
  });
}

/// Leaves each of its accounts with a balance of 2.
void run_many_keys(Probe& probe, const Bed& bed, Router& router) {
  const auto shards = static_cast<int>(bed.size());
  std::vector<shard::Write> credits;
  std::vector<shard::Key> keys;
  for (int64_t id = kFirstOfMany; id < kFirstOfMany + kMany; ++id) {
    credits.push_back({id, {kCredit, id}});
    keys.emplace_back(id);
  }
  const auto expect_balances = [&](int64_t balance) {
    int64_t count = 0;
    for (size_t place = 0; place < bed.size(); ++place)
      count +=
          bed.ask(place, {"SELECT count(*) FROM accounts WHERE balance = ?", balance}).at(0).to_integer();
    expect_equal(count, kMany, "the number of right balances");
  };
  probe.scenario("160 writes", [&] {
    add_accounts(router, kFirstOfMany, kMany);
    probe.measure(1, Calls{0, kMany}, [&](int) {
      for (const shard::Write& credit : credits) router.write(credit.key, credit.sql);
    });
    expect_balances(1);
  });
  probe.scenario("batch of 160", [&] {
    probe.measure(1, Calls{0, shards}, [&](int) { router.batch(credits); });
    expect_balances(2);
  });
  const Result on_first = bed.ask(0, "SELECT id FROM accounts");
  probe.scenario("failing batch", [&] {
    // A batch is atomic within a shard.
    std::vector<shard::Write> writes;
    for (size_t row = 0; row < on_first.size(); ++row) {
      const int64_t id = on_first.at(row).to_integer();
      writes.push_back({id, row == on_first.size() / 2 ? new_account(id) : Sql(kCredit, id)});
    }
    probe.measure(1, Calls{0, 1}, [&](int) {
      expect_fault(Fault::Constraint, "a repeated id", [&] { router.batch(writes); });
    });
    expect_balances(2);
  });
  probe.scenario("100 directory entries", [&] {
    constexpr size_t kEntries = 100;
    std::set<std::string> first_keys;
    for (size_t row = 0; row < on_first.size(); ++row) first_keys.insert(on_first.at(row).to_string());
    // Each shard confirms its keys, and then its generation.
    probe.measure(std::max(1, probe.repeats() / 3), Calls{1, 2 * shards}, [&](int) {
      router.forget_routes();
      const std::vector<std::string> names = router.locate(std::span(keys).first(kEntries));
      for (size_t i = 0; i < kEntries; ++i)
        expect_equal(names.at(i), bed.name(first_keys.contains(keys[i].text()) ? 0 : 1), "a key's shard");
    });
  });
}

Sql columns_query(shard::Engine engine) {
  if (engine == shard::Engine::Skerry || engine == shard::Engine::Sqlite)
    return "SELECT name FROM pragma_table_info('accounts') ORDER BY cid";
  return fmt::format(
      "SELECT column_name FROM information_schema.columns WHERE table_name = 'accounts' AND table_schema = "
      "{} "
      "ORDER BY ordinal_position",
      engine == shard::Engine::Mysql ? "DATABASE()" : "current_schema()");
}

void run_all_shards(Probe& probe, const Bed& bed, Router& router) {
  const auto shards = static_cast<int>(bed.size());
  const auto fan_out = [&](const char* name, const Sql& sql, const std::vector<int64_t>& expected) {
    probe.scenario(name, [&] {
      // The first loads the schema.
      router.query_all(sql);
      probe.measure(probe.repeats(), Calls{0, shards},
                    [&](int) { expect_integers(router.query_all(sql), expected); });
    });
  };
  const int64_t last = kFirstOfMany + kMany - 1;
  fan_out("count", "SELECT count(*) FROM accounts", {kMany});
  fan_out("query", {"SELECT id FROM accounts WHERE name = ?", account_name(last)}, {last});
  std::vector<int64_t> page;
  for (int64_t row = 20; row < 30; ++row) page.push_back(last - row);
  fan_out("sorted page", "SELECT id FROM accounts ORDER BY id DESC LIMIT 10 OFFSET 20", page);
  probe.path("table metadata", probe.repeats(), {0, shards}, [&](int) {
    const std::vector<Result> answers = router.query_each(columns_query(bed.engine()));
    expect_equal(answers.size(), shards, "the number of answers");
    for (const Result& answer : answers) {
      std::string names;
      for (size_t row = 0; row < answer.size(); ++row) names += answer.at(row).to_string() + ' ';
      expect_equal(names, "id name balance ", "the list of columns");
    }
  });
  probe.scenario("server information", [&] {
    shard::Status status;
    probe.measure_admin([&] { status = Admin(router).status(); });
    expect_equal(status.shards.size(), shards, "the number of shards");
    for (shard::ShardStatus& one : status.shards) {
      expect(one.problem.empty(), one.problem);
      for (char& letter : one.server) letter = static_cast<char>(std::tolower(letter));
      expect(one.server.find(bed.layout.backend) != std::string::npos, "a server calls itself " + one.server);
    }
  });
}

void run_ids(Probe& probe, const Bed& bed, Router& router) {
  constexpr int64_t kLiveId = 5'000'000;
  int64_t last = 0;
  probe.scenario("id above live rows", [&] {
    router.write(kFirstOfMany + 1, new_order(kLiveId, kFirstOfMany + 1, 0));
    probe.measure(1, {}, [&](int) { last = router.next_id("orders"); });
    expect(last > kLiveId, "an id is not above those of the rows");
  });
  probe.scenario("1022 next ids", [&] {
    // They come in blocks of 2 to 512, and each block reads the counter and swaps it.
    constexpr int kBlocks = 9;
    std::set<int64_t> ids{last};
    probe.measure(1, Calls{2 * kBlocks, 0}, [&](int) {
      for (int i = 2; i < 2 << kBlocks; ++i)
        expect(ids.insert(router.next_id("orders")).second, "an id came twice");
    });
    expect(!ids.contains(bed.router().next_id("orders")), "another router gave the same id");
  });
  const Sql insert(fmt::format("INSERT INTO tickets(note) VALUES ('new'){}",
                               bed.engine() == shard::Engine::Mysql ? "" : " RETURNING id"));
  // The key is claimed between the INSERT and the commit.
  probe.path("generated id", 1, {1, 2},
             [&](int) { expect_equal(router.insert_new_key(insert).text(), "1", "the first id"); });
  probe.scenario("colliding id", [&] {
    // It is the next shard's turn, which counts from 1 too. A second call rules out a new topology.
    probe.measure(1, Calls{2, 1}, [&](int) {
      expect_fault(Fault::Collision, "a second 1", [&] { router.insert_new_key(insert); });
    });
    const Sql tickets = "SELECT id FROM tickets";
    expect_equal(bed.ask(0, tickets).size() + bed.ask(1, tickets).size(), 1, "the number of tickets");
  });
}

}  // namespace

void run_paths(Probe& probe, const Bed& bed) {
  Router router = probe.router(bed);
  // This loads the topology.
  router.forget_routes();
  run_one_key(probe, router);
  run_many_keys(probe, bed, router);
  run_all_shards(probe, bed, router);
  run_ids(probe, bed, router);
}

}  // namespace skerry::bench::sharding
