#include "report/terminal.h"

#include <fmt/format.h>

#include "report/units.h"

namespace skerry::bench {
namespace {

using Verdict = Comparison::Verdict;

/// A detail's name without its unit, and its value with it.
std::pair<std::string, std::string> format_detail(const Detail& detail) {
  const std::string& name = detail.name;
  const std::string stem = name.substr(0, name.rfind('_'));
  if (name.ends_with("_ns")) return {stem, format_time(detail.value)};
  if (name.ends_with("_bytes")) return {stem, format_size(detail.value)};
  if (name.ends_with("_ratio")) return {name, fmt::format("{:.2f}x", detail.value)};
  if (name.ends_with("_share")) return {stem, fmt::format("{:.4f}", detail.value)};
  return {name, fmt::format("{:.0f}", detail.value)};
}

std::string format_figure(const Record& record) {
  const Outcome& outcome = record.outcome;
  if (outcome.status == Status::NotApplicable) return "-     ";
  if (outcome.status != Status::Ok) return fmt::format("{}     ", name_of(outcome.status));
  if (record.variant.only_measures) return "measured     ";
  if (record.variant.metric == Variant::Metric::Scenario) return outcome.passed() ? "pass     " : "FAIL     ";
  if (record.variant.metric == Variant::Metric::Size) {
    return format_size(static_cast<double>(outcome.figures.disk_bytes)) + "     ";
  }
  if (record.variant.is_paced) return format_time(record.cost_ns()) + " p50 ";
  return fmt::format("{} {:3.0f}%", format_time(outcome.median_ns()), 100 * outcome.spread());
}

std::string format_memory(std::span<const Record> records) {
  std::string line = fmt::format("    {:28}", "peak memory, spill");
  for (const Record& record : records) {
    const Figures& figures = record.outcome.figures;
    line += fmt::format("{:>17}", record.outcome.status != Status::Ok
                                      ? ""
                                      : fmt::format("{}, {} MB", figures.peak_rss_bytes / kMebibyte,
                                                    figures.spill_bytes.value_or(0) / kMebibyte));
  }
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

std::string format_modularity(std::span<const Record> records) {
  std::string line = fmt::format("    {:28}", "modularity");
  for (const Record& record : records) {
    const std::optional<double> modularity = record.outcome.figures.modularity;
    line += fmt::format("{:>12}     ", modularity ? fmt::format("{:.5f}", *modularity) : "");
  }
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

std::string format_target(std::optional<double> target) {
  return target ? fmt::format("{:g}x", *target) : "";
}

std::string_view format_verdict(const Comparison& comparison) {
  if (comparison.verdict == Verdict::Met) return "met";
  if (comparison.verdict == Verdict::Missed) return "MISSED";
  if (comparison.verdict == Verdict::NotJudged) return "not judged";
  return comparison.ratio && *comparison.ratio < 1 ? "loss" : "";
}

}  // namespace

void TerminalTable::print_heading(const Workload& workload, std::span<const Record> records) {
  const bool is_scenario = records.front().variant.metric == Variant::Metric::Scenario;
  if (!is_scenario && !has_legend_) {
    has_legend_ = true;
    out_ << "Median time per operation, with the range of the repetitions as a share of it.\n"
            "The ratio is the best peer's figure over Skerry's: above 1, Skerry wins.\n";
  }
  workload_ = workload.name;
  out_ << fmt::format("\n{}: {}\n{:32}", workload.name, workload.summary, "");
  for (const Record& record : records) out_ << fmt::format("{:17}", fmt::format("{:>12}", record.engine));
  out_ << fmt::format("{:>9}{:>8}\n", is_scenario ? "" : "ratio", "target");
}

void TerminalTable::print_details(std::span<const Record> records) {
  const auto finished =
      std::ranges::find(records, Status::Ok, [](const Record& one) { return one.outcome.status; });
  if (finished == records.end()) return;
  for (const Detail& detail : finished->outcome.details) {
    // One that only breaks another down is left to the reports.
    if (detail.name.find(": ") != std::string::npos) continue;
    std::string line = fmt::format("    {:28}", format_detail(detail).first);
    for (const Record& record : records) {
      const std::vector<Detail>& details = record.outcome.details;
      const auto own = std::ranges::find(details, detail.name, &Detail::name);
      line += fmt::format("{:>12}     ", own != details.end() ? format_detail(*own).second : "");
    }
    out_ << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
  if (!finished->variant.note.empty()) out_ << "    (" << finished->variant.note << ")\n";
  out_.flush();
}

void TerminalTable::add(const Workload& workload, std::span<const Record> records,
                        const Comparison& comparison) {
  if (workload.name != workload_) print_heading(workload, records);
  const Variant& variant = records.front().variant;
  std::string line = fmt::format("  {:30}", variant.name);
  for (const Record& record : records) {
    line += fmt::format("{:>17}", format_figure(record));
    const Outcome& outcome = record.outcome;
    if (outcome.message.empty() || outcome.status == Status::NotApplicable) continue;
    const bool fell_short = outcome.status == Status::Ok;
    const std::string place =
        outcome.is_fault() || fell_short ? fmt::format(" in {} {}", workload.name, variant.name) : "";
    std::string note =
        fmt::format("{} {}{}: {}", record.engine, fell_short ? "fell short" : name_of(outcome.status), place,
                    outcome.message);
    if (std::ranges::count(notes_, note) == 0) notes_.push_back(std::move(note));
  }
  line += fmt::format("{:>9}{:>8}  {}", format_ratio(comparison.ratio), format_target(variant.target),
                      format_verdict(comparison));
  out_ << line.substr(0, line.find_last_not_of(' ') + 1) << '\n' << std::flush;
  for (const Comparison::Overhead& overhead : comparison.overheads) {
    out_ << fmt::format("    {} adds {:.0f}%, {:.0f} ns: {}\n", overhead.binding, 100 * overhead.share,
                        overhead.extra_ns, overhead.verdict == Verdict::Met ? "met" : "MISSED");
    ++verdicts_[overhead.verdict];
  }
  if (variant.metric == Variant::Metric::Scenario || variant.is_paced) print_details(records);
  if (variant.shows_memory) out_ << format_memory(records) << '\n';
  if (std::ranges::any_of(records,
                          [](const Record& one) { return one.outcome.figures.modularity.has_value(); }))
    out_ << format_modularity(records) << '\n';
  ++verdicts_[comparison.verdict];
}

void TerminalTable::finish(std::span<const Mean> means) {
  if (!means.empty()) {
    out_ << fmt::format("\n{:38}{:>9}{:>9}{:>8}{:12}{:>8}\n", "Geometric means", "variants", "ratio",
                        "target", "", "worst");
  }
  for (const Mean& mean : means) {
    out_ << fmt::format("  {:36}{:9}{:>9}{:>8}  {:10}{:>8}  {}\n", mean.group.name, mean.count,
                        format_ratio(mean.comparison.ratio), format_target(mean.group.target),
                        format_verdict(mean.comparison), format_ratio(mean.worst_ratio), mean.worst);
    ++verdicts_[mean.comparison.verdict];
  }
  out_ << '\n';
  for (const std::string& note : notes_) out_ << note << '\n';
  out_ << fmt::format("Targets: {} met, {} missed", verdicts_[Verdict::Met], verdicts_[Verdict::Missed]);
  if (verdicts_[Verdict::NotJudged] != 0) {
    out_ << fmt::format(
        ", {} not judged, which takes every peer and workload, 3 repetitions and a warm cache",
        verdicts_[Verdict::NotJudged]);
  }
  out_ << ".\n";
}

}  // namespace skerry::bench
