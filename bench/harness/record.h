#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/driver.h"

namespace skerry::bench {

enum class Status : uint8_t { Ok, Wrong, Failed, Unavailable, NotApplicable };

/// What has happened to the data before a measurement.
enum class State : uint8_t { Empty, Loaded, Reopened, Updated, TenTimes, BeyondMemory };
inline constexpr State kAllStates[] = {State::Empty,   State::Loaded,   State::Reopened,
                                       State::Updated, State::TenTimes, State::BeyondMemory};

/// What the system's page cache held of an engine's files. Only evidence makes it Warm or Cold.
enum class Cache : uint8_t { Uncontrolled, Warm, Cold };
/// How the cap on memory was kept.
enum class Enforcement : uint8_t { Watch, Cgroup, Unconstrained };

std::string_view name_of(Cache cache);
std::string_view name_of(Enforcement enforcement);
std::string_view name_of(Status status);
std::string_view name_of(State state);
std::string_view name_of(Durability durability);

struct Latencies {
  double p5 = 0, p50 = 0, p90 = 0, p95 = 0, p99 = 0, p999 = 0, max = 0;
  uint64_t count = 0;
  /// False when they were taken during the timed repetitions.
  bool from_separate_pass = false;
};

/// `fraction` of the values are no larger than the result. `sorted` is not empty.
double percentile(std::span<const double> sorted, double fraction);
Latencies summarize_latencies(std::vector<double> latencies_ns, bool from_separate_pass);

/// The figures of one measurement. They are plain data, to pass between processes as bytes.
struct Figures {
  /// In each repetition.
  uint64_t operations = 0;
  double cpu_ns_per_operation = 0;
  Latencies latency_ns;
  uint64_t peak_rss_bytes = 0;
  uint64_t disk_bytes = 0;
  std::optional<uint64_t> spill_bytes;
  std::optional<double> read_bytes_per_operation;
  std::optional<double> written_bytes_per_operation;
  std::optional<double> syncs_per_operation;
  /// Of loading and indexing the data.
  std::optional<double> build_ns;
  /// For approximate search: the recall at which the times hold.
  std::optional<double> recall;
  /// For communities: the mean over the repetitions.
  std::optional<double> modularity;
  uint64_t retries = 0;
  /// The processes that the samples came from, in equal shares.
  int rounds = 1;
  Cache cache = Cache::Uncontrolled;
  /// Set for any outcome of an engine that ran.
  std::optional<Enforcement> enforcement;
};

/// What an approximate search gave at one setting.
struct SweepPoint {
  double setting = 0;
  double recall = 0;
  double ns_per_query = 0;
};

/// A figure that only some workloads have. Its name ends in its unit, as in `p99_ns`, unless it is a count.
/// A `_share` lies between 0 and 1.
struct Detail {
  std::string name;
  double value = 0;
};

/// What came of one case on one engine. Only an Ok outcome has figures.
struct Outcome {
  Status status = Status::Ok;
  /// Why it is not Ok. In an Ok outcome, the conditions that it did not meet.
  std::string message = {};
  /// Set when what ran is not the engine's linked library.
  std::string engine_version = {};
  /// Nanoseconds per operation, for each repetition. Empty for a size or a scenario.
  std::vector<double> samples_ns = {};
  Figures figures = {};
  std::vector<Detail> details = {};
  std::vector<SweepPoint> sweep = {};
  /// How the engine was set up and driven in this case, beyond its settings for all.
  std::vector<std::string> settings = {};

  bool is_fault() const { return status == Status::Wrong || status == Status::Failed; }
  /// For a scenario.
  bool passed() const { return status == Status::Ok && message.empty(); }
  /// These two require samples.
  double median_ns() const;
  /// The range of the samples over their median.
  double spread() const;
};

/// A set of variants whose ratios are summed up by their geometric mean.
struct Group {
  std::string name;
  /// For that mean.
  std::optional<double> target = {};
};

/// A variant's place on a curve of its workload.
struct CurvePoint {
  std::string curve;
  /// What varies along it: rows, writers or counters.
  std::string axis;
  double x = 0;
  /// If set, the curve shows this detail in place of the time or size, with a line for each engine and
  /// series.
  std::string detail = {};
  std::string series = {};
  /// What a chart must say of this point.
  std::string remark = {};
};

/// What is measured, whatever the engine.
struct Variant {
  enum class Metric : uint8_t { Time, Size, Scenario };

  /// Unique within its workload.
  std::string name;
  State state = State::Empty;
  Durability durability = Durability::Full;
  /// How many times better than its best peer Skerry aims to be.
  std::optional<double> target = {};
  /// The peers that the ratio and the target refer to, if not all.
  std::vector<std::string> target_peers = {};
  Metric metric = Metric::Time;
  /// See Terms.
  int connections = 0;
  /// How it departs from the standard form, if it does.
  std::string note = {};
  std::vector<Group> groups = {};
  /// The name without the state and the size. By default, the name.
  std::string form = {};
  /// By default, under several sizes, a curve over the rows for each form and state.
  std::vector<CurvePoint> curves = {};
  /// Operations arrive at a fixed rate, so engines are compared by their median latency.
  bool is_paced = false;
  /// Its peak memory and spill are printed beside its time.
  bool shows_memory = false;
  /// For a scenario that has figures but no conditions, and so is not counted as passed.
  bool only_measures = false;
};

/// An engine that passes one of these has failed.
struct Caps {
  /// For all its processes.
  uint64_t memory_bytes = 0;
  /// For all its files, temporary ones included.
  uint64_t disk_bytes = 0;
};

struct Record {
  std::string suite;
  std::string workload;
  int workload_version = 0;
  Variant variant;
  int64_t rows = 0;
  Terms terms;
  Caps caps;
  std::string engine;
  std::string engine_version;
  std::string language;
  std::vector<std::string> settings = {};
  Outcome outcome = {};

  /// For a timed record that is Ok: the time by which it is compared.
  double cost_ns() const { return variant.is_paced ? outcome.figures.latency_ns.p50 : outcome.median_ns(); }
};

}  // namespace skerry::bench
