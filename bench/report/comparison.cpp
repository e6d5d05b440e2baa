#include "report/comparison.h"

#include "harness/selection.h"

namespace skerry::bench {
namespace {

const Record* find(std::span<const Record> records, std::string_view engine) {
  const auto found = std::ranges::find(records, engine, &Record::engine);
  return found == records.end() ? nullptr : &*found;
}

std::optional<double> cost(const Record* record) {
  if (record == nullptr || record->outcome.status != Status::Ok) return std::nullopt;
  if (record->variant.metric == Variant::Metric::Time) return record->cost_ns();
  return static_cast<double>(record->outcome.figures.disk_bytes);
}

bool has_lower_modularity(const Record& own, const Record& peer) {
  // Equal communities may differ by the rounding of a mean.
  constexpr double kRounding = 1e-9;
  return own.outcome.figures.modularity.value_or(0) < peer.outcome.figures.modularity.value_or(0) - kRounding;
}

Comparison::Overhead judge_binding(const std::string& name, double binding_ns, double own_ns) {
  constexpr double kMostShare = 0.15;
  constexpr double kMostExtraNs = 100;
  const double extra_ns = binding_ns - own_ns;
  const bool is_met = extra_ns <= std::max(kMostShare * own_ns, kMostExtraNs);
  return {name, extra_ns / own_ns, extra_ns, is_met ? Comparison::Verdict::Met : Comparison::Verdict::Missed};
}

}  // namespace

std::string_view name_of(Comparison::Verdict verdict) {
  constexpr std::string_view kNames[] = {"no_target", "met", "missed", "not_judged"};
  return kNames[static_cast<size_t>(verdict)];
}

Comparison compare(const Workload& workload, std::span<const Record> records, std::span<const Engine> engines,
                   bool may_judge) {
  using Verdict = Comparison::Verdict;
  const Variant& variant = records.front().variant;
  Comparison comparison;
  const Record* subject = find(records, kSubject);
  if (variant.metric == Variant::Metric::Scenario) {
    if (subject != nullptr && !variant.only_measures)
      comparison.verdict = subject->outcome.passed() ? Verdict::Met : Verdict::Missed;
    return comparison;
  }
  const std::optional<double> own = cost(subject);
  std::optional<double> best;
  bool every_peer_ran = true;
  for (const Engine& engine : engines) {
    if (engine.name == kSubject || !takes_part(engine, workload)) continue;
    if (engine.is_binding) {
      const std::optional<double> time = cost(find(records, engine.name));
      if (own && time && variant.metric == Variant::Metric::Time) {
        comparison.overheads.push_back(judge_binding(engine.name, *time, *own));
      }
      continue;
    }
    if (!variant.target_peers.empty() && std::ranges::count(variant.target_peers, engine.name) == 0) continue;
    const std::optional<double> peer_cost = cost(find(records, engine.name));
    const Record* peer = find(records, engine.name);
    const bool sat_out = peer != nullptr && peer->outcome.status == Status::NotApplicable;
    every_peer_ran &= peer_cost || sat_out || !is_regular(engine, records.front().suite);
    if (peer_cost && (!best || *peer_cost < *best)) {
      best = peer_cost;
      comparison.peer = engine.name;
    }
  }
  if (own && best) comparison.ratio = *best / *own;

  if (!variant.target) return comparison;
  if (subject != nullptr && subject->outcome.is_fault()) {
    comparison.verdict = Verdict::Missed;
  } else if (!comparison.ratio || !every_peer_ran || !may_judge) {
    comparison.verdict = Verdict::NotJudged;
  } else {
    const bool is_met = *comparison.ratio >= *variant.target &&
                        !has_lower_modularity(*subject, *find(records, comparison.peer));
    comparison.verdict = is_met ? Verdict::Met : Verdict::Missed;
  }
  return comparison;
}

}  // namespace skerry::bench
