#include "vector/exact_scan.h"

#include <bit>
#include <deque>

#include "base/epoch.h"
#include "catalog/table.h"
#include "storage/tree_scanner.h"
#include "vector/nearest.h"

namespace skerry::vector {
namespace {

/// Rows are taken in blocks that stay in the processor's cache while all queries meet them.
constexpr size_t kBlockFloats = 32 << 10;
constexpr size_t kLoneBlockFloats = 256 << 10;
constexpr size_t kSliceFloats = 128;
/// Beyond these, products of floats may vanish or overflow.
constexpr double kLeastSquare = 1e-24;
constexpr double kMostSquare = 1e30;
constexpr size_t kMostQueries = 8 * kPanelQueries;
constexpr size_t kMostBatchedHits = 1 << 20;
/// With fewer, a panel is mostly empty.
constexpr size_t kFewestInPanels = 6;

struct Wanted {
  Query query;
  Nearest nearest;
  /// Its place among the foreseen.
  size_t place = 0;

  void take(int64_t rowid, const char* floats) {
    const double distance = query.distance_to(FloatVector({floats, query.vector().bytes().size()}));
    if (distance <= nearest.bound()) nearest.offer({rowid, distance});
  }
};

/// Products in floats rule out nearly every pair of a row and a query. The bounds allow for their rounding.
class Screen {
 public:
  Screen(Metric metric, size_t dimension, std::deque<Wanted>& wanted)
      : metric_(metric),
        dimension_(dimension),
        wanted_(wanted),
        slack_(static_cast<double>(dimension + 8) * 0x1p-22),
        share_of_square_(static_cast<float>((metric == Metric::L2 ? 0.5 : 0) - slack_)),
        panels_(wanted.size() >= kFewestInPanels && metric != Metric::L1
                    ? round_up(wanted.size(), kPanelQueries) * dimension
                    : 0) {
    for (size_t q = 0; q < wanted.size() && !panels_.empty(); ++q) {
      float* column = &panels_[(q - q % kPanelQueries) * dimension + q % kPanelQueries];
      for (size_t i = 0; i < dimension; ++i) column[i * kPanelQueries] = wanted[q].query.vector()[i];
    }
  }

  /// How many rows to offer at once.
  size_t block_rows(bool is_decoded) const {
    return std::clamp<size_t>(
               (wanted_.size() == 1 && !is_decoded ? kLoneBlockFloats : kBlockFloats) / dimension_, 12,
               kBatchRows) /
           12 * 12;
  }

  /// kSpareRows more follow the vectors.
  void offer(const int64_t* rowids, std::span<const char* const> vectors) {
    products_.resize(vectors.size() + kSpareRows);
    squares_.resize(vectors.size() + kSpareRows);
    for (Wanted& one : wanted_) {
      if (metric_ == Metric::L1) {
        for (size_t row = 0; row < vectors.size(); ++row) one.take(rowids[row], vectors[row]);
        continue;
      }
      if (metric_ == Metric::L2 && panels_.empty() && dimension_ * sizeof(float) >= kBlockBytes) {
        offer_by_slices(one, rowids, vectors);
        continue;
      }
      rough_products(one.query.vector(), vectors, products_.data(), squares_.data());
      if (!panels_.empty()) return offer_to_panels(rowids, vectors);
      float bound = bound_of(one);
      for (size_t row = 0; row < vectors.size(); ++row) {
        const ScreenedRow own = describe(vectors[row], squares_[row]);
        if (products_[row] < bound * own.factor + own.offset) continue;
        one.take(rowids[row], vectors[row]);
        bound = bound_of(one);
      }
    }
  }

 private:
  /// A sum of squares only grows, so most rows are ruled out before all of them is read.
  void offer_by_slices(Wanted& one, const int64_t* rowids, std::span<const char* const> vectors) {
    const auto limit = [&] {
      const double square = one.nearest.bound() * one.nearest.bound() * (1 + slack_);
      return square < kMostSquare ? static_cast<float>(std::max(square, kLeastSquare)) : INFINITY;
    };
    const size_t slices = std::max<size_t>(dimension_ / kSliceFloats, 1);
    places_.resize(vectors.size());
    slices_.resize(vectors.size() + kSpareRows);
    size_t left = 0;
    for (size_t slice = 0; slice < slices; ++slice) {
      // The ends of a vector often tell the least, as the margins of a picture do.
      const size_t first = (slice + slices / 3) % slices * kSliceFloats;
      const size_t size = first + 2 * kSliceFloats > dimension_ ? dimension_ - first : kSliceFloats;
      const size_t count = slice == 0 ? vectors.size() : left;
      for (size_t i = 0; i < count + kSpareRows && slices > 1; ++i)
        slices_[i] =
            vectors[slice == 0 ? std::min(i, count - 1) : places_[i < count ? i : 0]] + first * sizeof(float);
      rough_squared_gaps(
          FloatVector(one.query.vector().bytes().substr(first * sizeof(float), size * sizeof(float))),
          slices > 1 ? std::span(slices_).first(count) : vectors, products_.data());
      const float most = limit();
      left = 0;
      for (size_t i = 0; i < count; ++i) {
        const float square = slice == 0 ? products_[i] : products_[i] + squares_[i];
        squares_[left] = square;
        places_[left] = slice == 0 ? static_cast<uint32_t>(i) : places_[i];
        left += square > most ? 0 : 1;
      }
    }
    for (size_t i = 0; i < left; ++i) {
      if (!(squares_[i] > limit())) one.take(rowids[places_[i]], vectors[places_[i]]);
    }
  }

  void offer_to_panels(const int64_t* rowids, std::span<const char* const> vectors) {
    rows_.clear();
    for (size_t row = 0; row < vectors.size(); ++row) rows_.push_back(describe(vectors[row], squares_[row]));
    passed_.resize(rows_.size());
    for (size_t first = 0; first < wanted_.size(); first += kPanelQueries) {
      const size_t count = std::min(kPanelQueries, wanted_.size() - first);
      float bounds[kPanelQueries] = {};
      for (size_t q = 0; q < count; ++q) bounds[q] = bound_of(wanted_[first + q]);
      screen(&panels_[first * dimension_], bounds, dimension_, rows_, passed_.data());
      for (size_t row = 0; row < rows_.size(); ++row) {
        for (uint64_t bits = passed_[row] & UINT64_MAX >> (64 - count); bits != 0; bits &= bits - 1)
          wanted_[first + static_cast<size_t>(std::countr_zero(bits))].take(rowids[row], vectors[row]);
      }
    }
  }

  static bool is_moderate(double square) { return square > kLeastSquare && square < kMostSquare; }

  ScreenedRow describe(const char* floats, float square) const {
    if (!is_moderate(square)) return {floats, 1, -INFINITY};
    if (metric_ == Metric::Cosine) return {floats, std::sqrt(square), 0};
    return {floats, 1, square * share_of_square_};
  }

  float bound_of(const Wanted& one) const {
    const double square = one.query.square();
    const double farthest = one.nearest.bound();
    if (!is_moderate(square)) return -INFINITY;
    if (metric_ == Metric::Cosine) return static_cast<float>((1 - farthest - slack_) * std::sqrt(square));
    if (metric_ == Metric::Dot)
      return static_cast<float>(-farthest - slack_ * (std::abs(farthest) + square / 2));
    return static_cast<float>(((1 - slack_) * square - (1 + slack_) * farthest * farthest) / 2);
  }

  Metric metric_;
  size_t dimension_;
  std::deque<Wanted>& wanted_;
  double slack_;
  float share_of_square_;
  std::vector<float> products_;
  std::vector<float> squares_;
  std::vector<uint32_t> places_;
  std::vector<const char*> slices_;
  std::vector<float> panels_;
  std::vector<ScreenedRow> rows_;
  std::vector<uint64_t> passed_;
};

class ExactScan final : public catalog::Searcher {
 public:
  ExactScan(const catalog::SearchContext& context, size_t column, Metric metric)
      : context_(context), column_(context.table.columns[column]), metric_(metric), memory_(context.budget) {}

  void foresee(std::span<const ValueView> queries) override {
    foreseen_ = queries;
    next_place_ = 0;
    wanted_.clear();
  }

  void open(const catalog::SearchView& view, ValueView query) override {
    tree_ = &view.tree;
    given_ = 0;
    // Some that were foreseen may have been passed over.
    const auto is_it = [&](ValueView other) {
      return other.has_bytes() && query.has_bytes() && other.bytes().data() == query.bytes().data() &&
             other.bytes().size() == query.bytes().size();
    };
    while (next_place_ < foreseen_.size() && !is_it(foreseen_[next_place_])) ++next_place_;
    const size_t place = next_place_++;
    while (!wanted_.empty() && wanted_.front().place != place) wanted_.pop_front();
    if (wanted_.empty()) {
      scanned_for_ = 0;
      wanted_.emplace_back().place = place;
      wanted_.back().query.assign(metric_, query, column_.dimension);
    }
  }

  void release() override {
    foresee({});
    memory_.record(0);
  }

  void next_best(size_t want, const catalog::RowFilter& /*filter*/, std::vector<SearchHit>& hits) override {
    if (given_ != 0 || scanned_for_ != want) {
      wanted_.resize(1);
      if (given_ == 0) add_foreseen(want);
      scan(given_ + want);
    }
    wanted_.front().nearest.take(hits);
    hits.erase(hits.begin(), hits.begin() + static_cast<ptrdiff_t>(std::min(given_, hits.size())));
    given_ += hits.size();
  }

 private:
  void add_foreseen(size_t want) {
    const size_t most = std::min(kMostQueries, kMostBatchedHits / std::max(want, column_.dimension));
    for (size_t place = next_place_; place < foreseen_.size() && wanted_.size() < most; ++place) {
      if (foreseen_[place].is_null()) continue;
      try {
        wanted_.emplace_back().place = place;
        wanted_.back().query.assign(metric_, foreseen_[place], column_.dimension);
      } catch (const Error&) {
        // It fails in its own turn.
        wanted_.pop_back();
      }
    }
  }

  void scan(size_t count) {
    scanned_for_ = count;
    memory_.require(wanted_.size() * std::min<uint64_t>(count, tree_->rows_at_most()) * sizeof(SearchHit),
                    "a vector search");
    for (Wanted& one : wanted_) one.nearest.restart(count);
    Screen screen(metric_, column_.dimension, wanted_);
    const size_t block = screen.block_rows(column_.is_int8);
    const size_t bytes = column_.dimension * sizeof(float);
    rowids_.resize(block);
    vectors_.resize(block + kSpareRows);
    const storage::ColumnRead read{column_.stored_id, context_.table.absent_values[column_.stored_id],
                                   &values_};
    storage::TreeScanner scanner;
    scanner.open(*tree_, false);
    for (size_t size = scanner.next(block); size != 0; size = scanner.next(block)) {
      context_.interruption.check();
      const EpochGuard guard;
      arena_.clear();
      scanner.read_rowids(all_rowids_, nullptr, size);
      scanner.view_column(read, size, arena_);
      const ValueView* values = values_.values();
      const int64_t* all_rowids = all_rowids_.integers();
      int64_t* rowids = rowids_.data();
      const char** vectors = vectors_.data();
      size_t kept = 0;
      for (size_t row = 0; row < size; ++row) {
        if (!values[row].has_bytes()) continue;
        const std::string_view floats =
            column_.is_int8 ? stored_floats(values[row], arena_) : values[row].bytes();
        if (floats.size() != bytes) continue;
        rowids[kept] = all_rowids[row];
        vectors[kept++] = floats.data();
      }
      if (kept == 0) continue;
      std::fill_n(vectors + kept, kSpareRows, vectors[0]);
      screen.offer(rowids, {vectors, kept});
    }
  }

  catalog::SearchContext context_;
  const catalog::Column& column_;
  Metric metric_;
  Reservation memory_;
  const storage::TreeView* tree_ = nullptr;
  std::span<const ValueView> foreseen_;
  size_t next_place_ = 0;
  /// The open query, and then those that were answered in the same pass.
  std::deque<Wanted> wanted_;
  size_t scanned_for_ = 0;
  size_t given_ = 0;

  Arena arena_;
  Vector values_;
  Vector all_rowids_;
  std::vector<int64_t> rowids_;
  std::vector<const char*> vectors_;
};

}  // namespace

std::unique_ptr<catalog::Searcher> make_exact_scan(const catalog::SearchContext& context, size_t column,
                                                   Metric metric) {
  return std::make_unique<ExactScan>(context, column, metric);
}

}  // namespace skerry::vector
