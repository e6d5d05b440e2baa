#include "scale/job_plan.h"

#include <fmt/format.h>

namespace skerry::bench::scale {
namespace {

/// A note's text and vectors, roughly.
constexpr uint64_t kNoteBytes = 4096;
constexpr uint64_t kModelBytes = 1024 * kMebibyte;
constexpr std::chrono::milliseconds kExtraTimePerNote{10};

}  // namespace

JobPlan::JobPlan(const RunOptions& options, Shelf& shelf, Embedding embedding, std::string axis, size_t x)
    : options_(options),
      shelf_(shelf),
      embedding_(embedding),
      axis_(std::move(axis)),
      x_(x),
      cases_(options) {}

std::string JobPlan::remark() const { return embedding_ == Embedding::StandIn ? "stand-in vectors" : ""; }

CurvePoint JobPlan::charted(const std::string& chart, const std::string& detail,
                            const std::string& series) const {
  return {chart, axis_, static_cast<double>(x_), detail, series, remark()};
}

void JobPlan::add(Variant variant, Run run) {
  if (!axis_.empty()) {
    if (variant.metric != Variant::Metric::Scenario) variant.curves.push_back(charted(variant.name, ""));
    variant.name += fmt::format("/{}={}", axis_, x_);
  }
  if (!remark().empty()) variant.note += (variant.note.empty() ? "" : "; ") + remark();
  cases_.add(std::move(variant), [setting = setting_, run = std::move(run)](Fixture& fixture) {
    return run(fixture.shared<Session>(fixture, *setting));
  });
}

void JobPlan::add_scenario(const std::string& name, bool is_judged, std::vector<CurvePoint> curves, Run run) {
  add({.name = name,
       .metric = Variant::Metric::Scenario,
       .curves = std::move(curves),
       .only_measures = !is_judged},
      std::move(run));
}

std::vector<Job> JobPlan::finish(const std::function<const Corpus&()>& stock) const {
  return cases_.finish([&](Job& job) {
    const Corpus& corpus = stock();
    job.rows = static_cast<int64_t>(corpus.notes);
    job.data_bytes = corpus.notes * kNoteBytes;
    job.data_files = corpus.sources;
    job.extra_time = kExtraTimePerNote * corpus.notes;
    const uint64_t allowance_bytes =
        std::max(options_.memory_bytes, (256 + 4 * job.data_bytes / kMebibyte) * kMebibyte);
    job.memory_bytes = limit_bytes_.value_or(allowance_bytes);
    // A limited job may have to build its index first.
    job.harness_bytes = kModelBytes + (limit_bytes_ ? allowance_bytes : 0);
    *setting_ = {&corpus, shelf_.run_name(), allowance_bytes};
  });
}

std::vector<Job> JobPlan::finish(size_t notes, size_t parts) const {
  return finish([&]() -> const Corpus& { return shelf_.generated(notes, parts, embedding_, options_.seed); });
}

}  // namespace skerry::bench::scale
