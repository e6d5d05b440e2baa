#include "publish/grids.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "publish/text.h"

namespace skerry::bench::publish {
namespace {

using Tone = Cell::Tone;

Cell detailed_cell(const Contest& contest, const Entry* entry) {
  Cell cell = entry_cell(entry);
  if (entry == nullptr || !entry->cost) return cell;
  std::string overhead;
  if (entry->overhead) {
    const bool is_missed = entry->overhead->verdict == Verdict::Missed;
    overhead = fmt::format("adds {:.0f}%{}", 100 * entry->overhead->share, is_missed ? ", MISSED" : "");
    if (is_missed) cell.tone = Tone::Bad;
  } else if (std::ranges::none_of(contest.entries, [&](const Entry& other) {
               return other.cost && !other.overhead && *other.cost < *entry->cost;
             })) {
    cell.tone = Tone::Best;
  }
  cell.note = join({cell.note, overhead, entry->spread ? fmt::format("~{:.0f}%", 100 * *entry->spread) : ""});
  return cell;
}

/// With a further digit where rounding would seem to reach 1x or the target.
std::string exact_enough_ratio(const Contest& contest) {
  const double ratio = *contest.ratio;
  for (const double mark : {1.0, contest.target.ratio.value_or(1)}) {
    if (ratio < mark && ratio >= mark - 0.005) return fmt::format("{:.3f}x", std::floor(ratio * 1000) / 1000);
  }
  return ratio_text(ratio);
}

/// The ratio with all that is wrong with it, for a table that has no column of targets.
Cell ratio_cell(const Report& report, const Contest& contest) {
  const Entry* own = contest.find(report.baseline);
  if (own == nullptr || !own->cost) return entry_cell(own);
  if (!contest.ratio) return {"no peer", "", Tone::Muted};
  const Target& target = contest.target;
  std::string miss;
  if (target.ratio && target.verdict == Verdict::Missed) {
    const bool is_by_quality = own->modularity && *contest.ratio >= *target.ratio;
    miss = is_by_quality ? "lower modularity" : fmt::format("misses {:g}x", *target.ratio);
  } else if (target.ratio && target.verdict == Verdict::NotJudged && *contest.ratio < *target.ratio) {
    miss = fmt::format("below {:g}x", *target.ratio);
  }
  const std::string note = join({contest.is_loss() ? "loss" : "", miss});
  return {exact_enough_ratio(contest), note, note.empty() ? Tone::Plain : Tone::Bad};
}

Cell peer_cell(const Contest& contest) {
  if (contest.peer.empty()) return {};
  Cell cell = entry_cell(contest.find(contest.peer));
  cell.text = contest.peer + " " + cell.text;
  return cell;
}

/// Those that have an entry in any of the contests.
std::vector<std::string> engines_in(const Report& report, const std::vector<const Contest*>& contests) {
  std::vector<std::string> engines = report.engines;
  std::erase_if(engines, [&](const std::string& engine) {
    return std::ranges::none_of(contests, [&](const Contest* one) { return one->find(engine) != nullptr; });
  });
  return engines;
}

void add_columns(Grid& grid, const std::vector<std::string>& names) {
  for (const std::string& name : names) grid.columns.push_back({name, true});
}

void drop_empty_columns(Grid& grid) {
  for (size_t i = grid.columns.size(); i-- > 1;) {
    if (!std::ranges::all_of(grid.rows, [&](const std::vector<Cell>& row) { return row[i].text.empty(); }))
      continue;
    grid.columns.erase(grid.columns.begin() + static_cast<ptrdiff_t>(i));
    for (std::vector<Cell>& row : grid.rows) row.erase(row.begin() + static_cast<ptrdiff_t>(i));
  }
}

std::string state_column(const Contest& contest) {
  return contest.is_standard() ? std::string(name_of(State::Loaded)) : contest.state();
}

}  // namespace

Cell entry_cell(const Entry* entry) {
  if (entry == nullptr) return {};
  if (entry->status != Status::Ok) {
    return {std::string(name_of(entry->status)), "", entry->is_fault() ? Tone::Bad : Tone::Muted};
  }
  const std::string terms =
      join({entry->is_unconstrained() ? "unconstrained" : "",
            entry->cache.empty() || entry->cache == "warm" ? "" : entry->cache + " cache",
            entry->recall ? fmt::format("recall {:.4g}", *entry->recall) : "",
            entry->modularity ? fmt::format("modularity {:.5f}", *entry->modularity) : ""});
  if (entry->only_measures) return {"measured", terms};
  if (entry->metric == Metric::Scenario) {
    return {entry->passed ? "pass" : "FAIL", terms, entry->passed ? Tone::Plain : Tone::Bad};
  }
  return {entry->metric == Metric::Size ? size_text(*entry->cost) : time_text(*entry->cost), terms};
}

std::string detail_label(const std::string& name) {
  std::string label = name.ends_with("_ns") || name.ends_with("_bytes") || name.ends_with("_share")
                          ? name.substr(0, name.rfind('_'))
                          : name;
  std::ranges::replace(label, '_', ' ');
  return label;
}

Cell detail_cell(const Entry& entry, const std::string& name) {
  const auto detail = std::ranges::find(entry.details, name, &Detail::name);
  if (detail == entry.details.end()) return {};
  const double value = detail->value;
  if (name.ends_with("_ns")) return {time_text(value)};
  if (name.ends_with("_bytes")) return {size_text(value)};
  if (name.ends_with("_ratio")) return {ratio_text(value)};
  return {std::abs(value) < 1000 ? fmt::format("{:.4g}", value) : fmt::format("{:.0f}", value)};
}

Cell target_cell(const Target& target, const std::string& best_peer) {
  if (!target.ratio || target.verdict == Verdict::NoTarget) return {};
  const std::string aim = fmt::format("{:g}x", *target.ratio);
  const std::string note = target.peer.empty() || target.peer == best_peer ? "" : "over " + target.peer;
  if (target.verdict == Verdict::Met) return {aim + " met", note};
  if (target.verdict == Verdict::Missed) return {aim + " MISSED", note, Tone::Bad};
  return {aim + " not judged", note, Tone::Muted};
}

Grid workload_grid(const Report& report, const WorkloadReport& workload) {
  std::vector<const Contest*> contests;
  for (const Metric metric : {Metric::Time, Metric::Size}) {
    for (const Contest& contest : workload.contests) {
      if (contest.metric() == metric) contests.push_back(&contest);
    }
  }
  const std::vector<std::string> engines = engines_in(report, contests);
  Grid grid{{{"Variant"}}};
  add_columns(grid, engines);
  grid.columns.insert(grid.columns.end(), {{"Ratio", true}, {"Target"}});
  for (const Contest* contest : contests) {
    std::vector<Cell> row = {{contest->variant, contest->entries.front().note}};
    for (const std::string& engine : engines) row.push_back(detailed_cell(*contest, contest->find(engine)));
    const std::string ratio = contest->ratio ? exact_enough_ratio(*contest) : "";
    row.push_back(contest->is_loss() ? Cell{ratio, "loss", Tone::Bad} : Cell{ratio});
    row.push_back(target_cell(contest->target, contest->peer));
    grid.rows.push_back(std::move(row));
  }
  drop_empty_columns(grid);
  return grid;
}

Grid scenario_grid(const Report& report, const Contest& contest) {
  const std::vector<std::string> engines = engines_in(report, {&contest});
  Grid grid{{{contest.variant}}, {{{"outcome", contest.entries.front().note}}}};
  add_columns(grid, engines);
  std::vector<std::string> names;
  for (const std::string& engine : engines) {
    grid.rows.front().push_back(entry_cell(contest.find(engine)));
    for (const Detail& detail : contest.find(engine)->details) add_once(names, detail.name);
  }
  for (const std::string& name : names) {
    std::vector<Cell> row = {{detail_label(name)}};
    for (const std::string& engine : engines) row.push_back(detail_cell(*contest.find(engine), name));
    grid.rows.push_back(std::move(row));
  }
  return grid;
}

Grid state_grid(const Report& report, const SuiteReport& suite, Metric metric) {
  const auto is_shown = [&](const Contest& one) { return one.metric() == metric && !one.is_left_to_curve; };
  std::vector<std::string> states;
  for (const State state : kAllStates) states.emplace_back(name_of(state));
  for (const WorkloadReport& workload : suite.workloads) {
    for (const Contest& contest : workload.contests) add_once(states, state_column(contest));
  }
  Grid grid{{{metric == Metric::Size ? "Size on disk" : "Time per operation"}}};
  add_columns(grid, {report.baseline, metric == Metric::Size ? "Smallest peer" : "Fastest peer"});
  const auto first_state = static_cast<ptrdiff_t>(grid.columns.size());
  add_columns(grid, states);
  for (const WorkloadReport& workload : suite.workloads) {
    for (const Contest& contest : workload.contests) {
      if (!is_shown(contest)) continue;
      const std::string label = workload.name + " " + contest.form();
      const ptrdiff_t column =
          first_state + (std::ranges::find(states, state_column(contest)) - states.begin());
      auto row = std::ranges::find_if(grid.rows, [&](const std::vector<Cell>& one) {
        return one.front().text == label && one[column].text.empty();
      });
      if (row == grid.rows.end()) {
        row = grid.rows.insert(row, {{label}, entry_cell(contest.find(report.baseline)), peer_cell(contest)});
        row->resize(grid.columns.size());
      }
      (*row)[column] = ratio_cell(report, contest);
    }
  }
  drop_empty_columns(grid);
  return grid;
}

std::vector<Grid> variant_grids(const Report& report, const SuiteReport& suite) {
  std::vector<Grid> grids;
  for (const WorkloadReport& workload : suite.workloads) {
    Grid own{{{"Workload"}}, {{{workload.name}}}};
    for (const Contest& contest : workload.contests) {
      if (contest.metric() != Metric::Time || contest.is_left_to_curve) continue;
      own.columns.push_back({contest.variant, true});
      own.rows.front().push_back(ratio_cell(report, contest));
    }
    if (own.columns.size() == 1) continue;
    const auto alike = std::ranges::find_if(grids, [&](const Grid& grid) {
      return std::ranges::equal(grid.columns, own.columns, {}, &Grid::Column::name, &Grid::Column::name);
    });
    if (alike == grids.end()) {
      grids.push_back(std::move(own));
    } else {
      alike->rows.push_back(own.rows.front());
    }
  }
  return grids;
}

Grid outcome_grid(const Report& report, const SuiteReport& suite) {
  Grid grid{{{"Scenario"}}};
  add_columns(grid, report.engines);
  grid.columns.push_back({"Measured for " + report.baseline});
  for (const WorkloadReport& workload : suite.workloads) {
    for (const Contest& contest : workload.contests) {
      if (contest.metric() != Metric::Scenario) continue;
      std::vector<Cell> row = {{workload.name + " " + contest.variant, contest.entries.front().note}};
      for (const std::string& engine : report.engines) row.push_back(entry_cell(contest.find(engine)));
      std::string& measured = row.emplace_back().text;
      const Entry* own = contest.find(report.baseline);
      for (size_t i = 0; own != nullptr && i < own->details.size(); ++i) {
        const std::string& name = own->details[i].name;
        measured += (i == 0 ? "" : ", ") + detail_label(name) + " " + detail_cell(*own, name).text;
      }
      grid.rows.push_back(std::move(row));
    }
  }
  drop_empty_columns(grid);
  return grid;
}

}  // namespace skerry::bench::publish
