#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/record.h"
#include "report/comparison.h"

namespace skerry::bench::publish {

using Metric = Variant::Metric;
using Verdict = Comparison::Verdict;

/// One environment of a results file.
struct RunFacts {
  std::string machine;
  std::string host;
  std::string commit;
  std::string command;
  /// Every fact, by name, in the file's order.
  std::vector<std::pair<std::string, std::string>> all;
  bool is_complete = true;
};

/// The subject's aim in one variant or mean, as the run judged it.
struct Target {
  std::optional<double> ratio;
  std::string peer;
  Verdict verdict = Verdict::NoTarget;
};

/// One record of a results file. Its strings are raw, so each output must escape them.
struct Entry {
  using Place = CurvePoint;
  struct SweepPoint {
    double recall;
    double ops_per_s;
    bool operator==(const SweepPoint&) const = default;
  };
  struct Overhead {
    double share;
    Verdict verdict;
  };

  std::string suite, workload, variant, engine, engine_version;
  double workload_version = 0;
  Status status = Status::Ok;
  Metric metric = Metric::Time;
  std::string reason, note, state, language, envelope, cache;
  /// An index into the runs.
  size_t run = 0;
  /// Nanoseconds per operation or bytes on disk, above zero. Only an Ok entry that is no scenario has it.
  std::optional<double> cost;
  std::optional<double> p5_ns, p95_ns, spread, recall, modularity;
  /// Of the cost, in `rounds` equal shares.
  std::vector<double> samples_ns;
  size_t rounds = 1;
  /// What it was given and asked, in words. Only equal terms can be compared.
  std::string terms;
  bool passed = false;
  bool only_measures = false;
  std::vector<Detail> details;
  std::vector<Place> places;
  std::vector<SweepPoint> sweep;
  Target target;
  /// Set for a binding of the subject, which is nobody's peer.
  std::optional<Overhead> overhead;

  bool is_fault() const { return status == Status::Wrong || status == Status::Failed; }
  bool is_unconstrained() const { return envelope == "unconstrained"; }
};

struct RecordedMean {
  std::string group;
  double variants = 0;
  std::optional<double> ratio, worst_ratio;
  std::string worst;
  Target target;
};

struct WorkloadSummary {
  std::string suite, name, summary;
};

struct Results {
  /// At least one.
  std::vector<RunFacts> runs;
  std::vector<Entry> entries;
  std::vector<RecordedMean> means;
  std::vector<WorkloadSummary> workloads;
};

/// `input` is a results file, or a folder with one.
std::filesystem::path results_file(const std::filesystem::path& input);
/// Throws, naming the file and the cause, if it is missing, malformed or of another version.
Results read_results(const std::filesystem::path& file);

}  // namespace skerry::bench::publish
