#include "shard/races.h"
#include "shard/scenarios.h"

namespace skerry::bench::sharding {
namespace {

constexpr int64_t kEmptyKey = 4'000;
constexpr int64_t kMovedAccount = 4'001;
constexpr int64_t kLeaseAccount = 4'002;
constexpr int64_t kFirstRacer = 5'000;

void run_reassignment(Probe& probe, const Bed& bed, Router& router) {
  probe.scenario("reassignment", [&] {
    const size_t target = router.write(kEmptyKey, {kCredit, kEmptyKey}).shard == bed.name(0) ? 1 : 0;
    probe.measure_admin([&] { Admin(router).move(kEmptyKey, bed.name(target)); });
    router.write(kEmptyKey, new_account(kEmptyKey));
    expect_equal(bed.holder_of(kEmptyKey), target, "the key's shard");
  });
}

void run_stale_routes(Probe& probe, const Bed& bed, Router& router) {
  Router reader = probe.router(bed);
  Router writer = probe.router(bed);
  Router control = bed.router({.checks_reads = false});
  probe.scenario("journaled move", [&] {
    router.write(kMovedAccount, new_account(kMovedAccount));
    for (Router* other : {&reader, &writer, &control}) check_account(*other, kMovedAccount, 0);
    const size_t target = 1 - bed.holder_of(kMovedAccount);
    probe.measure_admin([&] { Admin(router).move(kMovedAccount, bed.name(target)); });
    expect_equal(bed.holder_of(kMovedAccount), target, "the key's shard");
  });
  probe.scenario("stale read", [&] {
    // The tombstone comes with the first answer.
    probe.measure(1, Calls{0, 2}, [&](int) { check_account(reader, kMovedAccount, 0); });
    expect(control.read(kMovedAccount, {kReadAccount, kMovedAccount}).empty(),
           "the control shows no violation");
  });
  probe.scenario("stale write", [&] {
    // The refusal, the key's record, the shard's generation, and the write.
    probe.measure(1, Calls{0, 4}, [&](int) { writer.write(kMovedAccount, {kCredit, kMovedAccount}); });
    check_account(reader, kMovedAccount, 1);
  });
}

void run_races(Probe& probe, const Bed& bed) {
  constexpr int kRaces = 4;
  std::vector<Tally> guarded;
  std::vector<Tally> control;
  for (size_t i = 0; i < std::size(kWriteKinds); ++i) {
    probe.scenario(fmt::format("{} racing a cutover", name_of(kWriteKinds[i])), [&] {
      // All kinds share one move.
      if (i == 0) {
        guarded = race_cutovers(bed, kWriteKinds, kRaces, kFirstRacer, true);
        control = race_cutovers(bed, kWriteKinds, kRaces, 2 * kFirstRacer, false);
      }
      expect(!control.empty(), "the races did not finish");
      guarded[i].expect_no_violations();
      expect(control[i].violations() != 0, "the control shows no violation");
    });
  }
}

/// Every commit of maintenance raises its shard's version.
int64_t sum_of_versions(const Bed& bed) {
  int64_t sum = 0;
  for (size_t place = 0; place < bed.size(); ++place)
    sum += bed.ask(place, "SELECT version FROM skerry_state").at(0).to_integer();
  return sum;
}

/// A mover stalls at `step` until its lease has run out and another has finished the move. Gives the number
/// of its commits after that.
int64_t commits_after_takeover(const Bed& bed, Router& successor, std::string_view step, bool checks_lease) {
  const size_t target = 1 - bed.holder_of(kLeaseAccount);
  shard::Config config = bed.config;
  config.lease = std::chrono::milliseconds(20);
  int64_t taken_over_at = 0;
  const auto stall = [&](std::string_view done) {
    if (done != step) return;
    expect(!Admin(successor).recover().actions.empty(), "the successor found nothing to do");
    taken_over_at = sum_of_versions(bed);
  };
  const shard::Controls controls{.checks_lease = checks_lease, .renews_lease = false, .after_step = stall};
  Admin admin(Router(std::make_shared<shard::Cluster>(config, shard::Observer(), controls)));
  const auto move = [&] { admin.move(kLeaseAccount, bed.name(target)); };
  if (checks_lease)
    expect_fault(shard::Fault::LeaseLost, "a move without the lease", move);
  else
    move();
  expect_equal(bed.holder_of(kLeaseAccount), target, "the key's shard");
  return sum_of_versions(bed) - taken_over_at;
}

void run_takeover(Probe& probe, const Bed& bed, Router& router) {
  probe.scenario("lease taken over", [&] {
    router.write(kLeaseAccount, new_account(kLeaseAccount));
    // After these steps the mover holds no lock that would keep a successor waiting.
    for (const std::string_view step : {"claim", "cut over"})
      expect_equal(commits_after_takeover(bed, router, step, true), 0,
                   "the number of commits without the lease");
    expect(commits_after_takeover(bed, router, "cut over", false) != 0, "the control shows no violation");
  });
}

}  // namespace

void run_moves(Probe& probe, const Bed& bed) {
  Router router = bed.router();
  run_reassignment(probe, bed, router);
  run_stale_routes(probe, bed, router);
  run_races(probe, bed);
  run_takeover(probe, bed, router);
}

}  // namespace skerry::bench::sharding
