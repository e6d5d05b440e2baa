#include "text/text_index.h"

#include <algorithm>

#include "base/convert.h"
#include "base/fail.h"
#include "catalog/table.h"
#include "text/checker.h"
#include "text/checkpoint.h"
#include "text/entry.h"
#include "text/excerpt.h"
#include "text/searcher.h"

namespace skerry::text {
namespace {

using catalog::ScalarFunction;
using catalog::SearchRole;

constexpr uint32_t kKindNumber = 2;

class TextIndex final : public catalog::SearchIndex {
 public:
  TextIndex(const Settings& settings, std::string_view language)
      : SearchIndex(Purpose::Text), settings_(settings), language_(language) {}

  storage::TreeShape shape() const override {
    return {storage::KeyKind::RowId, kKindNumber, {}, settings_.encode()};
  }
  bool make_entry(std::span<const ValueView> values, std::string& entry) const override {
    write_entry(values, Analyzer(language_), entry);
    return true;
  }
  std::unique_ptr<catalog::Searcher> make_searcher(const catalog::SearchContext& context,
                                                   const catalog::Index& index,
                                                   std::optional<size_t> column) const override {
    return text::make_searcher(settings_, language_, context, index, column);
  }
  void check(const catalog::SearchView& view, Entries entries,
             FunctionRef<void(std::string)> report) const override {
    check_index(settings_, view, entries, report);
  }

 private:
  Settings settings_;
  std::string_view language_;
};

void read_weights(std::string_view list, Settings& settings) {
  for (size_t column = 0; column < settings.columns; ++column) {
    const size_t end = column + 1 < settings.columns ? list.find(',') : list.size();
    const std::optional<ValueView> number =
        end <= list.size() ? parse_number(list.substr(0, end)) : std::nullopt;
    if (!number || number->to_real() < kLeastWeight || number->to_real() > kMostWeight) {
      fail(ErrorCode::Sql,
           "option weights must list a number from {} to {} for each of the {} columns, as in '3, 1'",
           kLeastWeight, kMostWeight, settings.columns);
    }
    settings.weights[column] = number->to_real();
    settings.is_weighted |= settings.weights[column] != 1;
    list.remove_prefix(std::min(end + 1, list.size()));
  }
}

std::shared_ptr<const catalog::SearchIndex> describe(const catalog::Index& index,
                                                     const catalog::Table& /*table*/,
                                                     catalog::SearchOptions& options) {
  Settings settings;
  settings.columns = index.inputs.size();
  if (settings.columns > kMostColumns)
    fail(ErrorCode::Sql, "an index USING fts has at most {} columns", kMostColumns);
  const std::optional<size_t> language = options.choice("language", languages());
  settings.k1 = options.number("k1", 0, kMostK1).value_or(settings.k1);
  settings.b = options.number("b", 0, 1).value_or(settings.b);
  settings.weights.fill(1);
  if (const std::optional<std::string> weights = options.text("weights")) read_weights(*weights, settings);
  options.allow_contentless();
  return std::make_shared<TextIndex>(settings, language ? languages()[*language] : "");
}

ValueView fts_query(catalog::CallContext& context, std::span<const ValueView> arguments) {
  if (arguments[0].is_null()) return {};
  return Query::make_expression(to_text(arguments[0], context.arena), context.arena);
}

/// One that the index's searcher computes.
constexpr ScalarFunction searching(std::string_view name, int most_arguments, SearchRole role,
                                   const ExcerptStyle* style = nullptr) {
  return {name, 2, most_arguments, nullptr, true, {.varies = true, .search_role = role}, style};
}

constexpr ExcerptStyle kHighlight{.is_snippet = false, .is_html = false};
constexpr ExcerptStyle kHtmlHighlight{.is_snippet = false, .is_html = true};
constexpr ExcerptStyle kSnippet{.is_snippet = true, .is_html = false};
constexpr ExcerptStyle kHtmlSnippet{.is_snippet = true, .is_html = true};

constexpr ScalarFunction kFunctions[] = {
    searching("bm25_score", 2, SearchRole::Score),
    searching("fts_match", 2, SearchRole::Match),
    {"fts_query", 1, 1, fts_query},
    searching("highlight", 4, SearchRole::Excerpt, &kHighlight),
    searching("highlight_html", 4, SearchRole::Excerpt, &kHtmlHighlight),
    searching("snippet", 6, SearchRole::Excerpt, &kSnippet),
    searching("snippet_html", 6, SearchRole::Excerpt, &kHtmlSnippet),
};

std::span<const ScalarFunction> functions() { return kFunctions; }

}  // namespace

constinit const catalog::SearchKind kKind{"fts", kKindNumber, describe, take_changes, functions};

}  // namespace skerry::text
