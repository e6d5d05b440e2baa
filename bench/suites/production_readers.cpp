// The scenarios about readers beside other work: clients and maintenance.

#include "harness/crew.h"
#include "harness/histogram.h"
#include "harness/system.h"
#include "suites/production_checks.h"
#include "suites/production_scenarios.h"

namespace skerry::bench::production {
namespace {

constexpr int kWindows = 10;
constexpr double kMinShareOfPeak = 0.8;
constexpr std::chrono::milliseconds kReadInterval{5};
constexpr int64_t kRangeRows = 1'000;
constexpr double kMaxSlowdown = 3;

struct alignas(128) Tally {
  std::atomic<uint64_t> reads;
  Histogram latencies;
};

Histogram merged(std::span<const Tally> tallies) {
  Histogram all;
  for (const Tally& tally : tallies) all.add(tally.latencies);
  return all;
}

struct Load {
  double mean_per_s = 0;
  double peak_per_s = 0;
  Peaks memory;
  Histogram latencies;
};

/// Runs readers flat out for some windows, each a tenth of the scenario's time, after one to warm up.
Load read_flat_out(Fixture& fixture, size_t readers, int windows) {
  const Shared<Tally> tallies(readers);
  std::atomic<bool> is_warm = false;
  Crew crew(Crew::Kind::Threads, readers, [&](size_t member, Crew& own) {
    const Table table = fixture.table();
    const auto driver = fixture.connect();
    RowReader reader(*driver, table);
    Random random = Random(fixture.options().seed).fork("clients").fork(member);
    own.start();
    for (uint64_t reads = 1; !own.is_stopping(); ++reads) {
      const double time_ns = reader.read(table.random_id(random));
      if (is_warm.load(std::memory_order_relaxed)) tallies[member].latencies.add(time_ns);
      tallies[member].reads.store(reads, std::memory_order_relaxed);
    }
  });
  const auto reads = [&] {
    uint64_t sum = 0;
    for (const Tally& tally : tallies) sum += tally.reads;
    return sum;
  };
  const auto run_window = [&] {
    const Clock::time_point start = Clock::now();
    const uint64_t before = reads();
    crew.wait(fixture.options().clients_time / kWindows);
    crew.wait_until([&] { return reads() > before; });
    const auto done = static_cast<double>(reads() - before);
    return done / elapsed_ns(start) * 1e9;
  };
  run_window();
  is_warm = true;
  Load load;
  for (int window = 0; window < windows; ++window) {
    const double per_s = run_window();
    load.mean_per_s += per_s / windows;
    load.peak_per_s = std::max(load.peak_per_s, per_s);
    load.memory.add(rss_bytes(), window >= windows / 2);
  }
  crew.finish();
  load.latencies = merged(tallies);
  return load;
}

/// Reads ranges of ids on a schedule. `sums[id]` is the checksum of the rows up to `id`.
void read_on_schedule(Fixture& fixture, std::span<const uint64_t> sums, Random random, Tally& tally,
                      Crew& crew) {
  const auto driver = fixture.connect();
  Query range(*driver, "SELECT * FROM items WHERE id BETWEEN ? AND ?");
  const int64_t rows = fixture.table().rows();
  const auto read = [&](int64_t low, int64_t high) {
    range.run({low, high}, {static_cast<uint64_t>(high - low + 1), sums[high] - sums[low - 1]});
  };
  read(1, rows);
  crew.start();
  const int64_t length = std::min(kRangeRows, rows);
  // Reads that were due at the stop still run, or a reader that had fallen behind would hide its worst.
  Clock::time_point end = Clock::time_point::max();
  for (Clock::time_point due = Clock::now(); due < end; due += kReadInterval) {
    std::this_thread::sleep_until(due);
    const int64_t low = 1 + random.below(rows - length + 1);
    read(low, low + length - 1);
    tally.latencies.add(elapsed_ns(due));
    if (crew.is_stopping()) end = std::min(end, Clock::now());
  }
}

/// Deletes 1% of the rows and puts them back, in one transaction, so that readers' answers stay the same.
void rewrite_rows(Program& program, const Table& table, Random& random) {
  Script script;
  script.add(0);
  for (int64_t i = 0; i <= table.rows() / 100; ++i) {
    const int64_t id = table.random_id(random);
    script.add(1, {id});
    script.add(2, table.row(id));
  }
  script.add(3);
  retry_while_busy([&] { program.run(script.operations(), {}); });
}

void maintain(Fixture& fixture, Random random, std::atomic<uint64_t>& rounds, Crew& crew) {
  const Table table = fixture.table();
  const auto driver = fixture.connect();
  const auto rewrite = driver->prepare(std::array<std::string, 4>{
      fixture.engine().begin_write, "DELETE FROM items WHERE id = ?", table.insert_sql(), "COMMIT"});
  crew.start();
  for (; !crew.is_stopping(); ++rounds) {
    rewrite_rows(*rewrite, table, random);
    retry_while_busy([&] { driver->checkpoint(); });
    rewrite_rows(*rewrite, table, random);
    retry_while_busy([&] { driver->execute("VACUUM"); });
  }
}

}  // namespace

Outcome clients(Fixture& fixture) {
  // The peak is the best window with any number of readers, so a collapse under load and one over time both
  // show.
  double peak_per_s = 0;
  for (size_t readers = 1; readers < kClients; readers *= 2) {
    peak_per_s = std::max(peak_per_s, read_flat_out(fixture, readers, 1).peak_per_s);
  }
  const Load load = read_flat_out(fixture, kClients, kWindows);
  peak_per_s = std::max(peak_per_s, load.peak_per_s);

  Outcome outcome{.details = {{"duration_ns", fixture.options().clients_time.count() * 1e9},
                              {"p50_ns", load.latencies.percentile(0.5)},
                              {"p99_ns", load.latencies.percentile(0.99)},
                              {"p999_ns", load.latencies.percentile(0.999)},
                              {"reads_per_s", load.mean_per_s},
                              {"peak_reads_per_s", peak_per_s}}};
  require_at_least(outcome, "throughput_ratio", load.mean_per_s / peak_per_s, kMinShareOfPeak);
  require_flat(outcome, "memory", load.memory);
  return outcome;
}

Outcome maintenance(Fixture& fixture) {
  const Table& table = fixture.table();
  std::vector<uint64_t> sums = {0};
  for (int64_t id = 1; id <= table.rows(); ++id) sums.push_back(sums.back() + hash_of(table.row(id)).value());
  const Random random = Random(fixture.options().seed).fork("maintenance");
  std::atomic<uint64_t> rounds = 0;
  Outcome outcome;

  const auto run_phase = [&](const std::string& name, size_t maintainers) {
    const Shared<Tally> tallies(kPacedReaders);
    Crew crew(Crew::Kind::Threads, kPacedReaders + maintainers, [&](size_t member, Crew& own) {
      if (member == kPacedReaders) return maintain(fixture, random.fork(member), rounds, own);
      read_on_schedule(fixture, sums, random.fork(member), tallies[member], own);
    });
    crew.wait(fixture.options().phase_time);
    crew.wait_until([&] { return rounds >= maintainers; });
    crew.finish();
    const Histogram latencies = merged(tallies);
    outcome.details.push_back({name + "_reads", static_cast<double>(latencies.count())});
    outcome.details.push_back({name + "_p50_ns", latencies.percentile(0.5)});
    outcome.details.push_back({name + "_p99_ns", latencies.percentile(0.99)});
    return latencies.percentile(0.99);
  };
  const double quiet_ns = run_phase("quiet", 0);
  const double busy_ns = run_phase("busy", 1);
  outcome.details.push_back({"vacuums", static_cast<double>(rounds)});
  require_at_most(outcome, "p99_ratio", busy_ns / quiet_ns, kMaxSlowdown);
  fixture.verify();
  check_integrity(fixture.driver());
  return outcome;
}

}  // namespace skerry::bench::production
