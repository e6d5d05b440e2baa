#include "report/terminal.h"

#include <fmt/format.h>

namespace skerry::bench {
namespace {

using Verdict = Comparison::Verdict;

std::string format_time(double time) {
  const char* unit = "ns";
  for (const char* larger : {"us", "ms", "s "}) {
    if (time < 999.5) break;
    time /= 1000;
    unit = larger;
  }
  return fmt::format("{:.{}f} {}", time, time < 9.995 ? 2 : time < 99.95 ? 1 : 0, unit);
}

std::string format_figure(const Record& record) {
  const Outcome& outcome = record.outcome;
  if (outcome.status == Status::NotApplicable) return "-     ";
  if (outcome.status != Status::Ok) return fmt::format("{}     ", name_of(outcome.status));
  if (record.variant.metric == Variant::Metric::Size) {
    return fmt::format("{:.2f} MB     ", static_cast<double>(outcome.figures.disk_bytes) / kMebibyte);
  }
  return fmt::format("{} {:3.0f}%", format_time(outcome.median_ns()), 100 * outcome.spread());
}

std::string_view format_verdict(const Comparison& comparison) {
  if (comparison.verdict == Verdict::Met) return "met";
  if (comparison.verdict == Verdict::Missed) return "MISSED";
  if (comparison.verdict == Verdict::NotJudged) return "not judged";
  return comparison.ratio && *comparison.ratio < 1 ? "loss" : "";
}

}  // namespace

void TerminalTable::print_heading(const Workload& workload, std::span<const Record> records) {
  if (workload_.empty()) {
    out_ << "Median time per operation, with the range of the repetitions as a share of it.\n"
            "The ratio is the best peer's figure over Skerry's: above 1, Skerry wins.\n";
  }
  workload_ = workload.name;
  out_ << fmt::format("\n{}: {}\n{:32}", workload.name, workload.summary, "");
  for (const Record& record : records) out_ << fmt::format("{:>12}     ", record.engine);
  out_ << fmt::format("{:>9}{:>8}\n", "ratio", "target");
}

void TerminalTable::add(const Workload& workload, std::span<const Record> records,
                        const Comparison& comparison) {
  if (workload.name != workload_) print_heading(workload, records);
  const Variant& variant = records.front().variant;
  std::string line = fmt::format("  {:30}", variant.name);
  for (const Record& record : records) {
    line += fmt::format("{:>17}", format_figure(record));
    const Outcome& outcome = record.outcome;
    if (outcome.status == Status::Ok || outcome.status == Status::NotApplicable) continue;
    const std::string place = outcome.is_fault() ? fmt::format(" in {} {}", workload.name, variant.name) : "";
    std::string note =
        fmt::format("{} {}{}: {}", record.engine, name_of(outcome.status), place, outcome.message);
    if (std::ranges::count(notes_, note) == 0) notes_.push_back(std::move(note));
  }
  line +=
      fmt::format("{:>9}{:>8}  {}", comparison.ratio ? fmt::format("{:.2f}x", *comparison.ratio) : "",
                  variant.target ? fmt::format("{:g}x", *variant.target) : "", format_verdict(comparison));
  out_ << line.substr(0, line.find_last_not_of(' ') + 1) << std::endl;
  ++verdicts_[comparison.verdict];
}

void TerminalTable::finish() {
  out_ << '\n';
  for (const std::string& note : notes_) out_ << note << '\n';
  out_ << fmt::format("Targets: {} met, {} missed", verdicts_[Verdict::Met], verdicts_[Verdict::Missed]);
  if (verdicts_[Verdict::NotJudged] != 0) {
    out_ << fmt::format(", {} not judged because an engine did not run", verdicts_[Verdict::NotJudged]);
  }
  out_ << ".\n";
}

}  // namespace skerry::bench
