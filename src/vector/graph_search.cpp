// A search walks the graph by estimates, and then takes exact distances from the table, nearest estimate
// first, until the noise of the codes can no longer change the result. If that reaches the end of the beam,
// or a filter rejects much of it, the beam is widened. So coarse codes and filters cost time and not recall.

#include "vector/graph_search.h"

#include "base/epoch.h"
#include "catalog/table.h"
#include "storage/lookup.h"
#include "vector/beam.h"
#include "vector/nearest.h"
#include "vector/sweep.h"

namespace skerry::vector {
namespace {

constexpr size_t kDefaultWidth = 100;
/// How many standard deviations an estimate may be off.
constexpr float kDeviations = 1.5F;
/// A smaller table is scanned, which is exact and as quick.
constexpr uint64_t kFewestRows = 300;
/// The beam runs under one EpochGuard for no more than this many further nodes.
constexpr size_t kLargestStep = 512;
constexpr Node kLargestSweep = 8192;
constexpr size_t kRowsAtOnce = 16;

// Rough nanoseconds, by which a search gives way to a scan.
constexpr double kBeamNodeCost = 400;
constexpr double kScannedRowCost = 2;
constexpr double kDistanceCost = 40;
constexpr double kDimensionCost = 0.2;
constexpr double kSweptBitCost = 0.005;

class GraphSearcher final : public catalog::Searcher {
 public:
  GraphSearcher(const catalog::SearchContext& context, size_t column, const Options& options)
      : context_(context),
        column_(context.table.columns[column]),
        options_(options),
        memory_(context.budget) {}

  void open(const catalog::SearchView& view, ValueView query) override {
    query_.assign(options_.metric, query, options_.dimension);
    view_ = &view;
    view.database->open_tree(context_.table.tree, table_);
    if (!head_ || !pages_.is_same_as(*view.pages)) {
      head_ = GraphHead::read(options_, *view.pages, *view.tree.cache);
      pages_ = *view.pages;
    }
    is_started_ = is_swept_ = false;
    first_want_ = asked_ = examined_ = passed_ = 0;
    scored_.clear();
    recent_.clear();
  }

  void release() override {
    if (!memory_.is_counted()) return;
    beam_ = {};
    sweep_ = {};
    scored_ = recent_ = std::vector<SearchHit>();
    memory_.record(0);
  }

  void next_best(size_t want, const catalog::RowFilter& filter, std::vector<SearchHit>& hits) override {
    hits.clear();
    if (asked_ == 0) first_want_ = want;
    asked_ += want;
    if (table_.rows_at_most() < kFewestRows || is_scan_quicker(static_cast<double>(asked_))) return;
    if (asked_ == want) score_recent();
    nearest_.restart(want);
    for (const SearchHit& hit : scored_) nearest_.offer(hit);
    if (head_->state.live != 0 && !search_graph(filter)) return;
    take_recent(want, filter);
    const auto end = scored_.begin() + static_cast<ptrdiff_t>(std::min(want, scored_.size()));
    std::ranges::partial_sort(scored_, end, is_nearer);
    hits.assign(scored_.begin(), end);
    scored_.erase(scored_.begin(), end);
  }

 private:
  bool is_scan_quicker(double width) const {
    // Asking again shows that a join rejects rows, which it would also do before a scan takes their
    // distances.
    const double passing = static_cast<double>(first_want_) / width;
    const double scan_cost =
        static_cast<double>(table_.rows_at_most()) *
        (kScannedRowCost + passing * (kDistanceCost + kDimensionCost * options_.dimension));
    return width > 2 * kDefaultWidth && width * kBeamNodeCost > scan_cost;
  }

  /// The rows that are not yet in the graph.
  void score_recent() {
    const size_t weight = 4 + options_.dimension / 4;
    view_->for_each_change(weight, [&](int64_t rowid, std::optional<std::string_view> entry) {
      if (entry) recent_.push_back({rowid, distance_to(*entry)});
    });
    std::ranges::make_heap(recent_, is_farther);
  }

  static bool is_farther(const SearchHit& a, const SearchHit& b) { return is_nearer(b, a); }

  double distance_to(std::string_view floats) const {
    const double distance =
        floats.size() == query_.vector().bytes().size() ? query_.distance_to(FloatVector(floats)) : NAN;
    if (!std::isfinite(distance)) fail_damaged(*table_.cache, "has a row without a vector");
    return distance;
  }

  void keep(SearchHit hit) {
    scored_.push_back(hit);
    nearest_.offer(hit);
  }

  void take_recent(size_t want, const catalog::RowFilter& filter) {
    for (size_t count = want; !recent_.empty() && recent_.front().value <= nearest_.bound(); count *= 2) {
      batch_.clear();
      rowids_.clear();
      for (; batch_.size() < count && !recent_.empty(); recent_.pop_back()) {
        std::ranges::pop_heap(recent_, is_farther);
        rowids_.push_back(batch_.emplace_back(recent_.back()).rowid);
      }
      apply(filter);
      for (const SearchHit& hit : batch_) keep(hit);
    }
  }

  /// `rowids_` are those of `batch_`, and both lose the rows that fail.
  void apply(const catalog::RowFilter& filter) {
    if (!filter || rowids_.empty()) return;
    filter(rowids_);
    size_t kept = 0;
    for (const SearchHit hit : batch_) {
      if (kept < rowids_.size() && rowids_[kept] == hit.rowid) batch_[kept++] = hit;
    }
    batch_.resize(kept);
  }

  /// The estimate that a distance corresponds to.
  double to_estimate(double distance) const {
    return ((options_.metric == Metric::L2 ? distance * distance : distance) - probe_.offset) / probe_.unit;
  }

  /// Binary codes are so short that reading all can be quicker than a wide beam.
  bool is_sweep_quicker(size_t width) const {
    return head_->quantizer.codec() == Codec::Binary && options_.metric != Metric::L1 &&
           width > 2 * kDefaultWidth &&
           head_->state.count * std::max(1.0, kSweptBitCost * options_.dimension) <
               static_cast<double>(width) * kBeamNodeCost;
  }

  void sweep() {
    const Node count = head_->state.count;
    memory_.require(count * sizeof(float), "a vector search");
    sweep_.restart(count);
    for (Node first = 0; first < count; first += kLargestSweep) {
      context_.interruption.check();
      const EpochGuard guard;
      graph_.open(*head_, pages_, *table_.cache);
      sweep_.read(graph_, probe_, first, std::min(count, first + kLargestSweep));
    }
  }

  void find_candidates(size_t width, size_t copies) {
    if (!is_started_ && is_sweep_quicker(width)) {
      sweep();
      is_started_ = is_swept_ = true;
    }
    is_swept_ ? sweep_.widen(width) : run_beam(width, copies);
    memory_.require(beam_.reserved_bytes() + sweep_.reserved_bytes() +
                        (scored_.capacity() + recent_.capacity()) * sizeof(SearchHit),
                    "a vector search");
  }

  void run_beam(size_t width, size_t copies) {
    do {
      context_.interruption.check();
      const EpochGuard guard;
      graph_.open(*head_, pages_, *table_.cache);
      if (!std::exchange(is_started_, true)) {
        beam_.descend(graph_, probe_, 0, std::min(width, kLargestStep));
      } else if (width > beam_.width()) {
        beam_.widen(std::min(width, beam_.width() + kLargestStep));
      }
      beam_.allow_copies(copies);
      beam_.run(probe_);
    } while (beam_.width() < width && !beam_.is_exhausted());
  }

  /// False if it gives up.
  bool search_graph(const catalog::RowFilter& filter) {
    if (!is_started_) head_->quantizer.aim_at_query(query_, probe_);
    // Estimates would overflow or vanish, so far from the scale that the codes were fitted to.
    if (query_.square() != 0 && !(probe_.header.square > 1e-20F && probe_.header.square < 1e30F))
      return false;
    const size_t chosen = context_.session.ef_search;
    const size_t base =
        chosen != 0 ? std::max(chosen, asked_ + 2) : std::max(kDefaultWidth, asked_ + asked_ / 2);
    for (size_t width = base, copies = asked_;;) {
      find_candidates(width, copies);
      const size_t reach = score_beam(filter);
      if (is_swept_ ? sweep_.is_exhausted() : beam_.is_exhausted())
        return nearest_.bound() != INFINITY || is_whole(reach);
      // Rejected rows must not use up the room that the width was to leave beyond the result.
      const size_t rejected = examined_ - passed_;
      width = is_swept_ ? sweep_.width() : beam_.width();
      if (chosen != 0 && rejected == 0 && nearest_.missing() == 0) return true;
      if (!is_swept_ && beam_.most_copies() < asked_ + rejected && beam_.holds_back_before(reach)) {
        copies = 2 * (asked_ + rejected);
        width += copies;
        if (is_scan_quicker(static_cast<double>(width))) return false;
        continue;
      }
      if (reach < width && std::max(base + rejected, reach + rejected / 2) <= width + width / 8) return true;
      const double expected =
          static_cast<double>(asked_ * (examined_ + 1)) / (static_cast<double>(passed_) + 1);
      width = reach < width
                  ? std::max(base + rejected, reach + rejected / 2)
                  : std::clamp(static_cast<size_t>(1.25 * expected), width + width / 4 + 1, 4 * width);
      if (rejected != 0 && is_scan_quicker(std::max(expected, static_cast<double>(width)))) return false;
      if (rejected == 0 && width > head_->state.live / 4 + 2 * kDefaultWidth) return false;
    }
  }

  bool is_whole(size_t reach) const { return reach >= head_->state.live; }

  /// Scores the nodes that may be among the nearest. Returns the place in the beam of the first that cannot.
  size_t score_beam(const catalog::RowFilter& filter) {
    const std::span<Candidate> found = is_swept_ ? sweep_.found() : beam_.found();
    size_t next = 0;
    while (true) {
      // Each batch waits for several cache misses in a row, so there should be few.
      size_t count = nearest_.missing() != 0 ? nearest_.missing() : kRowsAtOnce;
      if (filter) count = std::min<size_t>(count * (examined_ + 1) / (passed_ + 1), kBatchRows);
      const bool has_more = gather(found, next, count);
      examined_ += std::exchange(hidden_, 0) + rowids_.size();
      if (filter && !rowids_.empty()) filter(rowids_);
      passed_ += rowids_.size();
      score_rows();
      if (!has_more) return next;
    }
  }

  /// Sets `rowids_` to up to `count` rows from `next` on. False once there can be no more.
  bool gather(std::span<Candidate> found, size_t& next, size_t count) {
    const EpochGuard guard;
    graph_.open(*head_, pages_, *table_.cache);
    const double bound = to_estimate(nearest_.bound());
    rowids_.clear();
    for (size_t i = next; i < std::min(found.size(), next + count); ++i)
      __builtin_prefetch(graph_.record(kRowids, found[i].node()));
    for (; next < found.size() && rowids_.size() < count; ++next) {
      Candidate& candidate = found[next];
      const Node node = candidate.node();
      const float estimate = candidate.estimate();
      if (candidate.is_taken()) continue;
      if (estimate - kDeviations * head_->quantizer.noise(probe_, graph_.code(node), estimate) >= bound)
        return false;
      candidate.take_if(true);
      const bool is_live = head_->state.live == head_->state.count || graph_.is_live(node);
      const int64_t rowid = graph_.rowid(node);
      is_live && !view_->is_changed(rowid) ? rowids_.push_back(rowid) : void(++hidden_);
    }
    return next < found.size();
  }

  void score_rows() {
    const storage::ColumnRead read{column_.stored_id, context_.table.absent_values[column_.stored_id],
                                   nullptr};
    for (size_t first = 0; first < rowids_.size(); first += kRowsAtOnce) {
      const auto rowids = std::span(rowids_).subspan(first, std::min(kRowsAtOnce, rowids_.size() - first));
      const EpochGuard guard;
      std::array<ValueView, kRowsAtOnce> values;
      arena_.clear();
      storage::view_values(table_, rowids, read, values.data(), arena_);
      for (size_t i = 0; i < rowids.size(); ++i) {
        if (i + 1 < rowids.size() && values[i + 1].has_bytes())
          prefetch(values[i + 1].bytes().data(), values[i + 1].bytes().size());
        keep({rowids[i], distance_to(stored_floats(values[i], arena_))});
      }
    }
  }

  catalog::SearchContext context_;
  const catalog::Column& column_;
  Options options_;
  Reservation memory_;
  const catalog::SearchView* view_ = nullptr;
  storage::TreeView table_;
  storage::PageArrays pages_;
  std::shared_ptr<const GraphHead> head_;
  GraphReader graph_;

  Query query_;
  Probe probe_;
  Beam beam_;
  Sweep sweep_;
  bool is_started_ = false;
  bool is_swept_ = false;
  size_t first_want_ = 0;
  size_t asked_ = 0;
  /// Of the graph's nodes.
  size_t examined_ = 0;
  size_t passed_ = 0;
  size_t hidden_ = 0;
  /// Rows that have passed and are not yet given out, and the nearest of them.
  std::vector<SearchHit> scored_;
  Nearest nearest_;
  /// A heap of the changed rows that have not met the filter yet.
  std::vector<SearchHit> recent_;

  std::vector<SearchHit> batch_;
  std::vector<int64_t> rowids_;
  Arena arena_;
};

}  // namespace

std::unique_ptr<catalog::Searcher> make_graph_searcher(const catalog::SearchContext& context, size_t column,
                                                       const Options& options) {
  return std::make_unique<GraphSearcher>(context, column, options);
}

}  // namespace skerry::vector
