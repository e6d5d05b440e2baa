#pragma once

#include <vector>

#include "vector/graph.h"

namespace skerry::vector {

/// A node with its estimate, in one word that sorts by the estimate. Of equals, the later node comes first,
/// which leads a search along a chain of copies to its end.
class Candidate {
 public:
  Candidate() = default;
  Candidate(float estimate, Node node) {
    const auto bits = std::bit_cast<uint32_t>(estimate);
    word_ = uint64_t{bits ^ (bits >> 31 != 0 ? UINT32_MAX : kSign)} << 32 | ~node << 2;
  }

  Node node() const { return ~static_cast<Node>(word_) >> 2; }
  float estimate() const {
    const auto bits = static_cast<uint32_t>(word_ >> 32);
    return std::bit_cast<float>(bits ^ (bits >> 31 != 0 ? kSign : UINT32_MAX));
  }
  bool ties_with(Candidate other) const { return (word_ ^ other.word_) >> 32 == 0; }
  bool is_expanded() const { return (word_ & 1) != 0; }
  void set_expanded() { word_ |= 1; }
  /// A mark for the beam's owner.
  bool is_taken() const { return (word_ & 2) != 0; }
  void take_if(bool condition) { word_ |= condition ? 2 : 0; }

  auto operator<=>(const Candidate&) const = default;

 private:
  static constexpr uint32_t kSign = 1U << 31;

  uint64_t word_;
};

/// The best-first search of one level. It can be widened afterwards, and then goes on where it stopped.
class Beam {
 public:
  /// Walks down to `level` from the entry, and starts there from the nearest nodes that it met. The
  /// graph must be open during all later steps too.
  void descend(const GraphReader& graph, Probe& probe, unsigned level, size_t width);
  /// Starts on the next level down, from the nearest nodes so far.
  void step_down(size_t width);
  /// Until every node in the beam has been expanded.
  void run(Probe& probe);
  void widen(size_t width);
  /// Copies of one vector would crowd out all other ways on. So they get a quarter of
  /// the beam, or this many places if that is more, and the rest are held back.
  void allow_copies(size_t count);
  size_t most_copies() const { return most_copies_; }
  /// Whether a node is held back that is a copy of one before this place.
  bool holds_back_before(size_t place) const;

  /// Nearest first.
  std::span<Candidate> found() { return {best_.data(), size_}; }
  size_t width() const { return width_; }
  /// Whether the beam holds every node that can be reached.
  bool is_exhausted() const { return passed_over_.empty() && held_back_.empty(); }
  size_t reserved_bytes() const {
    return (best_.capacity() + passed_over_.capacity() + held_back_.capacity() + marks_.capacity()) * 8 +
           visited_.capacity() * sizeof(Node);
  }

 private:
  /// From the nodes found so far.
  void restart(size_t width);
  void offer(Candidate candidate);
  bool holds_back(Candidate candidate, size_t place);

  const GraphReader* graph_ = nullptr;
  unsigned level_ = 0;
  size_t width_ = 0;
  size_t most_copies_ = 0;
  size_t size_ = 0;
  /// None before it is unexpanded.
  size_t cursor_ = 0;
  std::vector<Candidate> best_;
  std::vector<Candidate> passed_over_;
  std::vector<Candidate> held_back_;
  /// A bit for each node, set for those in `visited_`.
  std::vector<uint64_t> marks_;
  std::vector<Node> visited_;
};

}  // namespace skerry::vector
