#pragma once

#include <vector>

#include "publish/document.h"
#include "publish/report.h"

// The tables of a suite's figures. Any may come out with no rows.
namespace skerry::bench::publish {

/// A row for each variant with times or sizes, and a column for each engine.
Grid workload_grid(const Report& report, const WorkloadReport& workload);
/// A scenario's outcome, and then a row for each of its details.
Grid scenario_grid(const Report& report, const Contest& contest);

/// A row for each form, and a column of ratios for each state. It leaves to the curves what they show.
Grid state_grid(const Report& report, const SuiteReport& suite, Metric metric);
/// For a broad suite: a row for each workload, and a column of ratios for each variant. Workloads with
/// different variants go in different grids.
std::vector<Grid> variant_grids(const Report& report, const SuiteReport& suite);
/// A row for each scenario, a column for each engine, and one for the baseline's details.
Grid outcome_grid(const Report& report, const SuiteReport& suite);

/// An engine's figure or outcome, noting any terms that are not the usual ones.
Cell entry_cell(const Entry* entry);
/// A detail's name ends in its unit, unless it is a count.
std::string detail_label(const std::string& name);
Cell detail_cell(const Entry& entry, const std::string& name);
/// As in "met 2x", or empty.
Cell target_cell(const Target& target, const std::string& best_peer);

}  // namespace skerry::bench::publish
