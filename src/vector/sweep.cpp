#include "vector/sweep.h"

#include <algorithm>
#include <cmath>

namespace skerry::vector {

void Sweep::restart(Node count) {
  estimates_.resize(count);
  best_.clear();
  width_ = 0;
}

void Sweep::read(const GraphReader& graph, Probe& probe, Node first, Node end) {
  constexpr Node kAtOnce = 64;
  const RecordLayout layout = graph.head().layout_of(kCodes);
  const Node per_page = Node{1} << layout.page_shift;
  const char* records[kAtOnce];
  for (Node count = 0; first < end; first += count) {
    count = std::min({kAtOnce, end - first, per_page - first % per_page});
    const char* record = graph.code(first);
    for (Node i = 0; i < count; ++i) records[i] = record + i * layout.record_bytes;
    if (const Node next = first + count; next + kAtOnce <= end && per_page >= kAtOnce)
      prefetch(graph.code(next), kAtOnce * layout.record_bytes);
    graph.head().quantizer.estimate(probe, {records, count}, &estimates_[first]);
  }
}

float Sweep::bound_for(size_t count) const {
  constexpr size_t kStride = 64;
  constexpr size_t kSpare = 16;
  const size_t place = (count + count / 4) / kStride + kSpare;
  std::vector<Candidate> sample;
  for (size_t i = 0; i < estimates_.size(); i += kStride) sample.emplace_back(estimates_[i], 0);
  if (place >= sample.size()) return INFINITY;
  std::ranges::nth_element(sample, sample.begin() + static_cast<ptrdiff_t>(place));
  return sample[place].estimate();
}

void Sweep::widen(size_t width) {
  if (width <= width_) return;
  width_ = width;
  const size_t had = best_.size();
  const size_t wanted = std::min(width, estimates_.size());
  Candidate last = had != 0 ? best_.back() : Candidate();
  last.take_if(true);
  for (float bound = bound_for(wanted); best_.size() < wanted; bound = INFINITY) {
    best_.resize(had);
    Node node = 0;
    for (const float estimate : estimates_) {
      if (!(estimate > bound)) [[unlikely]] {
        const Candidate candidate(estimate, node);
        if (had == 0 || last < candidate) best_.push_back(candidate);
      }
      ++node;
    }
  }
  const auto first = best_.begin() + static_cast<ptrdiff_t>(had);
  const auto end = best_.begin() + static_cast<ptrdiff_t>(wanted);
  std::nth_element(first, end, best_.end());
  std::sort(first, end);
  best_.resize(wanted);
}

}  // namespace skerry::vector
