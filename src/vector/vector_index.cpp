#include "vector/vector_index.h"

#include "base/epoch.h"
#include "base/fail.h"
#include "catalog/table.h"
#include "storage/lookup.h"
#include "vector/graph_merge.h"
#include "vector/graph_search.h"
#include "vector/vector_functions.h"

namespace skerry::vector {
namespace {

constexpr uint32_t kNumber = 1;
constexpr int64_t kDefaultLinks = 16;
constexpr int64_t kDefaultEfConstruction = 200;

class Checker {
 public:
  Checker(const catalog::SearchView& view, const Options& options, FunctionRef<void(std::string)> report)
      : view_(view),
        report_(report),
        head_(GraphHead::read(options, *view.pages, *view.tree.cache)),
        stored_(view.tree) {
    stored_.layer_count = 0;
  }

  void run(catalog::SearchIndex::Entries entries) {
    uint64_t expected = 0;
    entries([&](int64_t rowid, std::string_view entry) {
      ++expected;
      if (!holds(rowid, entry)) report_(fmt::format("row {} missing from", rowid));
    });
    uint64_t held = head_->state.live;
    view_.for_each_change(0, [&](int64_t rowid, std::optional<std::string_view> entry) {
      held += (entry ? 1 : 0) - (node_of(rowid) ? 1 : 0);
    });
    if (held != expected || storage::count_rows(stored_) != head_->state.live)
      report_("wrong # of entries in");
    check_graph();
  }

 private:
  std::optional<ValueView> node_of(int64_t rowid) {
    const storage::ColumnRead read{0, {}, &node_};
    arena_.clear();
    return storage::fetch_row(stored_, storage::Key::of_rowid(rowid), {&read, 1}, arena_)
               ? std::optional(node_[0])
               : std::nullopt;
  }

  bool holds(int64_t rowid, std::string_view entry) {
    if (const storage::Version* version = view_.tree.find_change(storage::Key::of_rowid(rowid)))
      return catalog::entry_of(*version) == entry;
    const std::optional<ValueView> number = node_of(rowid);
    if (!number || number->type() != Type::Integer ||
        static_cast<uint64_t>(number->integer()) >= head_->state.count)
      return false;
    const auto node = static_cast<Node>(number->integer());
    const EpochGuard guard;
    graph_.open(*head_, *view_.pages, *view_.tree.cache);
    return graph_.is_live(node) && graph_.rowid(node) == rowid &&
           stands_for(graph_.code(node), FloatVector(entry));
  }

  /// Another processor may round a code otherwise, so it is not compared bit for bit.
  bool stands_for(const char* record, FloatVector vector) {
    const Quantizer& quantizer = head_->quantizer;
    std::string fresh(quantizer.record_bytes() + kBlockBytes, '\0');
    quantizer.encode(vector, fresh.data(), probe_);
    if (std::memcmp(record, fresh.data(), quantizer.record_bytes()) == 0) return true;
    quantizer.aim_at_record(fresh.data(), probe_);
    float estimates[2];
    quantizer.estimate(probe_, std::array<const char*, 2>{record, fresh.data()}, estimates);
    const CodeHeader& own = probe_.header;
    const float slack = quantizer.metric() == Metric::L1
                            ? 1e-3F * std::sqrt(own.square) + 4 * std::sqrt(own.error)
                            : 1e-5F * own.square + own.error;
    return std::abs(estimates[0] - estimates[1]) <= slack;
  }

  void check_graph() {
    const GraphState& state = head_->state;
    Node live = 0;
    bool is_sound = true;
    for (Node node = 0; node < state.count; ++node) {
      const EpochGuard guard;
      graph_.open(*head_, *view_.pages, *view_.tree.cache);
      live += graph_.is_live(node) ? 1 : 0;
      is_sound &= node != state.entry || graph_.is_live(node);
      for (unsigned level = 0; level <= std::min(level_of(node), state.top_level()); ++level) {
        for (const Node other : graph_.list(level, node))
          is_sound &= other == kNoNode || (other != node && graph_.is_node(level, other));
      }
    }
    if (!is_sound || live != state.live) report_("malformed graph in");
  }

  const catalog::SearchView& view_;
  FunctionRef<void(std::string)> report_;
  std::shared_ptr<const GraphHead> head_;
  storage::TreeView stored_;
  GraphReader graph_;
  Probe probe_;
  Vector node_;
  Arena arena_;
};

class VectorIndex final : public catalog::SearchIndex {
 public:
  explicit VectorIndex(const Options& options) : SearchIndex(Purpose::Nearest), options_(options) {}

  storage::TreeShape shape() const override {
    return {storage::KeyKind::RowId,
            kNumber,
            std::vector<Value>(1),
            {reinterpret_cast<const char*>(&options_), sizeof options_}};
  }
  bool make_entry(std::span<const ValueView> values, std::string& entry) const override {
    Arena arena;
    entry = stored_floats(values[0], arena);
    return entry.size() == options_.dimension * sizeof(float);
  }
  const catalog::ScalarFunction* distance() const override { return &distance_function(options_.metric); }
  std::unique_ptr<catalog::Searcher> make_searcher(const catalog::SearchContext& context,
                                                   const catalog::Index& index,
                                                   std::optional<size_t> /*column*/) const override {
    return make_graph_searcher(context, index.inputs[0], options_);
  }
  void check(const catalog::SearchView& view, Entries entries,
             FunctionRef<void(std::string)> report) const override {
    Checker(view, options_, report).run(entries);
  }

 private:
  Options options_;
};

std::shared_ptr<const catalog::SearchIndex> describe(const catalog::Index& index, const catalog::Table& table,
                                                     catalog::SearchOptions& given) {
  const size_t column = index.inputs[0];
  if (index.inputs.size() != 1) fail(ErrorCode::Sql, "an index USING hnsw takes one column");
  if (column >= table.columns.size() || table.columns[column].dimension == 0) {
    fail(ErrorCode::Sql, "an index USING hnsw needs a column of the type VECTOR(n), and {} is not one",
         column < table.columns.size() ? table.columns[column].name : "the row id");
  }
  Options options{};
  options.dimension = static_cast<uint32_t>(table.columns[column].dimension);
  options.metric = static_cast<Metric>(given.choice("metric", kMetricNames).value_or(0));
  options.links = static_cast<uint32_t>(given.integer("m", 2, Options::kMostLinks).value_or(kDefaultLinks));
  options.ef_construction = static_cast<uint32_t>(
      given.integer("ef_construction", 1, Options::kWidestBeam).value_or(kDefaultEfConstruction));
  options.codec =
      static_cast<uint8_t>(given.choice("quantization", kCodecNames).value_or(Options::kAnyCodec));
  return std::make_shared<VectorIndex>(options);
}

}  // namespace

const catalog::SearchKind kKind{"hnsw", kNumber, describe, merge_into_graph, vector_functions};

}  // namespace skerry::vector
