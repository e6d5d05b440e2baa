#include "notes/rankers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "notes/crowding.h"
#include "notes/note_file.h"
#include "notes/text.h"
#include "notes/text_update.h"

namespace skerry::notes {
namespace {

/// A note with more is a list or a hub, and any one of its links says little.
constexpr int64_t kMostLinksFollowed = 32;
constexpr int64_t kMostPassagesCompared = 8;
constexpr int64_t kMostNamed = 20;
/// That a smaller collection lacks a word says less.
constexpr double kPassagesWithMostWords = 500;
/// A name is rare if no more notes have it. They may repeat it in many passages.
constexpr int64_t kMostNotesWithRareName = 2;
constexpr double kMostPassagesWithRareName = 32;
/// A passage with this many of the question's words is no chance match.
constexpr size_t kEnoughWords = 4;
/// The model adds little to a rare name, so the words count as much as they would alone.
constexpr double kRareNameWeight = 2;
constexpr double kCrowdingWeight = 0.3;
/// An answer is often unlike all other notes, and a narrow search of the vector index misses those. So the
/// width grows with the count of numbers in all vectors.
constexpr size_t kNumbersPerWidth = 75'000;
constexpr size_t kLeastWidth = 500;
constexpr size_t kMostWidth = 4000;
constexpr double kOtherPassageWeight = 0.6;
constexpr double kBacklinkWeight = 0.6;

ValueView as_blob(const std::string& bytes) { return ValueView::blob(bytes); }

}  // namespace

CollectionRankers::CollectionRankers(const Folder& folder, Store& store, const Question& question,
                                     const std::string& fingerprint, const std::string& vector)
    : folder_(folder),
      store_(store),
      question_(question),
      snapshot_(store.connection()),
      graph_(store),
      vector_(store.setting("fingerprint") == fingerprint ? vector : ""),
      baseline_(ValueView(store.setting("baseline")).to_real()),
      language_(store.setting("language")),
      passages_(store.integer("SELECT count(*) FROM passages")) {
  const auto passages = static_cast<double>(passages_);
  for (std::string& word : content_words(question.words, language_ == "english")) {
    const auto count = static_cast<double>(
        store.integer("SELECT count(*) FROM passages WHERE fts_match(passages, ?)", word));
    const double rarity = std::log(1 + (passages - count + 0.5) / (count + 0.5));
    total_rarity_ += rarity;
    ++word_count_;
    if (count == 0) {
      unknown_rarity_ += rarity * std::min(1.0, passages / kPassagesWithMostWords);
      continue;
    }
    append(joined_words_, " ", word);
    const bool is_rare =
        has_vector() && count <= kMostPassagesWithRareName &&
        store.integer("SELECT count(DISTINCT id / ?) FROM passages WHERE fts_match(passages, ?)",
                      PassageIds::kMost, word) <= kMostNotesWithRareName;
    words_.push_back({std::move(word), rarity, is_rare});
  }
}

bool CollectionRankers::is_in_time(NoteId note) {
  return question_.as_of.empty() || graph_.row(note).date <= question_.as_of;
}

bool CollectionRankers::passes_filters(NoteId note) {
  return is_in_time(note) && std::ranges::all_of(question_.tags, [&](const std::string& tag) {
           return graph_.row(note).tags.find(tag_pattern(tag)) != std::string::npos;
         });
}

std::vector<Ranked> CollectionRankers::best_notes(std::string_view table, std::string_view order,
                                                  std::string_view direction, std::string_view condition,
                                                  ValueView query, size_t notes) {
  std::string filters;
  std::vector<std::string> values;
  if (!question_.as_of.empty()) {
    values.push_back(question_.as_of);
    filters += " AND n.date <= ?3";
  }
  for (const std::string& tag : question_.tags) {
    values.push_back(tag_pattern(tag));
    filters += fmt::format(" AND instr(n.tags, ?{})", values.size() + 2);
  }
  const std::string join =
      filters.empty() ? "" : fmt::format(" JOIN notes AS n ON n.id = p.id / {}", PassageIds::kMost);
  const std::string sql =
      fmt::format("SELECT p.id, {1} FROM {0} AS p{2} WHERE {3}{4} ORDER BY {1} {5} LIMIT ?2", table, order,
                  join, condition, filters, direction);
  for (size_t i = 0; i < values.size(); ++i) store_.prepared(sql).bind(static_cast<int>(i) + 3, values[i]);

  // The passages of a few long notes may fill the first rows.
  for (size_t limit = notes + notes / 4;; limit *= 4) {
    std::vector<Ranked> best;
    std::unordered_set<NoteId> seen;
    size_t rows = 0;
    const auto add = [&](const Statement& row) {
      const int64_t id = row.column(0).to_integer();
      ++rows;
      if (seen.insert(PassageIds::note_of(id)).second)
        best.push_back({PassageIds::note_of(id), PassageIds::place_of(id), row.column(1).to_real()});
    };
    store_.each(sql, add, query, limit);
    if (rows < limit || 4 * best.size() >= 3 * notes) return best;
  }
}

std::vector<Ranked> CollectionRankers::by_text(size_t notes) {
  if (words_.empty()) return {};
  std::vector<Ranked> best =
      best_notes("passages", "bm25_score(p, ?1)", "DESC", "fts_match(p, ?1)", joined_words_, notes);
  for (Ranked& hit : best) hit.score /= total_rarity_;
  return best;
}

std::vector<Ranked> CollectionRankers::by_vector(size_t notes) {
  if (!has_vector()) return {};
  const size_t numbers = passages_ * (vector_.size() / sizeof(float));
  const size_t width = std::max(2 * notes, std::clamp(numbers / kNumbersPerWidth, kLeastWidth, kMostWidth));
  store_.connection().execute(fmt::format("PRAGMA ef_search = {}", width));
  // An expression over the distance is never approximate.
  const std::string_view order =
      question_.method.has_exact_vectors ? "(p.vector <=> ?1) + 0" : "p.vector <=> ?1";
  std::vector<Ranked> best = best_notes("vectors", order, "ASC", "true", as_blob(vector_), notes);
  std::vector<Value> vectors;
  vectors.reserve(best.size());
  for (const Ranked& hit : std::span(best).first(std::min(best.size(), kMostInCrowd)))
    vectors.push_back(store_.value("SELECT vec_f32(vector) FROM vectors WHERE id = ?",
                                   PassageIds::of(hit.note, hit.passage)));
  std::vector<double> crowding = crowding_of(vectors);
  crowding.resize(best.size(), crowding.empty() ? 0 : std::ranges::max(crowding));
  for (size_t i = 0; i < best.size(); ++i)
    best[i].score = closeness_at(best[i].score + kCrowdingWeight * crowding[i]);
  std::ranges::stable_sort(best, std::greater(), &Ranked::score);
  return best;
}

double CollectionRankers::share_beside_model(const Ranked& hit) {
  // The name singles the passage out, however long that is.
  if (has_rare_name(hit)) return kRareNameWeight * std::max(1.0, coverage_of(hit) / hit.score);
  const size_t enough = std::min(kEnoughWords, word_count_);
  size_t found = 0;
  for (size_t i = 0; i < words_.size() && found < enough; ++i) found += has_word(hit, words_[i]) ? 1 : 0;
  return std::pow(static_cast<double>(found) / static_cast<double>(enough), 2);
}

bool CollectionRankers::has_word(const Ranked& hit, const Word& word) {
  return store_.integer("SELECT fts_match(passages, ?) FROM passages WHERE id = ?", word.text,
                        PassageIds::of(hit.note, hit.passage)) != 0;
}

bool CollectionRankers::has_rare_name(const Ranked& hit) {
  return std::ranges::any_of(words_, [&](const Word& word) {
    if (!word.is_rare || !has_word(hit, word)) return false;
    // The index does not know how a word is written.
    const std::optional<NoteFile> file = NoteFile::read(folder_, graph_.row(hit.note).path);
    return file && is_name_in(file->path + '\n' + as_utf8(file->bytes), word.text);
  });
}

double CollectionRankers::coverage_of(const Ranked& hit) {
  double coverage = 0;
  for (const Word& word : words_) coverage += has_word(hit, word) ? word.rarity / total_rarity_ : 0;
  return coverage;
}

bool CollectionRankers::is_list(NoteId note) {
  return std::ssize(graph_.links(note, 4 * kMostLinksFollowed)) > kMostLinksFollowed;
}

Ranked CollectionRankers::best_passage(NoteId note) {
  Ranked best{note, 0, 0};
  const auto compare = [&](const Statement& row) {
    const double value = row.column(1).to_real();
    const double score = has_vector() ? closeness_at(value) : value / total_rarity_;
    if (score > best.score) best = {note, PassageIds::place_of(row.column(0).to_integer()), score};
  };
  const int64_t first = PassageIds::first(note);
  const int64_t last = first + kMostPassagesCompared - 1;
  if (has_vector()) {
    store_.each("SELECT id, vector <=> ? FROM vectors WHERE id BETWEEN ? AND ?", compare, as_blob(vector_),
                first, last);
  } else {
    store_.each("SELECT id, bm25_score(passages, ?) FROM passages WHERE id BETWEEN ? AND ?", compare,
                joined_words_, first, last);
  }
  return best;
}

std::vector<Ranked> CollectionRankers::neighbours_of(const Ranked& seed, double best_fit) {
  constexpr double kLeastFit = 0.1;
  std::vector<Ranked> neighbours;
  const auto add = [&](const std::vector<Edge>& edges, const auto& weight_of) {
    if (std::ssize(edges) > kMostLinksFollowed) return;
    for (const Edge& edge : edges) {
      // Successors are placed by a rule of their own.
      if (edge.kind == WrittenLink::Kind::Supersedes || !passes_filters(edge.note)) continue;
      Ranked& neighbour = neighbours.emplace_back(best_passage(edge.note));
      neighbour.score =
          weight_of(edge) * (kLeastFit + neighbour.score) / (kLeastFit + std::max(best_fit, neighbour.score));
    }
  };
  const uint32_t passage = std::min(seed.passage, Edge::kLastPassage);
  std::vector<Edge> links = graph_.links(seed.note, 4 * kMostLinksFollowed);
  if (std::ssize(links) > kMostLinksFollowed)
    std::erase_if(links, [&](const Edge& edge) { return edge.passage != passage; });
  add(links, [&](const Edge& edge) { return edge.passage == passage ? 1 : kOtherPassageWeight; });
  add(graph_.backlinks(seed.note, kMostLinksFollowed + 1), [](const Edge&) { return kBacklinkWeight; });
  return neighbours;
}

std::vector<NoteId> CollectionRankers::named_notes() {
  const Name name(trim(question_.words));
  std::vector<NoteId> notes;
  const auto add = [&](const Statement& row) {
    notes.push_back(NameIds::note_of(row.column(0).to_integer()));
  };
  store_.each("SELECT id FROM names WHERE name = ? AND (?2 = '' OR folder = ?2) LIMIT ?", add, name.key,
              name.folder, kMostNamed + 1);
  // A name that many share, such as "index", singles out none.
  if (std::ssize(notes) > kMostNamed) return {};
  std::ranges::sort(notes);
  notes.erase(std::ranges::unique(notes).begin(), notes.end());
  std::erase_if(notes, [&](NoteId note) { return !passes_filters(note); });
  return notes;
}

Evidence CollectionRankers::evidence_for(const Ranked& hit) {
  const int64_t id = PassageIds::of(hit.note, hit.passage);
  Evidence evidence{.coverage = coverage_of(hit),
                    .unknown = unknown_rarity_ != 0 ? unknown_rarity_ / total_rarity_ : 0,
                    .has_rare_name = has_rare_name(hit)};
  if (has_vector()) {
    const Value distance =
        store_.value("SELECT vector <=> ? FROM vectors WHERE id = ?", as_blob(vector_), id);
    if (!distance.view().is_null()) evidence.closeness = closeness_at(distance.view().to_real());
  }
  return evidence;
}

}  // namespace skerry::notes
