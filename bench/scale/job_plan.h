#pragma once

#include "scale/session.h"
#include "scale/shelf.h"
#include "search/case_list.h"

namespace skerry::bench::scale {

/// Gathers the cases that share one corpus into a job.
class JobPlan {
 public:
  using Run = std::function<Outcome(Session&)>;

  /// The job is the point at `x` on curves along `axis`, and its variants' names end in both. Without an
  /// axis it is on no curve.
  JobPlan(const RunOptions& options, Shelf& shelf, Embedding embedding, std::string axis = "", size_t x = 0);

  /// A time or a size is on a curve of its own.
  void add(Variant variant, Run run);
  /// Unless it `is_judged`, it only measures.
  void add_scenario(const std::string& name, bool is_judged, std::vector<CurvePoint> curves, Run run);
  /// This job's point on a chart of one of the outcomes' details.
  CurvePoint charted(const std::string& chart, const std::string& detail,
                     const std::string& series = "") const;

  /// Searches get so much memory in place of the allowance.
  void limit_memory(uint64_t bytes) { limit_bytes_ = bytes; }

  /// `stock` is called only if a case was selected.
  std::vector<Job> finish(const std::function<const Corpus&()>& stock) const;
  /// For generated notes.
  std::vector<Job> finish(size_t notes, size_t parts = 1) const;

 private:
  std::string remark() const;

  const RunOptions& options_;
  Shelf& shelf_;
  Embedding embedding_;
  std::string axis_;
  size_t x_;
  search::CaseList cases_;
  std::optional<uint64_t> limit_bytes_;
  /// It is filled in after the cases are made.
  std::shared_ptr<Setting> setting_ = std::make_shared<Setting>();
};

}  // namespace skerry::bench::scale
