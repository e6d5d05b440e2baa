#include "publish/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "publish/text.h"

namespace skerry::bench::publish {
namespace {

/// Its records say that it is a binding only where it and the subject both have a time.
constexpr std::string_view kSubjectBinding = "skerry-sqlite3";

template <typename Item>
Item& find_or_add(std::vector<Item>& items, const std::string& name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found != items.end() ? *found : items.emplace_back(Item{name});
}

void add_entry(Report& report, Entry entry) {
  WorkloadReport& workload = find_or_add(find_or_add(report.suites, entry.suite).workloads, entry.workload);
  if (workload.version != entry.workload_version && !workload.contests.empty()) {
    report.warnings.push_back(
        fmt::format("The figures for version {:g} of {} are left out, since a later run has version {:g}.",
                    workload.version, workload.name, entry.workload_version));
    workload.contests.clear();
  }
  workload.version = entry.workload_version;
  auto contest = std::ranges::find_if(workload.contests, [&](const Contest& one) {
    return one.variant == entry.variant && one.metric() == entry.metric;
  });
  if (contest == workload.contests.end()) contest = workload.contests.insert(contest, {entry.variant, {}});
  std::erase_if(contest->entries, [&](const Entry& one) { return one.engine == entry.engine; });
  contest->entries.push_back(std::move(entry));
}

void add_input(Report& report, Results& input) {
  for (Entry& entry : input.entries) {
    if (entry.status == Status::NotApplicable) continue;
    entry.run += report.runs.size();
    add_entry(report, std::move(entry));
  }
  report.runs.insert(report.runs.end(), input.runs.begin(), input.runs.end());
  for (const RecordedMean& mean : input.means) {
    std::erase_if(report.means, [&](const RecordedMean& one) { return one.group == mean.group; });
    report.means.push_back(mean);
  }
  for (const WorkloadSummary& summary : input.workloads) {
    for (SuiteReport& suite : report.suites) {
      const auto workload = std::ranges::find(suite.workloads, summary.name, &WorkloadReport::name);
      if (suite.name == summary.suite && workload != suite.workloads.end())
        workload->summary = summary.summary;
    }
  }
}

/// What the entries say of the engines.
struct Census {
  std::vector<std::string> engines, finishers, bindings, unconstrained;
  bool mixes_machines = false;
};

Census take_census(const Report& report) {
  Census census;
  for (const SuiteReport& suite : report.suites) {
    for (const WorkloadReport& workload : suite.workloads) {
      for (const Contest& contest : workload.contests) {
        const RunFacts& first = report.runs[contest.entries.front().run];
        for (const Entry& entry : contest.entries) {
          add_once(census.engines, entry.engine);
          if (entry.status == Status::Ok) add_once(census.finishers, entry.engine);
          if (entry.overhead || (entry.engine == kSubjectBinding && contest.find(kSubject) != nullptr))
            add_once(census.bindings, entry.engine);
          if (entry.is_unconstrained()) add_once(census.unconstrained, entry.engine);
          const RunFacts& run = report.runs[entry.run];
          census.mixes_machines |= run.host != first.host || run.machine != first.machine;
        }
      }
    }
  }
  return census;
}

std::string choose_baseline(const Census& census, const std::string& wanted) {
  if (wanted.empty()) {
    if (census.engines.empty() || std::ranges::count(census.engines, kSubject) != 0) {
      return std::string(kSubject);
    }
    return census.finishers.empty() ? census.engines.front() : census.finishers.front();
  }
  if (std::ranges::count(census.engines, wanted) != 0) return wanted;
  throw std::invalid_argument(printable(fmt::format(
      "--baseline {} is not among the engines in the results: {}", wanted, join(census.engines))));
}

void judge(Contest& contest, const std::string& baseline, const Census& census) {
  const Entry* best = nullptr;
  for (const Entry& entry : contest.entries) {
    if (entry.engine == baseline || !entry.cost || std::ranges::count(census.bindings, entry.engine) != 0)
      continue;
    if (best == nullptr || *entry.cost < *best->cost) best = &entry;
  }
  if (best != nullptr) contest.peer = best->engine;
  const Entry* own = contest.find(baseline);
  if (own == nullptr) return;
  if (own->cost && best != nullptr) contest.ratio = *best->cost / *own->cost;
  contest.target = own->target;
  // A run's verdict says nothing of the peers that another run measured.
  const bool is_mixed =
      std::ranges::any_of(contest.entries, [&](const Entry& entry) { return entry.run != own->run; });
  if (is_mixed && own->cost && contest.target.ratio)
    contest.target = {own->target.ratio, {}, Verdict::NotJudged};
}

std::vector<Curve> gather_curves(const std::vector<Contest>& contests) {
  std::vector<Curve> curves;
  for (size_t i = 0; i < contests.size(); ++i) {
    for (const Entry& entry : contests[i].entries) {
      if (entry.metric == Metric::Scenario) continue;
      for (const Entry::Place& place : entry.places) {
        if (!place.detail.empty()) continue;
        auto curve = std::ranges::find_if(curves, [&](const Curve& one) {
          return one.name == place.curve && one.axis == place.axis && one.metric == entry.metric;
        });
        if (curve == curves.end()) curve = curves.insert(curve, {place.curve, place.axis, entry.metric});
        std::erase_if(curve->points, [&](const auto& point) { return point.first == place.x; });
        curve->points.emplace_back(place.x, i);
      }
    }
  }
  std::erase_if(curves, [](const Curve& curve) { return curve.points.size() < 2; });
  for (Curve& curve : curves) std::ranges::sort(curve.points);
  return curves;
}

/// A curve is stood for by its points that have a target or lie on another curve too, or else by its last.
void leave_points_to_curves(WorkloadReport& workload) {
  std::vector<int> crossings(workload.contests.size());
  for (const Curve& curve : workload.curves) {
    for (const auto& point : curve.points) ++crossings[point.second];
  }
  for (const Curve& curve : workload.curves) {
    bool is_stood_for = false;
    for (const auto& point : curve.points) {
      Contest& contest = workload.contests[point.second];
      const bool stands =
          crossings[point.second] > 1 ||
          std::ranges::any_of(contest.entries, [](const Entry& one) { return one.target.ratio.has_value(); });
      contest.is_left_to_curve = !stands;
      is_stood_for |= stands;
    }
    if (!is_stood_for) workload.contests[curve.points.back().second].is_left_to_curve = false;
  }
}

void add_warnings(Report& report, const Census& census) {
  for (size_t i = 0; i < report.runs.size(); ++i) {
    if (report.runs[i].is_complete) continue;
    report.warnings.push_back(
        fmt::format("{} is incomplete: it ended before every variant was measured.",
                    report.runs.size() == 1 ? "The run" : fmt::format("Run {}", i + 1)));
  }
  if (census.engines.empty()) report.warnings.emplace_back("The results hold no records.");
  if (census.mixes_machines)
    report.warnings.emplace_back("Some ratios compare figures from different machines.");
  if (!census.unconstrained.empty()) {
    report.warnings.push_back("Unconstrained, so not held to the same cores and memory as the others: " +
                              join(census.unconstrained) + ".");
  }
}

}  // namespace

const Entry* Contest::find(std::string_view engine) const {
  const auto found = std::ranges::find(entries, engine, &Entry::engine);
  return found == entries.end() ? nullptr : &*found;
}

bool Contest::is_standard() const {
  return state().empty() || state() == name_of(State::Loaded) || state() == name_of(State::Empty);
}

std::string Contest::form() const {
  const size_t start = (variant + "/").rfind("/" + state() + "/");
  if (start == std::string::npos) return variant;
  return variant.substr(0, start) + variant.substr(start + 1 + state().size());
}

std::vector<std::string> Report::caption(std::vector<size_t> run_indexes) const {
  std::ranges::sort(run_indexes);
  run_indexes.erase(std::unique(run_indexes.begin(), run_indexes.end()), run_indexes.end());
  std::vector<std::string> lines;
  std::string last_setting;
  for (const size_t index : run_indexes) {
    const RunFacts& run = runs[index];
    const std::string setting =
        fmt::format("Machine: {}. Commit: {}.", run.machine.empty() ? "unknown" : run.machine,
                    run.commit.empty() ? "unknown" : run.commit);
    if (setting != last_setting) lines.push_back(setting);
    last_setting = setting;
    lines.push_back(fmt::format("{}{}: {}", runs.size() == 1 ? "Command" : fmt::format("Run {}", index + 1),
                                run.is_complete ? "" : " (incomplete)", run.command));
  }
  return lines;
}

std::vector<std::string> Report::caption() const {
  std::vector<size_t> all(runs.size());
  std::iota(all.begin(), all.end(), 0);
  return caption(all);
}

Report make_report(std::vector<Results> inputs, const std::string& baseline) {
  Report report;
  for (Results& input : inputs) add_input(report, input);
  const Census census = take_census(report);
  report.baseline = choose_baseline(census, baseline);
  report.engines = census.engines;
  std::ranges::stable_partition(report.engines,
                                [&](const std::string& one) { return one == report.baseline; });
  // The recorded means are of the subject's ratios.
  if (report.baseline != kSubject) report.means.clear();
  for (SuiteReport& suite : report.suites) {
    for (WorkloadReport& workload : suite.workloads) {
      for (Contest& contest : workload.contests) judge(contest, report.baseline, census);
      workload.curves = gather_curves(workload.contests);
      leave_points_to_curves(workload);
    }
  }
  add_warnings(report, census);
  return report;
}

double geometric_mean(std::span<const double> values) {
  double logarithms = 0;
  for (const double value : values) logarithms += std::log(value);
  return std::exp(logarithms / static_cast<double>(values.size()));
}

}  // namespace skerry::bench::publish
