#include "harness/selection.h"

#include <algorithm>
#include <stdexcept>

namespace skerry::bench {
namespace {

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

void check_names(const std::string& kind, const std::vector<std::string>& selection,
                 const std::vector<std::string>& known) {
  for (const std::string& name : selection) {
    if (contains(known, name)) continue;
    std::string message = "unknown " + kind + " '" + name + "'; choose from";
    for (const std::string& choice : known) message += " " + choice;
    throw std::invalid_argument(message);
  }
}

/// The workload's jobs, cut down to the selected variants.
std::vector<Job> plan_selected(const Workload& workload, const RunOptions& options) {
  if (!options.workloads.empty() && !contains(options.workloads, workload.name)) return {};
  std::vector<Job> jobs = workload.plan(options);
  for (Job& job : jobs) {
    std::erase_if(job.cases, [&](const Case& one) { return !options.selects(one.variant.name); });
    for (Case& one : job.cases) {
      Variant& variant = one.variant;
      if (variant.form.empty()) variant.form = variant.name;
      if (options.sizes.size() > 1 && variant.curves.empty() && variant.state != State::BeyondMemory) {
        variant.curves.push_back({variant.form + "/" + std::string(name_of(variant.state)), "rows",
                                  static_cast<double>(job.rows)});
      }
    }
  }
  std::erase_if(jobs, [](const Job& job) { return job.cases.empty(); });
  return jobs;
}

}  // namespace

std::string reason_to_sit_out(const Engine& engine, const Workload& workload) {
  using enum Workload::Needs;
  const Workload::Needs needs = workload.needs;
  if (engine.is_binding) return workload.measures_bindings ? "" : "the workload does not measure bindings";
  if (needs == VectorSearch) return engine.can.vector_search ? "" : "it does not search vectors";
  if (needs == TextSearch) return engine.can.text_search ? "" : "it does not search text";
  if (needs == HybridSearch) return engine.can.hybrid_search ? "" : "it does not search both at once";
  if (needs == NoteSearch) return engine.can.note_search ? "" : "it does not index notes";
  if (needs == NoteProgram) return engine.can.note_program ? "" : "it has no program that searches notes";
  if (needs == Router) return engine.can.router ? "" : "it has no shard router";
  if (needs == Graph) return engine.graph ? "" : "it does not work on graphs";
  if (needs == Parquet) return engine.can.parquet ? "" : "it does not read Parquet";
  if (needs == FileTool) return engine.file_tool ? "" : "it has no program for queries over files";
  if (!engine.can.sql && engine.graph) return "it only works on graphs";
  if (!engine.can.sql) return engine.can.parquet ? "it only reads Parquet" : "it only searches";
  if (needs == Shell) return engine.shell ? "" : "it has no shell to start";
  if (needs == Sql) return "";
  if (!engine.can.transactions) return "it is not meant for single rows";
  if (needs == Transactions) return "";
  if (!engine.can.connections) return "it cannot have several connections to a database";
  if (needs == Connections) return "";
  if (engine.is_adapter)
    return "the workload is timed from outside, which would charge it for its adapter's pipe";
  if (needs == OutsideTiming) return "";
  return engine.can.embedded_sqlite ? "" : "the workload needs SQLite's whole dialect, in the same process";
}

bool is_regular(const Engine& engine, const std::string& suite) {
  return !engine.suites || contains(*engine.suites, suite);
}

std::vector<PlannedJob> plan_run(std::span<const Suite> suites, std::span<const Engine> engines,
                                 const RunOptions& options) {
  std::vector<std::string> engine_names;
  for (const Engine& engine : engines) engine_names.push_back(engine.name);
  check_names("engine", options.engines, engine_names);

  std::vector<std::string> workload_names;
  std::vector<PlannedJob> plan;
  for (const Suite& suite : suites) {
    std::vector<const Engine*> selected;
    for (const Engine& engine : engines) {
      if (options.engines.empty() ? is_regular(engine, suite.name) : contains(options.engines, engine.name))
        selected.push_back(&engine);
    }
    for (const Workload& workload : suite.workloads) {
      workload_names.push_back(workload.name);
      // Engines that search and engines that run SQL would only fill each other's tables with blanks.
      std::vector<const Engine*> listed = selected;
      std::erase_if(listed, [&](const Engine* engine) {
        return workload.is_specialized() ? !takes_part(*engine, workload) : !engine->can.sql;
      });
      if (listed.empty() && !selected.empty()) continue;
      for (Job& job : plan_selected(workload, options))
        plan.push_back({&suite, &workload, std::move(job), listed});
    }
  }
  check_names("workload", options.workloads, workload_names);
  if (plan.empty())
    throw std::invalid_argument(
        "none of the selected workloads runs in the selected states and variants, on these engines");
  return plan;
}

}  // namespace skerry::bench
