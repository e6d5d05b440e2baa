// The scenarios in which several writers delete old rows and insert new ones: crash, writers and soak.

#include <fmt/format.h>

#include <mutex>
#include <shared_mutex>

#include "harness/crew.h"
#include "harness/system.h"
#include "suites/production_checks.h"
#include "suites/production_scenarios.h"

namespace skerry::bench::production {
namespace {

constexpr std::chrono::duration<double> kLongestLife{0.4};
constexpr double kFirstReadTargetNs = 250e6;
constexpr int64_t kTransactionsPerWriter = 2'000;
constexpr int64_t kVacuumsPerWriter = 4;
constexpr int kReadsPerCommit = 10;
constexpr uint64_t kCommitsPerCount = 1'000;
constexpr uint64_t kCommitsPerUpkeep = 250;
constexpr int kSoakSamples = 400;
/// An engine whose files grow by this much is stopped before it fills the disk.
constexpr uint64_t kMaxGrowthBytes = 2048 * kMebibyte;
/// For the program, its threads and the harness, beyond the engine's allowance.
constexpr uint64_t kCeilingMarginBytes = 64 * kMebibyte;

/// Each writer owns every fourth id. A step deletes its oldest row and inserts a new one, so the count of its
/// steps says exactly which rows it has, and a lost commit leaves an old row behind for good.
struct alignas(128) Progress {
  /// In steps. They differ while a transaction is under way.
  std::atomic<int64_t> acknowledged, attempted;
  std::atomic<uint64_t> commits, retries, vacuums, reads;
};

int64_t share_of(const Table& table) { return table.rows() / static_cast<int64_t>(kWriters); }

/// The id of the writer's row with this serial number, which counts from 0.
int64_t id_of(size_t writer, int64_t serial) {
  return 1 + static_cast<int64_t>(writer) + serial * static_cast<int64_t>(kWriters);
}

template <typename Field>
double total(std::span<const Progress> progress, Field field) {
  double sum = 0;
  for (const Progress& each : progress) sum += static_cast<double>(each.*field);
  return sum;
}

class Churner {
 public:
  Churner(Fixture& fixture, size_t writer, Progress& progress)
      : table_(fixture.table()), writer_(writer), progress_(progress) {
    progress_.retries += retry_while_busy([&] {
      program_.reset();
      driver_ = fixture.connect();
      program_ = driver_->prepare(std::array<std::string, 4>{
          fixture.engine().begin_write, "DELETE FROM users WHERE id = ?", table_.insert_sql(), "COMMIT"});
    });
  }

  Driver& driver() { return *driver_; }
  const Table& table() const { return table_; }
  int64_t random_live_id(Random& random) const {
    return id_of(writer_, progress_.acknowledged + random.below(share_of(table_)));
  }

  /// One transaction of up to `most` steps. It always spares the newest row.
  void commit(int64_t most, Random& random) {
    const int64_t first = progress_.acknowledged;
    const int64_t end = first + 1 + random.below(std::min(most, share_of(table_) - 1));
    Script script;
    script.add(0);
    for (int64_t serial = first; serial < end; ++serial) {
      script.add(1, {id_of(writer_, serial)});
      script.add(2, table_.row(id_of(writer_, serial + share_of(table_))));
    }
    script.add(3);
    progress_.attempted = end;
    progress_.retries += retry_while_busy([&] { program_->run(script.operations(), {}); });
    progress_.acknowledged = end;
    ++progress_.commits;
  }

 private:
  /// A copy, since a model is for one thread.
  Table table_;
  size_t writer_;
  Progress& progress_;
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<Program> program_;
};

/// Lets one thread hold the others up between their turns.
class Pauses {
 public:
  std::shared_lock<std::shared_mutex> take_turn() {
    const std::lock_guard gate(gate_);
    return std::shared_lock(turns_);
  }
  void run_alone(const std::function<void()>& work) {
    const std::lock_guard gate(gate_);
    const std::lock_guard alone(turns_);
    work();
  }

 private:
  /// Without it, overlapping turns could put a pause off for ever.
  std::mutex gate_;
  std::shared_mutex turns_;
};

void verify(Fixture& fixture, std::span<const Progress> progress) {
  const Table& table = fixture.table();
  Answer expected;
  for (size_t writer = 0; writer < kWriters; ++writer) {
    const int64_t first = progress[writer].acknowledged;
    for (int64_t serial = first; serial < first + share_of(table); ++serial) {
      expected.add(hash_of(table.row(id_of(writer, serial))));
    }
  }
  Query(fixture.driver(), "SELECT * FROM users").run({}, expected);
}

/// A transaction that a kill cut short may have committed. If its last row is there, all of it must be.
void settle(Fixture& fixture, std::span<Progress> progress) {
  const auto probe =
      fixture.driver().prepare(std::array<std::string, 1>{"SELECT id FROM users WHERE id = ?"});
  for (size_t writer = 0; writer < kWriters; ++writer) {
    Progress& own = progress[writer];
    Script script;
    script.add(0, {id_of(writer, own.attempted + share_of(fixture.table()) - 1)});
    if (probe->run(script.operations(), {}).rows != 0) own.acknowledged = own.attempted.load();
    own.attempted = own.acknowledged.load();
  }
}

/// From before opening until the newest acknowledged row of one writer has been read.
double time_first_read(Fixture& fixture, size_t writer, const Progress& progress) {
  const Clock::time_point start = Clock::now();
  RowReader reader(fixture.driver(), fixture.table());
  reader.read(id_of(writer, progress.acknowledged + share_of(fixture.table()) - 1));
  return elapsed_ns(start);
}

std::vector<Detail> counts(std::span<const Progress> progress) {
  return {{"commits", total(progress, &Progress::commits)}, {"retries", total(progress, &Progress::retries)}};
}

}  // namespace

Outcome crash(Fixture& fixture) {
  const RunOptions& options = fixture.options();
  Random random = Random(options.seed).fork("crash");
  const Shared<Progress> progress(kWriters);
  std::vector<double> first_reads_ns;
  for (int kill = 0; kill < options.kills; ++kill) {
    fixture.close();
    const double commits = total(progress, &Progress::commits);
    Crew crew(Crew::Kind::Processes, kWriters, [&](size_t writer, Crew& own) {
      own.start();
      Churner churner(fixture, writer, progress[writer]);
      Random sizes = random.fork(writer);
      // The large transactions fill the log, so that some kills fall within a checkpoint.
      while (!own.is_stopping()) churner.commit(sizes.below(8) == 0 ? 1'000 : 4, sizes);
    });
    // Every other kill is sure to have a commit to lose. The rest can also fall while the file is being
    // opened.
    if (kill % 2 == 0) crew.wait_until([&] { return total(progress, &Progress::commits) > commits; });
    crew.wait(random.unit() * std::min(kLongestLife, options.phase_time));
    crew.kill();
    try {
      const size_t writer = static_cast<size_t>(kill) % kWriters;
      first_reads_ns.push_back(time_first_read(fixture, writer, progress[writer]));
      settle(fixture, progress);
      verify(fixture, progress);
    } catch (const WrongAnswer& wrong) {
      throw WrongAnswer(fmt::format("after kill {}, {}", kill + 1, wrong.what()));
    }
  }
  check_integrity(fixture.driver());

  Outcome outcome{.details = counts(progress)};
  const auto late = std::ranges::count_if(first_reads_ns, [](double ns) { return ns > kFirstReadTargetNs; });
  const Latencies first_read = summarize_latencies(first_reads_ns, false);
  outcome.details.insert(outcome.details.end(), {{"kills", static_cast<double>(options.kills)},
                                                 {"first_read_p50_ns", first_read.p50},
                                                 {"first_read_max_ns", first_read.max},
                                                 {"first_read_target_ns", kFirstReadTargetNs},
                                                 {"first_reads_over_target", static_cast<double>(late)}});
  return outcome;
}

Outcome writers(Fixture& fixture) {
  const int64_t per_vacuum =
      std::clamp(share_of(fixture.table()), kVacuumsPerWriter, kTransactionsPerWriter) / kVacuumsPerWriter;
  const Shared<Progress> progress(kWriters);
  Crew crew(Crew::Kind::Processes, kWriters, [&](size_t writer, Crew& own) {
    Churner churner(fixture, writer, progress[writer]);
    Random random = Random(fixture.options().seed).fork("writers").fork(writer);
    own.start();
    for (int64_t round = 0; round < kVacuumsPerWriter; ++round) {
      const int64_t moment = random.below(per_vacuum);
      for (int64_t i = 0; i < per_vacuum && !own.is_stopping(); ++i) {
        churner.commit(20, random);
        if (i != moment) continue;
        progress[writer].retries += retry_while_busy([&] { churner.driver().execute("VACUUM"); });
        ++progress[writer].vacuums;
      }
    }
  });
  const Clock::time_point start = Clock::now();
  const auto all = static_cast<double>(per_vacuum * kVacuumsPerWriter * static_cast<int64_t>(kWriters));
  crew.wait_until([&] { return total(progress, &Progress::commits) >= all; });
  crew.finish();

  Outcome outcome{.details = counts(progress)};
  outcome.details.push_back({"vacuums", total(progress, &Progress::vacuums)});
  outcome.details.push_back({"wall_ns", elapsed_ns(start)});
  verify(fixture, progress);
  check_integrity(fixture.driver());
  return outcome;
}

Outcome soak(Fixture& fixture) {
  const RunOptions& options = fixture.options();
  const Shared<Progress> progress(kWriters);
  const std::string& upkeep = fixture.engine().upkeep;
  Pauses pauses;
  const uint64_t loaded_bytes = fixture.size();
  reset_peak_rss();
  Crew crew(Crew::Kind::Threads, kWriters, [&](size_t writer, Crew& own) {
    Churner churner(fixture, writer, progress[writer]);
    RowReader reader(churner.driver(), churner.table());
    Query count(churner.driver(), "SELECT count(*) FROM users");
    const Answer all_rows{1, hash_of(std::array{Cell(churner.table().rows())}).value()};
    Random random = Random(options.seed).fork("soak").fork(writer);
    own.start();
    do {
      auto turn = upkeep.empty() ? std::shared_lock<std::shared_mutex>() : pauses.take_turn();
      churner.commit(4, random);
      for (int i = 0; i < kReadsPerCommit; ++i) reader.read(churner.random_live_id(random));
      progress[writer].reads += kReadsPerCommit;
      if (progress[writer].commits % kCommitsPerCount == 1) count.run({}, all_rows);
      if (!turn || progress[writer].commits % kCommitsPerUpkeep != 0) continue;
      turn.unlock();
      pauses.run_alone([&] { churner.driver().execute(upkeep); });
    } while (!own.is_stopping());
  });
  Peaks memory;
  Peaks files;
  const Clock::time_point start = Clock::now();
  for (int sample = 1; sample <= kSoakSamples; ++sample) {
    crew.wait(options.soak_time * sample / kSoakSamples - (Clock::now() - start));
    // The kernel's own peak misses nothing between samples.
    memory.add(peak_rss_bytes(), sample > kSoakSamples / 2);
    const uint64_t bytes = fixture.size();
    if (bytes > 2 * loaded_bytes + kMaxGrowthBytes) {
      throw std::runtime_error(fmt::format("its files grew to {} MB", bytes / kMebibyte));
    }
    files.add(bytes, sample > kSoakSamples / 2);
    if (sample == kSoakSamples / 2) reset_peak_rss();
  }
  crew.finish();

  Outcome outcome{.details = counts(progress)};
  outcome.details.push_back({"reads", total(progress, &Progress::reads)});
  outcome.details.push_back({"duration_ns", options.soak_time.count() * 1e9});
  const auto ceiling = static_cast<double>(options.memory_bytes + kCeilingMarginBytes);
  outcome.details.push_back({"memory_ceiling_bytes", ceiling});
  require_at_most(outcome, "memory_peak_bytes", std::max(memory.first_half, memory.second_half), ceiling);
  require_flat(outcome, "memory", memory);
  require_flat(outcome, "files", files);
  verify(fixture, progress);
  check_integrity(fixture.driver());
  return outcome;
}

}  // namespace skerry::bench::production
