#include "admin/maintenance.h"

#include <algorithm>

#include "fan_out/snapshot.h"
#include "patience.h"

namespace skerry::shard {
namespace {

constexpr size_t kMostProblemsKept = 100;

}  // namespace

Maintenance::Maintenance(Cluster& of, OnProgress on_progress, Clock::duration patience)
    : cluster(of), lease(of, patience), on_progress_(std::move(on_progress)), view_(of.reload(true)) {
  if (has_topology()) fence();
}

Maintenance::~Maintenance() {
  // Routers may still write in the new generation on a shard whose readers are in the old one.
  if (is_changing_topology_) return;
  try {
    try_in_parallel(size(), [&](size_t place) {
      const Steps steps{
          Sql("UPDATE skerry_state SET is_moving = 0 WHERE lease = ? AND is_moving <> 0", token_)};
      if (can_use(place)) shard(place).borrow(Role::Mover)->run(steps, Begin::Write, End::Commit);
    });
  } catch (const std::exception&) {
    // Reads are only slower until the next holder clears it.
  }
}

size_t Maintenance::place_of(const std::string& shard) const {
  const std::optional<size_t> place = topology().find(shard);
  if (!place) fail(Fault::Misuse, "the cluster has no shard " + shard + ". A new one joins with init");
  return *place;
}

void Maintenance::fence() {
  failures_.resize(size());
  for (Patience patience(cluster.config.timeout); !try_fence();) {
    if (!patience.wait()) fail(Fault::LeaseLost, "another process keeps taking over the shards");
  }
  moves_ = 0;
}

bool Maintenance::try_fence() {
  const auto on_each = [&](const std::function<void(size_t)>& work) {
    failures_ = try_in_parallel(size(), [&](size_t place) {
      shard(place);
      work(place);
    });
  };
  std::vector<int64_t> tokens(size());
  on_each([&](size_t place) {
    const ShardState state = view_->shards[place]->state();
    Cluster::check_identity(*view_, place, state);
    tokens[place] = state.lease;
    if (state.topology != topology()) cluster.align(*view_, place);
  });
  // Only a holder that has read the tokens before it lost the lease could outbid its successor, and only
  // once.
  lease.renew();
  const int64_t token = std::max(token_, std::ranges::max(tokens)) + 1;
  std::atomic<bool> is_outbid = false;
  on_each([&](size_t place) {
    const Steps steps{Sql("UPDATE skerry_state SET lease = ?, is_moving = is_moving | ? WHERE lease < ?",
                          token, announced_.has_value(), token)};
    if (shard(place).borrow(Role::Mover)->run(steps, Begin::Write, End::Commit)[0].changes == 0)
      is_outbid = true;
  });
  token_ = token;
  return !is_outbid;
}

Shard& Maintenance::shard(size_t place) const {
  if (failures_[place]) throw ShardError(*failures_[place]);
  return *view_->shards[place];
}

const Schema& Maintenance::schema(size_t place) {
  const auto found = schemas_.find(name(place));
  return (found != schemas_.end() ? found : schemas_.emplace(name(place), shard(place).schema()).first)
      ->second;
}

void Maintenance::require_same_schema(size_t place, size_t other) {
  const std::string difference = schema(place).difference_from(schema(other));
  if (difference.empty()) return;
  throw ShardError(
      Fault::Inconsistent,
      "the schemas of the shards " + name(place) + " and " + name(other) + " differ: " + difference,
      {name(place), name(other)});
}

void Maintenance::forget_schemas() {
  schemas_.clear();
  tables_.clear();
}

const std::vector<Table>& Maintenance::sharded_tables() {
  for (size_t place = 0; tables_.empty(); ++place) {
    if (can_use(place) || place + 1 == size())
      tables_ = schema(place).sharded_tables(cluster.config, name(place));
  }
  return tables_;
}

std::vector<Result> Maintenance::commit(Connection& connection, Steps steps, int64_t ledger_change) {
  lease.check();
  // With another token, the NOT NULL constraint fails.
  steps.push_back(Step({"UPDATE skerry_state SET lease = CASE WHEN lease = ? OR ? = 0 THEN lease END, "
                        "version = version + 1, "
                        "ledger = (ledger + ?) % ?",
                        token_, cluster.controls.checks_lease,
                        (ledger_change + kLedgerModulus) % kLedgerModulus, kLedgerModulus})
                      .refusing_with(Fault::LeaseLost));
  return connection.run(steps, connection.is_in_transaction() ? Begin::None : Begin::Write, End::Commit);
}

std::vector<Result> Maintenance::commit(size_t place, const Steps& steps) {
  for (Patience patience(cluster.config.timeout);;) {
    try {
      return commit(*shard(place).borrow(Role::Mover), steps);
    } catch (const ShardError& error) {
      if (error.fault() != Fault::Contention || !patience.wait()) throw;
    }
  }
}

void Maintenance::announce_moves() {
  if (announced_ || !has_topology() || topology().read_lease_ms == 0) return;
  in_parallel(size(), [&](size_t place) {
    if (can_use(place)) commit(place, {Sql("UPDATE skerry_state SET is_moving = 1")});
  });
  announced_ = Clock::now();
}

void Maintenance::await_readers() {
  announce_moves();
  // The tenth is for clocks that run at different rates.
  if (announced_)
    std::this_thread::sleep_until(*announced_ + std::chrono::microseconds(topology().read_lease_ms * 1100));
}

void Maintenance::change_topology(Topology next, int64_t generations) {
  require_all();
  await_readers();
  const int64_t old_generation = has_topology() ? topology().generation : 0;
  next.generation = old_generation + generations;
  for (Member& member : next.members) {
    if (member.since == 0) member.since = next.generation;
  }
  if (next.placement != Placement::Hash || old_generation == 0) next.prune();
  Request swap{.writes = {{fields::kTopology, next.to_json()}, {fields::kStamp, next.stamp()}}};
  // A rebuild replaces whatever is there.
  if (generations == 1 && cluster.controls.compares_topology)
    swap.expected = {{fields::kStamp, has_topology() ? topology().stamp() : ""}};
  if (!has_topology()) swap.writes.push_back({fields::kWhole, Store::kIncarnation});
  is_changing_topology_ = true;
  if (!lease.write(std::move(swap)).is_applied)
    fail(Fault::Stale, "another process has changed the topology meanwhile");
  step_done("swap");

  const std::shared_ptr<View> old = std::exchange(view_, cluster.adopt(next));
  failures_.assign(size(), std::nullopt);
  for (size_t place = 0; place < size(); ++place) {
    cluster.align(*view_, place);
    step_done("fence");
  }
  // A shard that has left must turn older routers away too.
  for (size_t place = 0; old != nullptr && place < old->shards.size(); ++place) {
    if (!next.find(old->shards[place]->name())) old->shards[place]->raise_fence(next);
  }
  fence();
  is_changing_topology_ = false;
}

void Maintenance::step_done(std::string_view step) const {
  if (cluster.controls.after_step) cluster.controls.after_step(step);
}

void Maintenance::show(const Progress& progress) const {
  if (on_progress_) on_progress_(progress);
}

void Maintenance::add_problem(const std::string& problem) {
  if (++report.problem_count <= kMostProblemsKept) report.problems.push_back(problem);
}

}  // namespace skerry::shard
