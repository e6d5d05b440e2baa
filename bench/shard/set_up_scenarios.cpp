#include <future>
#include <latch>

#include "key.h"
#include "shard/scenarios.h"

namespace skerry::bench::sharding {
namespace {

constexpr int64_t kJournalAccount = 20'000;
constexpr int64_t kTwinAccount = 20'001;
constexpr int64_t kAliasedAccount = 20'002;
constexpr int64_t kFirstAdopted = 21'000;
constexpr int64_t kAdopted = 20;

/// Calls work(0) and work(1) at the same moment.
void race_two(const std::function<void(int)>& work) {
  std::latch start(2);
  const auto run = [&](int side) {
    start.arrive_and_wait();
    work(side);
  };
  std::future<void> other = std::async(std::launch::async, run, 1);
  run(0);
  other.get();
}

void check_missing_journal(const Bed& bed) {
  Router router = bed.router();
  router.write(kJournalAccount, new_account(kJournalAccount));
  const size_t source = bed.holder_of(kJournalAccount);
  bed.change(1 - source, "DROP TABLE skerry_moves");
  Admin admin(router);
  const auto move = [&] { admin.move(kJournalAccount, bed.name(1 - source)); };
  expect_fault(shard::Fault::NotSetUp, "a move to a shard without a journal", move);
  expect_equal(bed.holder_of(kJournalAccount), source, "the key's shard");
  admin.init();
  move();
  expect_equal(bed.holder_of(kJournalAccount), 1 - source, "the key's shard after init");
}

void check_two_routers(const Bed& bed) {
  Bed other(bed.servers, {bed.layout.backend, bed.layout.directory, shard::Placement::Hash, 1});
  other.config.pool_size = bed.config.pool_size == 0 ? 1 : 0;
  other.config.read_lease = {};
  other.set_up();
  Router routers[] = {bed.router(), other.router()};
  // The same key and shard name mean something else in each.
  race_two([&](int side) {
    routers[side].write(kTwinAccount, new_account(kTwinAccount));
    for (int i = 0; i <= side; ++i) routers[side].write(kTwinAccount, {kCredit, kTwinAccount});
  });
  check_account(routers[0], kTwinAccount, 1);
  check_account(routers[1], kTwinAccount, 2);
  expect_equal(other.ask(0, "SELECT id FROM accounts").size(), 1, "the number of the other's accounts");
}

void check_adoption(Probe& probe, Bed& bed) {
  bed.add_shard();
  const size_t place = bed.size() - 1;
  shard::Steps steps;
  for (const std::string& statement : bed.schema()) steps.emplace_back(Sql(statement));
  for (int64_t i = 0; i < kAdopted; ++i) steps.emplace_back(new_account(kFirstAdopted + i));
  {
    const auto connection = connect(bed.config.shards[place].endpoint);
    for (const shard::Step& step : steps)
      connection->run({&step, 1}, shard::Begin::Write, shard::End::Commit);
  }
  Router router = bed.router();
  probe.measure_admin(
      [&] { expect_equal(Admin(router).init().keys_adopted, kAdopted, "the number adopted"); });
  for (int64_t i = 0; i < kAdopted; ++i) check_account(router, kFirstAdopted + i, 0);
  expect_equal(bed.holder_of(kFirstAdopted), place, "an adopted key's shard");
}

/// One process plans a topology and stalls, another takes the lease and makes a different one, and the first
/// goes on as if it still held the lease. True if the directory and the shard then disagree.
bool splits_topology(const Bed& like, bool is_first_set_up, bool compares) {
  Bed bed(like.servers, {like.layout.backend, like.layout.directory, shard::Placement::Hash, 1});
  bed.config.read_lease = {};
  if (!is_first_set_up) Admin(bed.router()).init();
  shard::Config stalled = bed.config;
  stalled.shards[0].weight = 2;
  stalled.lease = std::chrono::milliseconds(10);
  bed.config.shards[0].weight = 3;
  const shard::Controls controls{.checks_lease = false,
                                 .renews_lease = false,
                                 .compares_topology = compares,
                                 .after_step = [&](std::string_view step) {
                                   if (step == "plan") Admin(bed.router()).init();
                                 }};
  try {
    Admin(Router(std::make_shared<shard::Cluster>(stalled, shard::Observer(), controls))).init();
  } catch (const shard::ShardError& error) {
    expect(!compares || error.fault() == shard::Fault::Stale, error.what());
  }
  const std::string stored = bed.ask(0, "SELECT topology FROM skerry_state").at(0).to_string();
  return bed.cluster()->directory.state().topology != shard::Topology::parse(stored);
}

void check_swap(const Bed& bed, bool is_first_set_up) {
  expect(!splits_topology(bed, is_first_set_up, true), "a stalled process replaced the topology");
  expect(splits_topology(bed, is_first_set_up, false), "the control shows no violation");
}

void check_racing_topologies(const Bed& bed) {
  Admin admin(bed.router());
  const int64_t before = admin.status().generation;
  race_two([&](int side) {
    shard::Config config = bed.config;
    config.shards[side].weight = 2;
    Admin(Router(config)).init();
  });
  const shard::Status after = admin.status();
  expect_equal(after.generation, before + 2, "the generation");
  expect_equal(after.shards.at(0).weight + after.shards.at(1).weight, 3.0, "the sum of the two weights");
  for (size_t place = 0; place < bed.size(); ++place) {
    expect_equal(bed.ask(place, "SELECT generation FROM skerry_state").at(0).to_integer(), after.generation,
                 "a shard's generation");
  }
  check_swap(bed, false);
}

/// The writers learn their route, and sleep while its shard is drained and leaves the cluster.
void check_fence(Bed& bed) {
  const size_t leaving = bed.size() - 1;
  Router writer = bed.router();
  Router control = bed.router({.guards_writes = false});
  for (Router* router : {&writer, &control}) check_account(*router, kFirstAdopted, 0);
  bed.config.shards[leaving].is_draining = true;
  Admin admin(bed.router());
  admin.rebalance();
  admin.remove(bed.name(leaving));
  // With no tombstone left, only the fence can turn the writer away.
  bed.change(leaving, "DELETE FROM skerry_keys");
  const Sql stray("SELECT id FROM orders WHERE account = ?", kFirstAdopted);
  writer.write(kFirstAdopted, new_order(1, kFirstAdopted, 0));
  expect(bed.ask(leaving, stray).empty(), "the write landed behind the fence");
  expect_equal(bed.ask(bed.holder_of(kFirstAdopted), stray).size(), 1, "the number of orders at the owner");
  control.write(kFirstAdopted, new_order(2, kFirstAdopted, 0));
  expect(!bed.ask(leaving, stray).empty(), "the control shows no violation");
  bed.servers.give_back(bed.config.shards.back().endpoint);
  bed.config.shards.pop_back();
}

void check_rebuild(Probe& probe, Bed& bed) {
  const shard::Alias alias{"email", "kept@example.org"};
  Router before = bed.router();
  before.write(kAliasedAccount, new_account(kAliasedAccount));
  before.add_alias(kAliasedAccount, alias);
  const int64_t issued = before.next_id("orders");
  bed.config.directory = bed.servers.new_directory(bed.layout.directory);
  probe.measure_admin([&] { Admin(bed.router()).rebuild_directory(); });
  const auto cluster = bed.cluster();
  // Routers would fall back on the shards, so the directory itself is asked.
  const std::string key = std::to_string(kAliasedAccount);
  const std::vector<std::string> entries =
      cluster->directory
          .apply({.reads = {shard::fields::kKey + key, shard::fields::kAlias + shard::text_of(alias)}})
          .values;
  expect(entries.at(0).ends_with(' ' + bed.name(bed.holder_of(kAliasedAccount))), "a key's place was lost");
  expect_equal(entries.at(1), key, "the key of an alias");
  expect(Router(cluster).next_id("orders") > issued, "an id may be issued twice");
  bed.verify();
}

}  // namespace

void run_first_set_up(Probe& probe, const Bed& bed) {
  probe.scenario("set-up racing itself", [&] {
    race_two([&](int) { bed.set_up(); });
    expect_equal(Admin(bed.router()).status().generation, 1, "the generation");
    for (size_t place = 0; place < bed.size(); ++place) {
      expect_equal(bed.ask(place, "SELECT name FROM skerry_state").size(), 1,
                   "the number of a shard's states");
      expect(bed.ask(place, "SELECT 1 FROM accounts, orders, tickets").empty(), "new tables have rows");
    }
    check_swap(bed, true);
  });
}

void run_changes(Probe& probe, Bed& bed) {
  probe.scenario("missing journal", [&] { check_missing_journal(bed); });
  probe.scenario("two routers", [&] { check_two_routers(bed); });
  probe.scenario("adoption", [&] { check_adoption(probe, bed); });
  probe.scenario("racing topologies", [&] { check_racing_topologies(bed); });
  probe.scenario("writer behind the fence", [&] { check_fence(bed); });
  probe.scenario("directory rebuilt", [&] { check_rebuild(probe, bed); });
}

}  // namespace skerry::bench::sharding
