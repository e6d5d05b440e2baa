#include <fmt/format.h>

#include <algorithm>

#include "admin/census.h"
#include "admin/operations.h"
#include "admin/recovery.h"
#include "admin/rows.h"
#include "config_rules.h"
#include "key.h"

namespace skerry::shard {
namespace {

void create_tables(Connection& connection, Dialect dialect) {
  connection.run(create_system_tables(dialect), Begin::Write, End::Commit);
}

/// It is no member yet, so nothing can be fenced there, and nothing that is written there counts.
void prepare_newcomer(Maintenance& maintenance, Shard& shard) {
  maintenance.lease.check();
  const std::unique_ptr<Connection> connection = shard.create();
  create_tables(*connection, shard.dialect());
  connection->run(Steps{Sql("DELETE FROM skerry_state WHERE generation = 0")}, Begin::Write, End::Commit);
  if (connection->run(Sql("SELECT 1 FROM skerry_state")).empty()) {
    connection->run(Steps{Sql("INSERT INTO skerry_state VALUES (1, ?, 0, 0, 0, 0, 0, 0, '')", shard.name())},
                    Begin::Write, End::Commit);
    return;
  }
  const ShardState state = shard.state();
  fail_at(shard.name(), Fault::Config,
          state.name == shard.name() ? "it has been removed from the cluster. Delete it from the "
                                       "configuration, or give it a new database"
                                     : "its database is that of shard " + state.name);
}

/// Refuses before anything has changed if rows could not be adopted, and marks the members that have rows.
void survey_newcomers(Maintenance& maintenance, Topology& next, size_t first_new) {
  Cluster& cluster = maintenance.cluster;
  std::vector<Schema> schemas;
  for (const Member& member : next.members) {
    Shard& shard = cluster.shard(member.name);
    if (const std::string name = shard.state().name; name != member.name)
      fail_at(member.name, Fault::Config, "it has the same database as shard " + name);
    schemas.push_back(shard.schema());
    if (const std::string difference = schemas.back().difference_from(schemas[0]); !difference.empty()) {
      fail_at(member.name, Fault::Inconsistent,
              fmt::format("its schema differs from that of shard {}: {}. Give it the same tables first",
                          next.members[0].name, difference));
    }
  }
  for (const Table& table : schemas[0].tables) {
    if (!is_shared(cluster.config, table.name)) continue;
    const auto digest = [&](const Member& member) {
      return Rows(table, {}, cluster.dialect).digest(*cluster.shard(member.name).borrow(Role::Mover));
    };
    const Digest first = digest(next.members[0]);
    for (const Member& member : next.members) {
      if (digest(member) == first) continue;
      fail_at(member.name, Fault::Inconsistent,
              fmt::format("the shared table {} differs from that of shard {}. A new shard gets a copy if its "
                          "own is empty",
                          table.name, next.members[0].name));
    }
  }
  Census census(maintenance);
  const auto add_rows = [&](size_t first, size_t end) {
    for (size_t place = first; place < end; ++place) {
      const std::string& name = next.members[place].name;
      census.add_rows(place, cluster.shard(name), schemas[place].sharded_tables(cluster.config, name));
    }
  };
  add_rows(first_new, next.members.size());
  if (!census.strange_rows.empty()) fail(Fault::Inconsistent, census.strange_rows[0]);
  census.for_each([&](const KeyFacts& facts) {
    for (const size_t place : facts.shards_with_rows) next.members[place].is_adopting = true;
  });
  if (std::ranges::none_of(next.members, &Member::is_adopting)) return;
  add_rows(0, first_new);
  census.for_each([&](const KeyFacts& facts) {
    const std::vector<size_t>& places = facts.shards_with_rows;
    if (places.size() < 2 || std::ranges::max(places) < first_new) return;
    const std::vector<std::string> names{next.members[places[0]].name, next.members[places[1]].name};
    throw ShardError(Fault::Inconsistent,
                     fmt::format("key {} has rows on both {} and {}, so nothing was adopted",
                                 facts.key.text(), names[0], names[1]),
                     names);
  });
}

/// A member that has lost only its journal gets an empty one. The router's other tables cannot be made up.
void mend_tables(Maintenance& maintenance) {
  for (size_t place = 0; place < maintenance.size(); ++place) {
    if (!maintenance.can_use(place)) continue;
    Shard& shard = maintenance.shard(place);
    shard.read(Sql("SELECT 1 FROM skerry_keys, skerry_aliases, skerry_counters, skerry_schema WHERE 1 = 0"));
    try {
      shard.read(Sql("SELECT 1 FROM skerry_moves WHERE 1 = 0"));
    } catch (const ShardError& error) {
      if (error.fault() != Fault::NotSetUp) throw;
      create_tables(*shard.borrow(Role::Mover), shard.dialect());
      maintenance.report.actions.push_back("Made the journal of shard " + shard.name() + " again");
    }
  }
}

}  // namespace

void apply_configuration(Maintenance& maintenance) {
  Cluster& cluster = maintenance.cluster;
  Topology next{
      .cluster = fmt::format("{:016x}", random_bits()), .placement = cluster.config.placement, .members = {}};
  if (maintenance.has_topology()) {
    try {
      maintenance.require_all();
    } catch (const ShardError& error) {
      if (error.fault() != Fault::NotSetUp) throw;
      throw ShardError(Fault::Inconsistent,
                       "shard " + error.shards().at(0) +
                           " is a member, but its database is blank. Restore it, or, if this is meant "
                           "to be a new cluster, give it a directory of its own",
                       error.shards());
    }
    mend_tables(maintenance);
    recover_cluster(maintenance);
    adopt_rows(maintenance);
    next = maintenance.topology();
  }
  next.read_lease_ms = cluster.config.read_lease.count();
  const size_t first_new = next.members.size();
  for (const ShardConfig& wanted : cluster.config.shards) {
    const std::optional<size_t> place = next.find(wanted.name);
    Member& member = place ? next.members[*place] : next.members.emplace_back(Member{wanted.name});
    member.region = wanted.region;
    member.weight = wanted.weight;
    member.is_draining = wanted.is_draining;
    if (place) continue;
    Shard& shard = cluster.shard(wanted.name);
    prepare_newcomer(maintenance, shard);
    if (next.members.size() > 1) copy_schema(maintenance, cluster.shard(next.members[0].name), shard);
  }
  if (first_new != next.members.size()) survey_newcomers(maintenance, next, first_new);
  if (maintenance.has_topology() && next == maintenance.topology()) return;
  maintenance.step_done("plan");
  maintenance.change_topology(next);
  maintenance.report.actions.push_back(fmt::format("Generation {} has {} shard{}",
                                                   maintenance.topology().generation, next.members.size(),
                                                   next.members.size() == 1 ? "" : "s"));
  adopt_rows(maintenance);
}

void remove_shard(Maintenance& maintenance, const std::string& name) {
  const size_t leaving = maintenance.place_of(name);
  const auto refuse = [&](const std::string& reason) {
    fail_at(name, Fault::Inconsistent, reason + ". Set `draining: true` for it, and run rebalance");
  };
  if (!maintenance.topology().members[leaving].is_draining || maintenance.topology().has_old_generation())
    refuse("it is not drained");
  Census census = Census::of_cluster(maintenance);
  census.for_each([&](const KeyFacts& facts) {
    const std::optional<Route> owner = facts.owner(maintenance.view());
    const bool is_pointed_to = std::ranges::count(facts.records, name, &KeyFacts::Record::moved_to) != 0;
    if ((owner && owner->shard == leaving) || is_pointed_to ||
        std::ranges::count(facts.shards_with_rows, leaving) != 0)
      refuse("it still has key " + facts.key.text());
  });
  Topology next = maintenance.topology();
  next.members.erase(next.members.begin() + static_cast<ptrdiff_t>(leaving));
  const Result counters = maintenance.shard(leaving).read(Sql("SELECT name, ceiling FROM skerry_counters"));
  Steps ceilings;
  for (size_t row = 0; row < counters.size(); ++row)
    ceilings.emplace_back(raise_ceiling(maintenance.cluster.dialect, counters.at(row, 0).to_string(),
                                        counters.at(row, 1).to_integer()));
  for (const Member& member : next.members) maintenance.commit(maintenance.place_of(member.name), ceilings);
  maintenance.change_topology(std::move(next));
  maintenance.report.actions.push_back("Removed shard " + name + ". Delete it from the configuration");
}

}  // namespace skerry::shard
