#include "shard/suite.h"

#include "shard/kills.h"
#include "shard/overhead.h"
#include "shard/races.h"
#include "shard/scenarios.h"
#include "shard/spread.h"

namespace skerry::bench::sharding {
namespace {

using shard::Placement;
using Jobs = std::vector<Job>;
using Check = std::function<Outcome(Servers&, const RunOptions&)>;

constexpr const char* kBackends[] = {"skerry", "sqlite", "postgresql", "mysql", "mariadb"};
constexpr const char* kDirectories[] = {"embedded", "valkey", "redis"};
/// The servers run with their makers' defaults, and are not what is measured.
constexpr uint64_t kServerBytes = 4096 * kMebibyte;

Outcome run_check(Fixture& fixture, const std::string& name, const Check& check) {
  auto& servers = fixture.shared<Servers>(fixture.folder());
  Outcome outcome;
  try {
    outcome = check(servers, fixture.options());
  } catch (const Unavailable& reason) {
    outcome = {Status::Unavailable, reason.what()};
  } catch (const WrongAnswer& wrong) {
    outcome = {Status::Wrong, wrong.what()};
  } catch (const shard::ShardError& refusal) {
    outcome = {Status::Wrong, refusal.what()};
  }
  if (name == fixture.job().cases.back().variant.name) servers.stop();
  return outcome;
}

Job new_job(const RunOptions& options) {
  return {.memory_bytes = options.memory_bytes, .tables = {}, .cases = {}, .harness_bytes = kServerBytes};
}

void add(Job& job, const std::string& name, const Check& check, bool only_measures = false) {
  job.cases.push_back({{.name = name,
                        .state = State::Loaded,
                        .metric = Variant::Metric::Scenario,
                        .only_measures = only_measures},
                       [=](Fixture& fixture) { return run_check(fixture, name, check); }});
}

Jobs plan_overhead(const RunOptions& options) {
  struct Form {
    const char* name;
    Access access;
    std::optional<double> most_ratio;
  };
  Job job = new_job(options);
  for (const Placement placement : {Placement::Hash, Placement::RoundRobin}) {
    for (const Form& form : {Form{"read", Access::Read, 1.05}, Form{"write", Access::Write, 1.25},
                             Form{"read/one-core", Access::ReadOnOneCore, {}},
                             Form{"write/unsynced", Access::UnsyncedWrite, {}}}) {
      if (options.is_quick && !form.most_ratio) continue;
      const auto check = [=](Servers& servers, const RunOptions& own) {
        return measure_overhead(servers, own, placement, form.access, form.most_ratio);
      };
      add(job, fmt::format("{}/{}", shard::name_of(placement), form.name), check, !form.most_ratio);
    }
  }
  return {job};
}

Jobs plan_balance(const RunOptions& options) {
  Job job = new_job(options);
  for (const Placement placement :
       {Placement::Hash, Placement::RoundRobin, Placement::Random, Placement::Region}) {
    add(job, std::string(shard::name_of(placement)),
        [=](Servers& servers, const RunOptions&) { return check_balance(servers, placement); });
  }
  return {job};
}

Jobs plan_growth(const RunOptions& options) {
  Job job = new_job(options);
  for (const Placement placement : {Placement::Hash, Placement::RoundRobin}) {
    add(job, std::string(shard::name_of(placement)),
        [=](Servers& servers, const RunOptions& own) { return check_growth(servers, own, placement); });
  }
  return {job};
}

Jobs plan_races(const RunOptions& options) {
  Jobs jobs;
  for (const std::string backend : kBackends) {
    Job& job = jobs.emplace_back(new_job(options));
    for (const WriteKind kind : kWriteKinds) {
      add(job, fmt::format("{}/{}", backend, name_of(kind)), [=](Servers& servers, const RunOptions& own) {
        return check_write_races(servers, own, backend, kind);
      });
    }
    add(job, backend + "/read",
        [=](Servers& servers, const RunOptions& own) { return check_read_races(servers, own, backend); });
    add(job, backend + "/kills",
        [=](Servers& servers, const RunOptions&) { return check_kills(servers, backend); });
  }
  return jobs;
}

Outcome run_cell(Servers& servers, const RunOptions& options, const Layout& layout, bool is_pooled) {
  Bed bed(servers, layout);
  if (!is_pooled) bed.config.pool_size = 0;
  // Every read is then checked, so its round trips do not depend on the clock.
  bed.config.read_lease = {};
  // Connecting takes a hundred times as long as a statement.
  Probe probe(is_pooled ? 3 * options.repetitions : (options.repetitions + 1) / 2);
  run_first_set_up(probe, bed);
  run_paths(probe, bed);
  run_moves(probe, bed);
  run_changes(probe, bed);
  return probe.finish();
}

Jobs plan_matrix(const RunOptions& options) {
  Jobs jobs;
  for (size_t row = 0; row < std::size(kBackends); ++row) {
    Job& job = jobs.emplace_back(new_job(options));
    for (size_t column = 0; column < std::size(kDirectories); ++column) {
      for (const bool is_pooled : {true, false}) {
        // A quick run has each backend, each directory and both ways to connect at least once.
        const bool is_sampled = column == row % std::size(kDirectories) && (is_pooled || row < 2);
        if (options.is_quick && options.variants.empty() && !is_sampled) continue;
        const Layout layout{kBackends[row], kDirectories[column]};
        add(job,
            fmt::format("{}/{}/{}", layout.backend, layout.directory, is_pooled ? "pooled" : "per-statement"),
            [=](Servers& servers, const RunOptions& own) {
              return run_cell(servers, own, layout, is_pooled);
            });
      }
    }
  }
  return jobs;
}

}  // namespace

Suite shard_suite() {
  constexpr auto kNeeds = Workload::Needs::Router;
  return {"shard",
          {{"overhead", 1, "the router against libpq alone, on PostgreSQL", kNeeds, plan_overhead},
           {"balance", 1, "how evenly each placement spreads 1M keys over 8 shards", kNeeds, plan_balance},
           {"growth", 1, "the keys that move when a fifth shard is added", kNeeds, plan_growth},
           {"races", 1, "writes, reads and kills during moves", kNeeds, plan_races},
           {"matrix", 1, "every scenario on each backend and directory", kNeeds, plan_matrix}}};
}

}  // namespace skerry::bench::sharding
