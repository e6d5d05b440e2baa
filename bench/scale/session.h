#pragma once

#include "harness/fixture.h"
#include "scale/offer.h"

namespace skerry::bench::scale {

/// What the cases of a job have in common.
struct Setting {
  const Corpus* corpus = nullptr;
  /// See Shelf.
  std::string run_name = {};
  /// For building the index, and for searching unless the job has less.
  uint64_t allowance_bytes = 0;
};

/// One engine's index of one corpus, in the engine's process. A run builds each index once, and the later
/// jobs open it.
class Session {
 public:
  Session(Fixture& fixture, Setting setting);

  Fixture& fixture() { return fixture_; }
  const Corpus& corpus() const { return site_.corpus; }
  const Site& site() const { return site_; }
  const Offer& offer() const { return *fixture_.engine().notes; }

  /// Builds the index anew in this process, from cached vectors, and returns what that took.
  Elapsed build();
  /// Builds it in another process unless this run has. Call it before anything that starts a thread.
  void require_index();
  /// Throws NotApplicable if the engine is only an index.
  void require_whole_product() const;

  /// With the engine's own k.
  notes::Method tuned(notes::Method method) const;
  /// The real one, without the cache of passages' vectors.
  const Offer::Model& model();
  Contender& contender();
  uint64_t new_number() { return ++numbers_; }
  void close() { contender_.reset(); }

  /// To each query, with passages. They are kept, so they are not for timing.
  const std::vector<Reply>& replies(const notes::Method& method);

  /// The latest timing of the fused ranking, which two variants report.
  std::optional<Outcome> fused_timing;

 private:
  std::filesystem::path stamp_file() const;

  Fixture& fixture_;
  Setting setting_;
  Site site_;
  Offer::Model model_;
  std::unique_ptr<Contender> contender_;
  std::map<std::string, std::vector<Reply>> replies_;
  uint64_t numbers_ = 0;
};

/// Adds to the outcome's message unless the condition holds.
void expect(Outcome& outcome, bool holds, const std::string& shortfall);

}  // namespace skerry::bench::scale
