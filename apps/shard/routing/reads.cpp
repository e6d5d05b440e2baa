#include "parallel.h"
#include "routing/keyed.h"
#include "routing/routes.h"

namespace skerry::shard {
namespace {

/// It runs after the read. Epochs only rise, so a route that is right then was right during the read.
Step check_of(const Key& key) {
  return Sql(
      "SELECT s.fence, s.is_moving, s.version, k.epoch, k.moved_to FROM skerry_state AS s "
      "LEFT JOIN skerry_keys AS k ON k.shard_key = ?",
      key.text());
}

/// Nothing if the route turns out to be stale.
std::optional<Result> read_at(Cluster& cluster, Routes& routes, const Key& key, const Sql& sql,
                              size_t shards_down) {
  View& view = routes.view();
  // A key without a place has no rows anywhere, but a query still has columns, and a count its zero.
  const Route route =
      routes[0].value_or(Route{(view.topology.home(key) + shards_down) % view.shards.size(), INT64_MAX});
  Shard& shard = *view.shards[route.shard];
  ReadLease& lease = view.read_leases[route.shard];
  Session session = shard.borrow(Role::Reader);
  const Clock::time_point start = Clock::now();
  // Routers leave tombstones for displaced keys without waiting for anyone.
  const Clock::time_point end = view.is_displaced(key, route) ? Clock::time_point() : lease.end_for(key);
  Result result;
  Result check;
  if (start < end || !cluster.controls.checks_reads) {
    result = session->run(Step(&sql));
    result.shard = shard.name();
    if (Clock::now() < end || !cluster.controls.checks_reads) return result;
    check = session->run(check_of(key));
  } else {
    const Step steps[] = {Step(&sql), check_of(key)};
    std::vector<Result> results = session->run(steps);
    result = std::move(results[0]);
    result.shard = shard.name();
    check = std::move(results[1]);
  }
  session.reset();
  if (check.empty() || check.at(0, 0).to_integer() != view.fences[route.shard]) {
    cluster.align(view, route.shard);
    return std::nullopt;
  }
  if (check.at(0, 1).to_integer() == 0 && view.topology.read_lease_ms != 0)
    lease.renew(shard, check.at(0, 2).to_integer(),
                start + std::chrono::milliseconds(view.topology.read_lease_ms));
  if (routes[0] && routes.follow(0, {key, check.at(0, 3).to_integer(), check.at(0, 4).to_string()}))
    return std::nullopt;
  return result;
}

/// The shard that has rows of the key, if that is not its owner.
Shard* find_strays(Cluster& cluster, Routes& routes, const Key& key) {
  routes.confirm();
  const std::shared_ptr<View> held = routes.shared_view();
  View& view = *held;
  std::vector<char> has_rows(view.shards.size());
  const auto probe = [&](size_t place) {
    Shard& shard = *view.shards[place];
    const Steps steps =
        probe_rows(view.schema()->sharded_tables(cluster.config, shard.name()), {&key, 1}, cluster.dialect);
    has_rows[place] = static_cast<char>(has_any_row(shard.borrow(Role::Reader)->run(steps)));
  };
  if (routes[0]) probe(routes[0]->shard);
  if (routes[0] && has_rows[routes[0]->shard] != 0) return nullptr;
  in_parallel(has_rows.size(), probe);
  routes.confirm();
  Shard* found = nullptr;
  for (size_t place = 0; place < has_rows.size(); ++place) {
    if (has_rows[place] == 0) continue;
    if (&routes.view() != &view || (routes[0] && routes[0]->shard == place)) return nullptr;
    if (found != nullptr)
      fail(Fault::Inconsistent,
           "the key has rows on the shards " + found->name() + " and " + view.shards[place]->name());
    found = view.shards[place];
  }
  return found;
}

}  // namespace

void check_routable(const Cluster& cluster, const Sql& sql) {
  const InPhase phase(&Timing::prepare);
  if (!is_routable(sql.text, cluster.dialect))
    fail(Fault::Misuse,
         "only a query, INSERT, UPDATE or DELETE can be routed; a schema change goes to all shards");
}

Result read_key(Cluster& cluster, const Key& key, const Sql& sql, const ReadOptions& options) {
  check_routable(cluster, sql);
  Routes routes(cluster, {&key, 1});
  if (options.asks_every_shard) {
    if (Shard* shard = find_strays(cluster, routes, key)) {
      Result result = shard->read(Step(&sql));
      result.shard = shard->name();
      return result;
    }
  }
  size_t shards_down = 0;
  for (Patience patience(cluster.config.timeout); patience.wait();) {
    routes.look_up();
    try {
      if (std::optional<Result> result = read_at(cluster, routes, key, sql, shards_down))
        return std::move(*result);
    } catch (const ShardError& error) {
      if (routes[0]) {
        routes.recover_from(error, kOnlyKey);
        continue;
      }
      const bool has_other_shard =
          error.fault() == Fault::Unavailable && ++shards_down < routes.view().shards.size();
      if (!has_other_shard && error.fault() != Fault::Contention) throw;
    }
  }
  fail(Fault::Stale, "the key kept moving");
}

}  // namespace skerry::shard
