#include "publish/outline.h"

#include <algorithm>

#include "publish/grids.h"
#include "publish/overview.h"
#include "publish/shard_grids.h"
#include "publish/text.h"

namespace skerry::bench::publish {
namespace {

bool is_shard(const SuiteReport& suite) { return suite.name == "shard"; }

void add_grid(Document& document, Grid grid) {
  if (!grid.rows.empty()) document.emplace_back(std::move(grid));
}

Paragraph legend(const Report& report, bool has_spreads) {
  return {"A ratio is the best peer's time or size over that of " + report.baseline +
          ", which loses below 1x." +
          (has_spreads
               ? " Times are medians per operation, and ~ gives the range of the repetitions over the median."
               : "")};
}

void add_overview(Document& document, const Report& report, const std::optional<Chart>& headline) {
  for (const std::string& warning : report.warnings) document.emplace_back(Paragraph{warning, true});
  document.emplace_back(score_tiles(report));
  if (headline) document.emplace_back(Gallery{{*headline}});
  add_grid(document, engine_grid(report));
  add_grid(document, problem_grid(report));
  add_grid(document, mean_grid(report));
}

/// Names the bad news that the summary's tables have no cell for.
void add_unlisted(Document& document, const SuiteReport& suite) {
  std::vector<std::string> losses;
  std::vector<std::string> overheads;
  for (const WorkloadReport& workload : suite.workloads) {
    for (const Contest& contest : workload.contests) {
      const std::string place = workload.name + " " + contest.variant;
      if (contest.is_left_to_curve && contest.is_loss())
        losses.push_back(place + " " + ratio_text(*contest.ratio));
      for (const Entry& entry : contest.entries) {
        if (entry.overhead && entry.overhead->verdict == Verdict::Missed)
          overheads.push_back(entry.engine + " in " + place);
      }
    }
  }
  if (!losses.empty())
    document.emplace_back(Paragraph{"Further losses, on the curves: " + join(losses, "; ") + "."});
  if (!overheads.empty()) {
    document.emplace_back(
        Paragraph{"Missed targets for a binding's overhead: " + join(overheads, "; ") + "."});
  }
}

void add_summary(Document& document, const Report& report, const SuiteReport& suite) {
  if (suite.is_broad()) {
    for (Grid& grid : variant_grids(report, suite)) add_grid(document, std::move(grid));
  } else if (Grid times = state_grid(report, suite, Metric::Time); !times.rows.empty()) {
    document.emplace_back(
        Paragraph{"Each state of the data has a column of ratios. Times and sizes are for the first state in "
                  "the row."});
    add_grid(document, std::move(times));
  }
  add_grid(document, state_grid(report, suite, Metric::Size));
  add_grid(document, outcome_grid(report, suite));
  add_unlisted(document, suite);
}

void add_workloads(Document& document, const Report& report, const SuiteReport& suite, const Charts& charts) {
  for (const WorkloadReport& workload : suite.workloads) {
    std::vector<Chart> curves = charts.of(suite, workload);
    // Where there are many, the suite's summary stands for them.
    const bool is_folded = suite.is_broad() || (curves.empty() && suite.workloads.size() > 3);
    document.emplace_back(Heading{3, workload.name, workload.summary, is_folded});
    if (!curves.empty()) document.emplace_back(Gallery{std::move(curves)});
    add_grid(document, workload_grid(report, workload));
    for (const Contest& contest : workload.contests) {
      if (contest.metric() == Metric::Scenario) add_grid(document, scenario_grid(report, contest));
    }
  }
}

void add_runs(Document& document, const Report& report) {
  document.emplace_back(Heading{2, "Runs"});
  for (size_t i = 0; i < report.runs.size(); ++i) {
    const RunFacts& run = report.runs[i];
    document.emplace_back(Heading{3, "Run " + std::to_string(i + 1), run.command, true});
    Grid grid{{{"Fact"}, {"Value"}}};
    for (const auto& [name, value] : run.all) grid.rows.push_back({{name}, {value}});
    add_grid(document, std::move(grid));
  }
}

}  // namespace

Document full_outline(const Report& report, const Charts& charts) {
  Document document = {Heading{2, "Overview"}, legend(report, true)};
  add_overview(document, report, charts.headline);
  if (!charts.headline) document.emplace_back(List{report.caption()});
  for (const SuiteReport& suite : report.suites) {
    document.emplace_back(Heading{2, suite.name});
    if (is_shard(suite)) {
      add_shard_figures(document, suite, /*has_every_cell=*/true);
      continue;
    }
    add_summary(document, report, suite);
    add_workloads(document, report, suite, charts);
  }
  add_runs(document, report);
  return document;
}

Document terminal_outline(const Report& report) {
  Document document = {legend(report, true)};
  for (const SuiteReport& suite : report.suites) {
    document.emplace_back(Heading{2, suite.name});
    if (is_shard(suite)) {
      add_shard_figures(document, suite, /*has_every_cell=*/false);
      continue;
    }
    add_workloads(document, report, suite, {});
  }
  document.emplace_back(Heading{2, "Overview"});
  document.emplace_back(List{report.caption()});
  add_overview(document, report, {});
  return document;
}

Document compact_outline(const Report& report, const Charts& charts) {
  Document document = {legend(report, false)};
  add_overview(document, report, charts.headline);
  document.emplace_back(List{report.caption()});
  for (const SuiteReport& suite : report.suites) {
    document.emplace_back(Heading{3, "Figures for " + suite.name});
    if (is_shard(suite)) {
      add_shard_figures(document, suite, /*has_every_cell=*/false);
      continue;
    }
    add_summary(document, report, suite);
    Gallery links{{}, true};
    for (const WorkloadReport& workload : suite.workloads) {
      std::ranges::move(charts.of(suite, workload), std::back_inserter(links.charts));
    }
    if (!links.charts.empty()) document.emplace_back(std::move(links));
  }
  return document;
}

}  // namespace skerry::bench::publish
