#include "suites/production_checks.h"

#include <fmt/format.h>

namespace skerry::bench::production {
namespace {

constexpr double kMaxGrowth = 1.1;
constexpr size_t kQuotedSqlLetters = 100;

void require(Outcome& outcome, const std::string& name, double value, bool is_met, const char* side,
             double limit) {
  outcome.details.push_back({name, value});
  if (is_met) return;
  if (!outcome.message.empty()) outcome.message += "; ";
  outcome.message += fmt::format("{} is {:.4g}, {} {:.4g}", name, value, side, limit);
}

}  // namespace

RowHash hash_of(std::span<const Cell> row) {
  RowHash hash(0);
  for (const Cell& cell : row) cell.add_to(hash);
  return hash;
}

double Query::run(std::initializer_list<Cell> parameters, const Answer& expected) {
  const Operation operation{{parameters.begin(), parameters.size()}, 0, 0};
  double time_ns = 0;
  const Answer answer = program_->run({&operation, 1}, {&time_ns, 1});
  if (answer != expected) check_answer(answer, expected, sql_.substr(0, kQuotedSqlLetters));
  return time_ns;
}

void check_integrity(Driver& driver) {
  Query(driver, "PRAGMA integrity_check").run({}, {1, hash_of(std::array{Cell("ok")}).value()});
}

void require_at_most(Outcome& outcome, const std::string& name, double value, double limit) {
  require(outcome, name, value, value <= limit, "above", limit);
}

void require_at_least(Outcome& outcome, const std::string& name, double value, double limit) {
  require(outcome, name, value, value >= limit, "below", limit);
}

void require_flat(Outcome& outcome, const std::string& name, const Peaks& peaks) {
  outcome.details.push_back({name + "_first_half_bytes", peaks.first_half});
  outcome.details.push_back({name + "_second_half_bytes", peaks.second_half});
  require_at_most(outcome, name + "_growth_ratio", peaks.second_half / peaks.first_half, kMaxGrowth);
}

}  // namespace skerry::bench::production
