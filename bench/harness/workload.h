#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/record.h"
#include "harness/table.h"

namespace skerry::bench {

class Fixture;

inline constexpr int kMaxRepetitions = 1000;

/// The folders within a worker's own.
inline constexpr char kDataFolder[] = "data";
inline constexpr char kSpillFolder[] = "spill";
inline constexpr char kOracleFolder[] = "oracle";

/// The choices for one run. An empty list selects everything.
struct RunOptions {
  std::vector<std::string> engines;
  std::vector<std::string> workloads;
  /// Parts of the variants' names.
  std::vector<std::string> variants;
  std::vector<State> states;
  /// Row counts to use in place of each workload's own.
  std::vector<int64_t> sizes;
  /// Limits the write workloads to one durability.
  std::optional<Durability> durability;
  uint64_t seed = 1;
  int repetitions = 5;
  /// How often each job runs, each time in a new process and on new files.
  int rounds = 1;
  /// Warm or Cold.
  Cache cache = Cache::Warm;
  /// A repetition that would take longer is given fewer operations.
  std::chrono::duration<double> repetition_budget{1};
  /// For one case, including any loading that it needs.
  std::chrono::duration<double> timeout{600};
  int cores = 1;
  uint64_t memory_bytes = 64 * kMebibyte;
  /// Otherwise `files` and `analytics` have allowances of their own.
  bool is_memory_given = false;
  /// In place of the cap that each job has by its size.
  std::optional<uint64_t> disk_cap_bytes;
  /// False leaves memory to the watch alone.
  bool uses_cgroups = true;
  /// Whether the records are added to a results file that is there.
  bool appends = false;
  /// False leaves out the variants that only sweep a parameter.
  bool sweeps = true;
  /// False leaves out the one-shot form of the `features` suite where preparing is next to none of the time.
  bool large_one_shots = true;
  /// These shape the `production` suite: the length of most timed phases, of `clients` and of `soak`.
  std::chrono::duration<double> phase_time{5};
  std::chrono::duration<double> clients_time{30};
  std::chrono::duration<double> soak_time{60};
  int kills = 50;
  /// True gives the search and graph workloads smaller generated data and fewer queries.
  bool is_quick = false;
  /// True gives `files` and `analytics` larger data.
  bool is_full = false;

  bool selects(const std::string& variant) const {
    const auto matches = [&](const std::string& part) { return variant.find(part) != std::string::npos; };
    return variants.empty() || std::ranges::any_of(variants, matches);
  }
  bool selects(State state) const {
    const auto has = [&](State one) { return std::ranges::count(states, one) != 0; };
    // An empty database is where a workload with nothing to load begins.
    return states.empty() || has(state) || (state == State::Empty && has(State::Loaded));
  }
};

/// One measurement. `run` is called in the engine's process.
struct Case {
  Variant variant;
  std::function<Outcome(Fixture&)> run;
};

/// Cases that share one load of the data. For each engine they run in order, in one process, on fresh files.
struct Job {
  int64_t rows = 0;
  uint64_t memory_bytes = 0;
  std::function<std::vector<Table>(int64_t rows, Random)> tables;
  std::vector<Case> cases;
  /// See Terms.
  bool sorts = false;
  /// Added to the time-out, for a case whose length the user sets.
  std::chrono::duration<double> extra_time{0};
  /// Makes further tables or indexes on fresh files. It and the background work that it causes are part of
  /// the build time.
  std::function<void(Driver&)> set_up = {};
  /// About how many bytes of data that stores.
  uint64_t data_bytes = 0;
  /// The memory that the harness needs in the engine's process, if it is much. It is added to the cap.
  uint64_t harness_bytes = 0;
  /// As in Suite, for files that are known only once the job is planned.
  std::vector<std::string> data_files = {};
  /// See Terms. Such cases only read, so an error in one does not keep the later ones from running.
  bool is_analytic = false;
};

struct Workload {
  /// What an engine must be or have to take part; see Abilities. Each up to Shell includes those before it.
  enum class Needs : uint8_t {
    Sql,
    Transactions,
    Connections,
    OutsideTiming,
    EmbeddedSqlite,
    Shell,
    Parquet,
    FileTool,
    Graph,
    NoteSearch,
    NoteProgram,
    Router,
    VectorSearch,
    TextSearch,
    HybridSearch
  };

  std::string name;
  /// Raise it with any change to the data, the statements or what is timed.
  int version = 1;
  std::string summary;
  Needs needs = Needs::Sql;
  std::function<std::vector<Job>(const RunOptions&)> plan;
  bool measures_bindings = false;

  bool is_search() const { return needs >= Needs::VectorSearch; }
  /// Only the engines that take part in it are listed.
  bool is_specialized() const { return needs >= Needs::Parquet; }
};

struct Suite {
  std::string name;
  std::vector<Workload> workloads;
  /// The files that it reads, whose hashes go into the record.
  std::vector<std::string> data_files = {};
};

}  // namespace skerry::bench
