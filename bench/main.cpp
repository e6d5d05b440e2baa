#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "analytics/suites.h"
#include "commands.h"
#include "custom/suite.h"
#include "graph/suite.h"
#include "harness/system.h"
#include "harness/worker.h"
#include "publish/command.h"
#include "publish/compare.h"
#include "report/build.h"
#include "scale/suite.h"
#include "search/suites.h"
#include "shard/suite.h"
#include "suites/features.h"
#include "suites/oltp.h"
#include "suites/production.h"

namespace skerry::bench {
namespace {

constexpr int kExitFault = 1;
constexpr int kExitUsage = 2;
constexpr int kExitInterrupted = 130;

/// The arguments of `run` that are not options as they stand.
struct RunArguments {
  RunOptions options;
  std::vector<std::string> suites;
  std::vector<std::string> states;
  std::string durability;
  std::string cache;
  std::string folder;
  std::optional<bool> sweeps;
  EngineChoices engines;
  search::DataChoice data;
  std::vector<std::string> addresses;
  bool quick = false;
  bool full = false;
  int repeat = 0;
  int timeout_s = 0;
  int duration_s = 0;
};

void declare_run(CLI::App& run, RunArguments& arguments) {
  std::vector<std::string> state_names = {"all"};
  for (const State state : kAllStates) state_names.emplace_back(name_of(state));
  RunOptions& options = arguments.options;
  options.cores = available_cores();
  const auto add_list = [&](const char* name, auto& list, const char* help) {
    return run.add_option(name, list, help)->delimiter(',')->allow_extra_args(false);
  };

  run.add_option("suite", arguments.suites, "The suites to run, or workload files (.yaml)")->required();
  run.add_option("--out", arguments.folder, "The folder for results.json, and for the databases meanwhile")
      ->required();
  add_list("--engines", options.engines, "Only these engines, as in skerry,sqlite");
  run.add_option("--adapter", arguments.engines.adapters, "A program that drives a further engine")
      ->allow_extra_args(false);
  run.add_option("--address", arguments.addresses, "ENGINE=ADDRESS of a server to use, and not start")
      ->allow_extra_args(false);
  add_list("--only", options.workloads, "Only these workloads, as in W1,W2");
  add_list("--variants", options.variants, "Only the variants with one of these in their name");
  add_list("--states", arguments.states,
           "These states of the data (all; loaded when quick, or under --sizes)")
      ->check(CLI::IsMember(state_names));
  add_list("--sizes", options.sizes, "Row counts in place of each workload's own, as in 10k,1M")
      ->transform(CLI::AsNumberWithUnit(std::map<std::string, int64_t>{{"k", 1'000}, {"m", 1'000'000}}))
      ->check(CLI::Range(10, 100'000'000));
  run.add_option("--dataset", arguments.data.name,
                 "For `ann`, `text`, `graph`, `scale` or `analytics`: a standard set's name, or a path");
  run.add_option("--metric", arguments.data.metric, "The distance for --dataset, if not its own or l2")
      ->check(CLI::IsMember({"l2", "cosine", "dot"}))
      ->needs("--dataset");
  CLI::Option* quick =
      run.add_flag("--quick", arguments.quick, "3 short repetitions, not 5, and fewer variants");
  run.add_flag("--full", arguments.full, "10 long repetitions, and larger data in `files` and `analytics`")
      ->excludes(quick);
  run.add_option("--repeat", arguments.repeat, "The number of repetitions")
      ->check(CLI::Range(1, kMaxRepetitions));
  run.add_option("--rounds", options.rounds, "Runs of each workload, each in a new process (1)")
      ->check(CLI::Range(1, 100));
  run.add_option("--cache", arguments.cache, "Whether the files are in the system's cache (warm)")
      ->check(CLI::IsMember({"warm", "cold"}));
  run.add_option("--disk-cap", options.disk_cap_bytes, "The most that an engine's files may take")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false));
  run.add_flag("!--no-cgroup", options.uses_cgroups, "Only watch memory, even where a cgroup can be had");
  run.add_flag("--append", options.appends, "Add to the results in the folder");
  run.add_option("--seed", options.seed, "The seed of all data and parameters (1)");
  run.add_option("--cores", options.cores, "Cores for each engine (all)")
      ->check(CLI::Range(1, options.cores));
  run.add_option("--memory", options.memory_bytes,
                 "Each engine's allowance (64MB; more in `files` and `analytics`)")
      ->each([&options](const std::string&) { options.is_memory_given = true; })
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false));
  run.add_option("--durability", arguments.durability, "Only this durability in the write workloads")
      ->check(CLI::IsMember({"full", "normal"}));
  run.add_flag("--sweeps,!--no-sweeps", arguments.sweeps, "W13's sweeps (on; off when quick)");
  run.add_option("--duration", arguments.duration_s, "Seconds that `soak` lasts (60; 20 when quick)")
      ->check(CLI::Range(1, 1'000'000));
  run.add_option("--kills", options.kills, "Kills in `crash` (50)")->check(CLI::Range(1, 1'000'000));
  run.add_option("--timeout", arguments.timeout_s, "Seconds allowed to an engine for one variant")
      ->check(CLI::Range(1, 1'000'000));
}

void declare_report(CLI::App& report, ReportOptions& options) {
  report.add_option("results", options.inputs, "Results files, or folders with a results.json")->required();
  report.add_option("--out", options.folder, "The folder for the reports (that of the first results)");
  report.add_option("--baseline", options.baseline,
                    "The engine whose ratios are shown (skerry, or the first)");
  report.add_option("--into", options.page,
                    "Replace the figures in this Markdown page, and write only charts");
  report.add_flag("--check", options.only_checks, "Write nothing, and exit with 1 if a file is out of date");
}

void declare_compare(CLI::App& compare, CompareOptions& options) {
  compare.add_option("old", options.before, "A results file, or a folder with a results.json")->required();
  compare.add_option("new", options.after, "Another, or the same with --engines")->required();
  compare.add_option("--engines", options.engines, "Pair the first engine in OLD with the second in NEW")
      ->delimiter(',')
      ->expected(2);
  compare
      .add_option("--threshold", options.threshold,
                  "Exit with 1 on a significant loss of over this many percent")
      ->check(CLI::NonNegativeNumber);
  compare.add_option("--noise", options.noise, "By how many percent two equal runs differ here (estimated)")
      ->check(CLI::Range(0.0, 100.0));
}

RunOptions resolve(const RunArguments& arguments) {
  using std::chrono_literals::operator""s;
  RunOptions options = arguments.options;
  if (arguments.quick) {
    options.is_quick = true;
    options.repetitions = 3;
    options.repetition_budget = 0.1s;
    options.timeout = 180s;
    options.large_one_shots = false;
    options.phase_time = 2s;
    options.clients_time = 8s;
    options.soak_time = 20s;
  } else if (arguments.full) {
    options.is_full = true;
    options.repetitions = 10;
    options.repetition_budget = 5s;
    options.timeout = 3600s;
  }
  if (arguments.repeat != 0) options.repetitions = arguments.repeat;
  if (arguments.duration_s != 0) options.soak_time = std::chrono::seconds(arguments.duration_s);
  if (arguments.timeout_s != 0) options.timeout = std::chrono::seconds(arguments.timeout_s);
  for (const State state : kAllStates) {
    if (std::ranges::count(arguments.states, name_of(state)) != 0) options.states.push_back(state);
  }
  if (std::ranges::count(arguments.states, "all") != 0) options.states.clear();
  if (arguments.states.empty() && (arguments.quick || !options.sizes.empty()))
    options.states = {State::Loaded};
  options.sweeps = arguments.sweeps.value_or(!arguments.quick);
  if (arguments.cache == "cold") options.cache = Cache::Cold;
  std::ranges::sort(options.sizes);
  options.sizes.erase(std::unique(options.sizes.begin(), options.sizes.end()), options.sizes.end());
  if (!arguments.durability.empty()) {
    options.durability = arguments.durability == "full" ? Durability::Full : Durability::Normal;
  }
  if (options.memory_bytes == 0 || options.memory_bytes % kMebibyte != 0) {
    throw std::invalid_argument("--memory takes a whole number of megabytes, as in 64MB or 2GB");
  }
  return options;
}

/// As a shell would need it typed.
std::string command_line(std::span<char*> arguments) {
  std::string line = "skerry-bench";
  bool is_address = false;
  for (std::string_view argument : arguments.subspan(1)) {
    // An address may hold a password.
    constexpr std::string_view kOption = "--address";
    if (std::exchange(is_address, argument == kOption) || argument.starts_with("--address=")) {
      const size_t end = argument.find('=', argument.starts_with(kOption) ? kOption.size() + 1 : 0);
      line += " " + std::string(argument.substr(0, end)) + "=ADDRESS";
      continue;
    }
    const bool is_plain = argument.find_first_of(" \t\n'\"\\$`&|;<>()*?[]{}#~!") == std::string_view::npos;
    line += is_plain ? " " : " '";
    for (const char letter : argument) line += letter == '\'' ? "'\\''" : std::string(1, letter);
    if (!is_plain) line += '\'';
  }
  return line;
}

/// The built-in suites that are named, or all for no names, and then the workload files.
std::vector<Suite> find_suites(const std::vector<std::string>& names, std::span<const Engine> engines,
                               const search::DataChoice& data = {}) {
  constexpr std::string_view kWithDatasets[] = {"ann", "text", "graph", "scale", "analytics"};
  if (!data.name.empty() && (names.size() != 1 || std::ranges::count(kWithDatasets, names[0]) == 0))
    throw std::invalid_argument(
        "--dataset goes with one suite, which is ann, text, graph, scale or analytics");
  std::vector<Suite> suites = {oltp_suite(),
                               features_suite(),
                               analytics::files_suite(),
                               analytics::analytics_suite(data.name),
                               search::ann_suite(data),
                               search::text_suite(data),
                               graph::graph_suite(data.name),
                               scale::scale_suite(data.name),
                               production_suite(),
                               sharding::shard_suite()};
  std::string choices;
  for (const Suite& suite : suites) choices += suite.name + ", ";
  for (const std::string& name : names) {
    if (!custom::is_workload_file(name) && std::ranges::count(suites, name, &Suite::name) == 0)
      throw std::invalid_argument("unknown suite '" + name + "'; choose from " + choices + "or a .yaml file");
  }
  std::erase_if(suites, [&](const Suite& suite) {
    return !names.empty() && std::ranges::count(names, suite.name) == 0;
  });
  std::ranges::move(custom::load_suites(names, engines), std::back_inserter(suites));
  return suites;
}

int run_main(int argc, char** argv) {
  CLI::App app("Measures database engines on equal terms, and checks every answer.", "skerry-bench");
  app.require_subcommand(1);
  CLI::App* list = app.add_subcommand("list", "List the suites, workloads and engines");
  RunArguments arguments;
  list->add_option("suite", arguments.suites, "Only these suites, or workload files to check");
  list->add_option("--adapter", arguments.engines.adapters, "A program that drives a further engine")
      ->allow_extra_args(false);
  declare_run(*app.add_subcommand("run", "Run suites and write results.json"), arguments);
  ReportOptions report_options;
  CLI::App* report =
      app.add_subcommand("report", "Turn results into tables, Markdown, a web page and charts");
  declare_report(*report, report_options);
  CompareOptions compare_options;
  CLI::App* compare = app.add_subcommand("compare", "Tell the changes between two results from noise");
  declare_compare(*compare, compare_options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }

  if (report->parsed()) return report_command(report_options, std::cout) ? 0 : kExitFault;
  if (compare->parsed()) return compare_command(compare_options, std::cout) ? 0 : kExitFault;
  if (list->parsed()) {
    const std::vector<Engine> engines = registered_engines(arguments.engines);
    list_command(find_suites(arguments.suites, engines), engines, std::cout);
    return 0;
  }
  check_build(this_build());
  arguments.engines.wanted = arguments.options.engines;
  arguments.engines.describes_all = true;
  for (const std::string& pair : arguments.addresses) {
    const size_t end = pair.find_first_of("=:");
    if (end == std::string::npos || pair[end] != '=')
      throw std::invalid_argument("--address takes ENGINE=ADDRESS");
    arguments.engines.addresses[pair.substr(0, end)] = pair.substr(end + 1);
  }
  const std::vector<Engine> engines = registered_engines(arguments.engines);
  const std::vector<Suite> suites = find_suites(arguments.suites, engines, arguments.data);
  stop_on_signals();
  const bool is_sound =
      run_command(suites, engines, resolve(arguments), arguments.folder, command_line({argv, argv + argc}),
                  std::cout, isatty(STDERR_FILENO) != 0 ? &std::cerr : nullptr);
  return is_sound ? 0 : kExitFault;
}

}  // namespace
}  // namespace skerry::bench

int main(int argc, char** argv) {
  try {
    return skerry::bench::run_main(argc, argv);
  } catch (const skerry::bench::Interrupted&) {
    std::cerr << "skerry-bench: interrupted. The finished records are kept, and the same command goes on "
                 "from there\n";
    return skerry::bench::kExitInterrupted;
  } catch (const std::exception& error) {
    std::cerr << "skerry-bench: " << error.what() << '\n';
    return skerry::bench::kExitUsage;
  }
}
