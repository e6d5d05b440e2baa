#include "vector/beam.h"

namespace skerry::vector {

void Beam::restart(size_t width) {
  for (const Node node : visited_) marks_[node / 64] = 0;
  visited_.clear();
  passed_over_.clear();
  held_back_.clear();
  width_ = width;
  most_copies_ = (width + 3) / 4;
  if (best_.size() <= width) best_.resize(width + 1);
  size_ = std::min(size_, width);
  cursor_ = 0;
  for (Candidate& start : found()) {
    start = {start.estimate(), start.node()};
    marks_[start.node() / 64] |= uint64_t{1} << start.node() % 64;
    visited_.push_back(start.node());
  }
}

void Beam::descend(const GraphReader& graph, Probe& probe, unsigned level, size_t width) {
  // A narrow walk ends in the wrong cluster too often, and no width further down makes up for that.
  const size_t passing_width = std::max<size_t>(2, width / 8);
  graph_ = &graph;
  const GraphState& state = graph.head().state;
  if (marks_.size() <= state.count / 64) marks_.resize(state.count / 64 + 1);
  const char* record = graph.code(state.entry);
  float estimate = 0;
  graph.head().quantizer.estimate(probe, {&record, 1}, &estimate);
  if (best_.empty()) best_.resize(1);
  best_[0] = {estimate, state.entry};
  size_ = 1;
  level_ = std::min(level_of(state.entry), state.top_level());
  restart(level_ > level ? passing_width : width);
  while (level_ > level) {
    run(probe);
    step_down(level_ - 1 > level ? passing_width : width);
  }
}

void Beam::step_down(size_t width) {
  --level_;
  restart(width);
}

bool Beam::holds_back(Candidate candidate, size_t place) {
  size_t first = place;
  while (first > 0 && best_[first - 1].ties_with(candidate)) --first;
  size_t copies = 0;
  size_t last_copy = 0;
  for (size_t i = first; i < size_ && best_[i].ties_with(candidate); ++i) {
    if (!graph_->are_copies(best_[i].node(), candidate.node())) continue;
    ++copies;
    last_copy = i;
  }
  if (copies < most_copies_) return false;
  for (size_t i = place; i <= last_copy; ++i) std::swap(candidate, best_[i]);
  held_back_.push_back(candidate);
  cursor_ = std::min(cursor_, place);
  return true;
}

inline void Beam::offer(Candidate candidate) {
  if (size_ == width_ && best_[size_ - 1] < candidate) return passed_over_.push_back(candidate);
  Candidate* const best = best_.data();
  // Without branches, which would be mispredicted half the time.
  size_t place = 0;
  for (size_t length = size_; length > 1; length -= length / 2)
    place += best[place + length / 2 - 1] < candidate ? length / 2 : 0;
  place += best[place] < candidate ? 1 : 0;
  if (best[place].ties_with(candidate) || (place != 0 && best[place - 1].ties_with(candidate))) [[unlikely]] {
    if (holds_back(candidate, place)) return;
  }
  std::memmove(best + place + 1, best + place, (size_ - place) * sizeof(Candidate));
  best[place] = candidate;
  cursor_ = std::min(cursor_, place);
  size_ < width_ ? void(++size_) : passed_over_.push_back(best[size_]);
}

void Beam::run(Probe& probe) {
  const GraphReader& graph = *graph_;
  constexpr size_t kMost = 2 * Options::kMostLinks + 1;
  const Quantizer& quantizer = graph.head().quantizer;
  const size_t record_bytes = quantizer.record_bytes();
  const size_t list_bytes = graph.head().options.most_neighbours(level_) * sizeof(Node);
  Node nodes[kMost];
  const char* records[kMost];
  float estimates[kMost];
  Candidate near[kMost];
  Candidate far[kMost];
  while (true) {
    while (cursor_ < size_ && best_[cursor_].is_expanded()) ++cursor_;
    if (cursor_ == size_) return;
    best_[cursor_].set_expanded();
    size_t count = 0;
    for (const Node node : graph.list(level_, best_[cursor_].node())) {
      if (!graph.is_node(level_, node)) break;
      uint64_t& word = marks_[node / 64];
      nodes[count] = node;
      count += ~word >> node % 64 & 1;
      word |= uint64_t{1} << node % 64;
    }
    visited_.insert(visited_.end(), nodes, nodes + count);
    for (size_t i = 0; i < count; ++i) prefetch(records[i] = graph.code(nodes[i]), record_bytes);
    quantizer.estimate(probe, {records, count}, estimates);
    // Which are near enough cannot be predicted, so they are sorted out without branches.
    const Candidate last = best_[size_ - 1];
    const bool is_full = size_ == width_;
    size_t near_count = 0;
    for (size_t i = 0; i < count; ++i) {
      const Candidate candidate(estimates[i], nodes[i]);
      near[near_count] = far[i - near_count] = candidate;
      near_count += is_full && last < candidate ? 0 : 1;
    }
    passed_over_.insert(passed_over_.end(), far, far + count - near_count);
    for (const Candidate candidate : std::span(near, near_count)) {
      prefetch(reinterpret_cast<const char*>(graph.list(level_, candidate.node()).data()), list_bytes);
      offer(candidate);
    }
  }
}

void Beam::widen(size_t width) {
  width_ = width;
  if (best_.size() <= width) best_.resize(width + 1);
  // All that was passed over is farther than all in the beam.
  const size_t taken = std::min(width - size_, passed_over_.size());
  const auto first_taken = passed_over_.end() - static_cast<ptrdiff_t>(taken);
  std::ranges::nth_element(passed_over_, first_taken, std::greater());
  const auto end = best_.begin() + static_cast<ptrdiff_t>(size_);
  std::sort(end, std::copy(first_taken, passed_over_.end(), end));
  passed_over_.erase(first_taken, passed_over_.end());
  cursor_ = std::min(cursor_, size_);
  size_ += taken;
  allow_copies(width / 4);
}

void Beam::allow_copies(size_t count) {
  if (count <= most_copies_) return;
  most_copies_ = count;
  for (const Candidate candidate : std::exchange(held_back_, {})) offer(candidate);
}

bool Beam::holds_back_before(size_t place) const {
  return place != 0 && std::ranges::any_of(held_back_, [&](Candidate candidate) {
           return candidate.estimate() <= best_[place - 1].estimate();
         });
}

}  // namespace skerry::vector
