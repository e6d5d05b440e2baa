#include "publish/overview.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "publish/grids.h"
#include "publish/text.h"

namespace skerry::bench::publish {
namespace {

using Tone = Cell::Tone;

void for_each_contest(const Report& report,
                      const std::function<void(const WorkloadReport&, const Contest&)>& visit) {
  for (const SuiteReport& suite : report.suites) {
    for (const WorkloadReport& workload : suite.workloads) {
      for (const Contest& contest : workload.contests) visit(workload, contest);
    }
  }
}

Cell marked_ratio(std::optional<double> ratio) {
  if (!ratio) return {};
  return *ratio < 1 ? Cell{ratio_text(*ratio), "loss", Tone::Bad} : Cell{ratio_text(*ratio)};
}

RecordedMean suite_mean(const SuiteReport& suite) {
  RecordedMean mean;
  mean.group = suite.name + ", as loaded";
  std::vector<double> ratios;
  for (const WorkloadReport& workload : suite.workloads) {
    for (const Contest& contest : workload.contests) {
      if (!contest.ratio || !contest.is_headline()) {
        continue;
      }
      ratios.push_back(*contest.ratio);
      if (mean.worst_ratio && *mean.worst_ratio <= *contest.ratio) continue;
      mean.worst_ratio = contest.ratio;
      mean.worst = workload.name + " " + contest.variant;
    }
  }
  mean.variants = static_cast<double>(ratios.size());
  if (!ratios.empty()) mean.ratio = geometric_mean(ratios);
  return mean;
}

}  // namespace

Tiles score_tiles(const Report& report) {
  size_t compared = 0, losses = 0, scenarios = 0, passes = 0, faults = 0;
  std::map<Verdict, size_t> verdicts;
  for_each_contest(report, [&](const WorkloadReport&, const Contest& contest) {
    compared += contest.ratio.has_value();
    losses += contest.is_loss();
    if (contest.target.ratio) ++verdicts[contest.target.verdict];
    for (const Entry& entry : contest.entries) {
      faults += entry.is_fault();
      if (entry.overhead && report.baseline == kSubject) ++verdicts[entry.overhead->verdict];
      if (entry.engine != report.baseline || entry.metric != Metric::Scenario || entry.only_measures)
        continue;
      ++scenarios;
      passes += entry.passed;
    }
  });
  for (const RecordedMean& mean : report.means) ++verdicts[mean.target.verdict];

  Tiles tiles;
  const auto add = [&](size_t count, size_t total, std::string note, bool is_bad) {
    if (total == 0) return;
    tiles.cells.push_back(
        {fmt::format("{} of {}", count, total), std::move(note), is_bad ? Tone::Bad : Tone::Plain});
  };
  add(compared - losses, compared, "comparisons won by " + report.baseline, false);
  add(losses, compared, "lost to a peer", losses != 0);
  const size_t met = verdicts[Verdict::Met], missed = verdicts[Verdict::Missed],
               open = verdicts[Verdict::NotJudged];
  add(met, met + missed + open,
      join({"targets met", missed == 0 ? "" : fmt::format("{} missed", missed),
            open == 0 ? "" : fmt::format("{} not judged", open)}),
      missed != 0);
  add(passes, scenarios, "scenarios passed", passes != scenarios);
  tiles.cells.push_back(
      {std::to_string(faults), "wrong or failed, in any engine", faults == 0 ? Tone::Plain : Tone::Bad});
  return tiles;
}

Grid engine_grid(const Report& report) {
  Grid grid{{{"Engine"}, {"Version"}, {"Driven from"}, {"Envelope"}, {"Cache"}, {"Records"}}};
  for (const std::string& engine : report.engines) {
    std::vector<std::string> versions, languages, envelopes, caches;
    std::map<Status, size_t> statuses;
    bool is_unconstrained = false, has_fault = false;
    for_each_contest(report, [&](const WorkloadReport&, const Contest& contest) {
      const Entry* entry = contest.find(engine);
      if (entry == nullptr) return;
      ++statuses[entry->status];
      if (entry->status == Status::Unavailable) return;
      add_once(versions, entry->engine_version);
      add_once(languages, entry->language);
      add_once(envelopes, entry->envelope);
      add_once(caches, entry->cache);
      is_unconstrained |= entry->is_unconstrained();
      has_fault |= entry->is_fault();
    });
    std::vector<std::string> counts;
    for (const auto& [status, count] : statuses)
      counts.push_back(fmt::format("{} {}", count, name_of(status)));
    grid.rows.push_back({{engine},
                         {join(versions)},
                         {join(languages)},
                         {join(envelopes), "", is_unconstrained ? Tone::Bad : Tone::Plain},
                         {join(caches)},
                         {join(counts), "", has_fault ? Tone::Bad : Tone::Plain}});
  }
  return grid;
}

Grid mean_grid(const Report& report) {
  std::vector<RecordedMean> means;
  for (const SuiteReport& suite : report.suites) means.push_back(suite_mean(suite));
  std::erase_if(means, [](const RecordedMean& mean) { return !mean.ratio; });
  std::ranges::copy_if(report.means, std::back_inserter(means),
                       [](const RecordedMean& mean) { return mean.variants != 0; });
  Grid grid{
      {{"Geometric mean"}, {"Variants", true}, {"Ratio", true}, {"Target"}, {"Worst", true}, {"Worst in"}}};
  for (const RecordedMean& mean : means) {
    grid.rows.push_back({{mean.group},
                         {fmt::format("{:.0f}", mean.variants)},
                         marked_ratio(mean.ratio),
                         target_cell(mean.target, ""),
                         marked_ratio(mean.worst_ratio),
                         {mean.worst}});
  }
  return grid;
}

Grid problem_grid(const Report& report) {
  struct Problem {
    const Entry* example;
    std::vector<std::string> places;
  };
  std::vector<Problem> problems;
  for_each_contest(report, [&](const WorkloadReport& workload, const Contest& contest) {
    for (const Entry& entry : contest.entries) {
      if (entry.status == Status::Ok &&
          (entry.metric == Metric::Scenario ? entry.passed : entry.reason.empty()))
        continue;
      auto problem = std::ranges::find_if(problems, [&](const Problem& one) {
        return one.example->engine == entry.engine && one.example->status == entry.status &&
               one.example->reason == entry.reason;
      });
      if (problem == problems.end()) problem = problems.insert(problem, {&entry, {}});
      problem->places.push_back(workload.name + " " + contest.variant);
    }
  });
  Grid grid{{{"Engine"}, {"Problem"}, {"Where"}, {"Reason"}}};
  for (const auto& [entry, places] : problems) {
    grid.rows.push_back(
        {{entry->engine},
         {entry->status == Status::Ok ? "fell short" : std::string(name_of(entry->status)), "",
          entry->status == Status::Unavailable ? Tone::Plain : Tone::Bad},
         {places.front(), places.size() == 1 ? "" : fmt::format("and {} more", places.size() - 1)},
         {entry->reason}});
  }
  return grid;
}

}  // namespace skerry::bench::publish
