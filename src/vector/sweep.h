#pragma once

#include <vector>

#include "vector/beam.h"

namespace skerry::vector {

/// The estimates of all nodes, in place of a beam. It follows no edge, and so misses no outlier.
class Sweep {
 public:
  void restart(Node count);
  /// Every node must be read once before the first widen().
  void read(const GraphReader& graph, Probe& probe, Node first, Node end);
  void widen(size_t width);

  /// Nearest first, with any that are dead.
  std::span<Candidate> found() { return best_; }
  size_t width() const { return width_; }
  bool is_exhausted() const { return best_.size() == estimates_.size(); }
  size_t reserved_bytes() const {
    return estimates_.capacity() * sizeof(float) + best_.capacity() * sizeof(Candidate);
  }

 private:
  /// By a sample: an estimate that a few more than `count` nodes reach.
  float bound_for(size_t count) const;

  std::vector<float> estimates_;
  std::vector<Candidate> best_;
  size_t width_ = 0;
};

}  // namespace skerry::vector
