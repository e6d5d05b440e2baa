#include "text/searcher.h"

#include "base/fail.h"
#include "catalog/table.h"
#include "text/excerpt.h"
#include "text/matches.h"
#include "text/ranker.h"

namespace skerry::text {
namespace {

/// All that reads the index. A statement has searchers that never do, for excerpts and for plans not taken.
struct Reading {
  Reading(const Settings& settings, const Query& query, const catalog::SearchContext& context)
      : lists(settings, context),
        scorer(settings, query, lists),
        ranker(query, lists, scorer, context.interruption),
        matches(scorer, lists.snapshot(), context.interruption),
        rows(scorer, lists.snapshot()) {}

  WordLists lists;
  Scorer scorer;
  Ranker ranker;
  MatchStream matches;
  RowScorer rows;
};

class Searcher final : public catalog::TextSearcher {
 public:
  Searcher(const Settings& settings, std::string_view language, const catalog::SearchContext& context,
           const catalog::Index& index, std::optional<size_t> column)
      : settings_(settings), context_(context), index_(index), first_column_(column.value_or(0)) {
    for (const size_t input : index.inputs) column_names_.push_back(context.table.columns[input].name);
    scope_ = {language, column ? ColumnSet{1} << *column : settings.all_columns(), column_names_};
  }

  void open(const catalog::SearchView& view, ValueView query) override {
    is_reading_ = false;
    has_matches_ = false;
    view_ = view;
    query_.read(query, scope_);
  }

  void release() override {
    is_reading_ = false;
    excerpter_.reset();
    if (!reading_) return;
    reading_->lists.close();
    reading_->scorer.close();
  }

  void next_best(size_t want, const catalog::RowFilter& filter,
                 std::vector<catalog::SearchHit>& hits) override {
    reading().ranker.next_best(want, filter, hits);
  }

  size_t next_matches(std::span<int64_t> rowids) override {
    MatchStream& matches = reading().matches;
    if (!std::exchange(has_matches_, true)) matches.open();
    return matches.next(rowids);
  }

  void score(std::span<const int64_t> rowids, double* scores) override {
    reading().rows.score(rowids, scores);
  }

  ValueView excerpt(const catalog::ScalarFunction& function, std::span<const ValueView> texts,
                    std::span<const ValueView> arguments, Arena& arena) override {
    if (index_.is_contentless)
      fail(ErrorCode::Sql, "{} needs the text, and index {} has content=false", function.name, index_.name);
    if (!excerpter_) excerpter_ = std::make_unique<Excerpter>();
    return excerpter_->make(*static_cast<const ExcerptStyle*>(function.state), query_,
                            Analyzer(scope_.language), first_column_, texts, arguments, arena);
  }

 private:
  Reading& reading() {
    if (is_reading_) return *reading_;
    if (!reading_) reading_ = std::make_unique<Reading>(settings_, query_, context_);
    reading_->lists.open(view_, query_);
    if (!reading_->lists.snapshot().stamp().is_current()) {
      fail(ErrorCode::Unsupported,
           "index {0} was written with another version of libstemmer or utf8proc: {1}run REINDEX {0}",
           index_.name, index_.is_contentless ? "to load its texts again, first delete all rows and " : "");
    }
    reading_->scorer.open();
    reading_->ranker.open();
    is_reading_ = true;
    return *reading_;
  }

  const Settings& settings_;
  catalog::SearchContext context_;
  const catalog::Index& index_;
  size_t first_column_;
  std::vector<std::string> column_names_;
  QueryScope scope_;

  catalog::SearchView view_;
  Query query_;
  std::unique_ptr<Reading> reading_;
  bool is_reading_ = false;
  bool has_matches_ = false;
  std::unique_ptr<Excerpter> excerpter_;
};

}  // namespace

std::unique_ptr<catalog::TextSearcher> make_searcher(const Settings& settings, std::string_view language,
                                                     const catalog::SearchContext& context,
                                                     const catalog::Index& index,
                                                     std::optional<size_t> column) {
  return std::make_unique<Searcher>(settings, language, context, index, column);
}

}  // namespace skerry::text
