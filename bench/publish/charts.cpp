#include "publish/charts.h"

#include <algorithm>
#include <set>

#include "publish/colours.h"
#include "publish/headline.h"
#include "publish/plot.h"
#include "publish/text.h"

namespace skerry::bench::publish {
namespace {

/// A plot, and what its caption needs.
struct Draft {
  Plot plot;
  std::vector<size_t> runs = {};
  /// The points that an engine did not deliver.
  std::vector<std::string> gaps = {};
  std::vector<std::string> remarks = {};
};

void add_remark(Draft& draft, const Entry::Place& place) {
  if (place.remark.empty()) return;
  add_once(draft.remarks, "At " + count_text(place.x) + " " + place.axis + ": " + place.remark + ".");
}

/// Recall costs by how few neighbours it misses, so its knee is that of time against 1 / (1 - recall).
void mark_knee(Plot::Series& series, Plot::Kind kind) {
  std::vector<Point> costs;
  for (const Plot::Mark& mark : series.marks) {
    if (kind != Plot::Kind::Rate) {
      costs.push_back(mark.point);
    } else if (mark.point.x < 1) {
      costs.push_back({1 / (1 - mark.point.x), 1 / mark.point.y});
    }
  }
  if (const std::optional<size_t> knee = find_knee(costs)) series.marks[*knee].is_knee = true;
}

void add_series(Draft& draft, Plot::Series series, bool is_unconstrained) {
  if (series.marks.empty()) return;
  if (is_unconstrained) series.engine += " (unconstrained)";
  if (draft.plot.kind != Plot::Kind::Share) mark_knee(series, draft.plot.kind);
  draft.plot.series.push_back(std::move(series));
}

Draft draft_curve(const Report& report, const WorkloadReport& workload, const Curve& curve) {
  const Plot::Kind kind = curve.metric == Metric::Size ? Plot::Kind::Size : Plot::Kind::Time;
  const std::string suffix = "/by-" + curve.axis;
  const std::string name =
      curve.name.substr(0, curve.name.size() - (curve.name.ends_with(suffix) ? suffix.size() : 0));
  Draft draft{{kind, workload.name + " " + name + ", by " + curve.axis, curve.axis}};
  for (const auto& point : curve.points) draft.plot.xs.push_back(point.first);
  const std::vector<size_t> colours = assign_colours(report.engines);
  for (size_t i = 0; i < report.engines.size(); ++i) {
    Plot::Series series{report.engines[i], colours[i]};
    bool is_unconstrained = false;
    for (const auto& [x, index] : curve.points) {
      const Entry* entry = workload.contests[index].find(series.engine);
      if (entry == nullptr) continue;
      draft.runs.push_back(entry->run);
      is_unconstrained |= entry->is_unconstrained();
      for (const Entry::Place& place : entry->places) {
        if (place.curve == curve.name) add_remark(draft, place);
      }
      if (!entry->cost) {
        const std::string place = entry->is_fault() ? " at " + count_text(x) : "";
        add_once(draft.gaps, series.engine + " " + std::string(name_of(entry->status)) + place);
        continue;
      }
      Plot::Mark& mark = series.marks.emplace_back(Plot::Mark{{x, *entry->cost}});
      // A logarithmic axis has no zero.
      if (entry->p5_ns && entry->p95_ns)
        mark.band = {std::max(*entry->p5_ns, 1.0), std::max(*entry->p95_ns, 1.0)};
    }
    add_series(draft, std::move(series), is_unconstrained);
  }
  return draft;
}

Draft draft_sweep(const Report& report, const WorkloadReport& workload, const Contest& contest) {
  Draft draft{{Plot::Kind::Rate, workload.name + " " + contest.variant + ", by recall", "recall"}};
  const std::vector<size_t> colours = assign_colours(report.engines);
  for (size_t i = 0; i < report.engines.size(); ++i) {
    const Entry* entry = contest.find(report.engines[i]);
    if (entry == nullptr) continue;
    draft.runs.push_back(entry->run);
    if (entry->status != Status::Ok)
      draft.gaps.push_back(entry->engine + " " + std::string(name_of(entry->status)));
    std::map<double, double> best_rates;
    for (const Entry::SweepPoint& point : entry->sweep) {
      best_rates[point.recall] = std::max(best_rates[point.recall], point.ops_per_s);
    }
    Plot::Series series{entry->engine, colours[i]};
    for (const auto& [recall, rate] : best_rates) {
      series.marks.push_back({{recall, rate}});
      draft.plot.xs.push_back(recall);
    }
    add_series(draft, std::move(series), entry->is_unconstrained());
  }
  std::ranges::sort(draft.plot.xs);
  return draft;
}

/// Gathers one chart of details. A series keeps its colour in every engine, and a peer's lines are dashed.
struct DetailChart {
  Draft draft;
  std::vector<std::string> labels = {};
  /// By engine and place among the labels, and then by x.
  std::map<std::pair<std::string, size_t>, std::map<double, double>> lines = {};

  void add(const Entry& entry, const Entry::Place& place) {
    draft.runs.push_back(entry.run);
    add_remark(draft, place);
    const auto detail = std::ranges::find(entry.details, place.detail, &Detail::name);
    if (detail == entry.details.end()) {
      add_once(draft.gaps, join({entry.engine, place.series, std::string(name_of(entry.status))}, " "));
    } else if (draft.plot.kind == Plot::Kind::Share || detail->value > 0) {
      add_once(labels, place.series);
      lines[{entry.engine, std::ranges::find(labels, place.series) - labels.begin()}][place.x] =
          detail->value;
    }
  }

  /// It has no series unless there are two values of x.
  Draft finish(const std::string& baseline) {
    std::set<double> xs;
    for (const auto& [key, points] : lines) {
      const auto& [engine, label] = key;
      Plot::Series series{join({engine, labels[label]}, " "), label % kEngineColours, {}, engine != baseline};
      for (const auto& [x, y] : points) {
        series.marks.push_back({{x, y}});
        xs.insert(x);
      }
      add_series(draft, std::move(series), false);
    }
    draft.plot.xs.assign(xs.begin(), xs.end());
    if (xs.size() < 2) draft.plot.series.clear();
    return draft;
  }
};

/// A detail's name ends in its unit.
Plot detail_plot(const std::string& title, const Entry::Place& place) {
  const bool is_share = place.detail.ends_with("_share");
  const Plot::Kind kind = is_share                           ? Plot::Kind::Share
                          : place.detail.ends_with("_bytes") ? Plot::Kind::Size
                                                             : Plot::Kind::Time;
  return {kind, title, place.axis, {}, {}, is_share ? "From 0 to 1." : "Lower is better."};
}

std::vector<Draft> draft_details(const Report& report, const WorkloadReport& workload) {
  std::map<std::string, DetailChart> charts;
  for (const Contest& contest : workload.contests) {
    for (const Entry& entry : contest.entries) {
      for (const Entry::Place& place : entry.places) {
        if (place.detail.empty()) continue;
        const std::string title = workload.name + " " + place.curve + ", by " + place.axis;
        charts.try_emplace(title, DetailChart{{detail_plot(title, place)}}).first->second.add(entry, place);
      }
    }
  }
  std::vector<Draft> drafts;
  for (auto& chart : charts) drafts.push_back(chart.second.finish(report.baseline));
  return drafts;
}

std::vector<Draft> draft_all(const Report& report, const WorkloadReport& workload) {
  std::vector<Draft> drafts = draft_details(report, workload);
  for (const Curve& curve : workload.curves) drafts.push_back(draft_curve(report, workload, curve));
  const Contest* last = nullptr;
  for (const Contest& contest : workload.contests) {
    // Variants that read one sweep at several levels of recall share its chart.
    if (last != nullptr &&
        std::ranges::equal(contest.entries, last->entries, {}, &Entry::sweep, &Entry::sweep)) {
      continue;
    }
    last = &contest;
    drafts.push_back(draft_sweep(report, workload, contest));
  }
  std::erase_if(drafts, [](const Draft& draft) { return draft.plot.series.empty(); });
  return drafts;
}

}  // namespace

std::vector<Chart> Charts::of(const SuiteReport& suite, const WorkloadReport& workload) const {
  const auto found = curves.find({suite.name, workload.name});
  return found == curves.end() ? std::vector<Chart>() : found->second;
}

Charts draw_charts(const Report& report) {
  Charts charts{draw_headline(report), {}};
  std::set<std::string> names = {"headline"};
  for (const SuiteReport& suite : report.suites) {
    for (const WorkloadReport& workload : suite.workloads) {
      for (const Draft& draft : draft_all(report, workload)) {
        Chart chart = draw_plot(draft.plot);
        const std::string stem = slug(suite.name + " " + chart.title);
        chart.name = stem;
        for (int copy = 2; !names.insert(chart.name).second; ++copy)
          chart.name = stem + "-" + std::to_string(copy);
        chart.caption = report.caption(draft.runs);
        chart.caption.insert(chart.caption.begin(), draft.remarks.begin(), draft.remarks.end());
        if (!draft.gaps.empty())
          chart.caption.insert(chart.caption.begin(), "No figure: " + join(draft.gaps) + ".");
        charts.curves[{suite.name, workload.name}].push_back(std::move(chart));
      }
    }
  }
  return charts;
}

}  // namespace skerry::bench::publish
