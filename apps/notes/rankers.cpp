#include "notes/rankers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "notes/text.h"
#include "notes/text_update.h"

namespace skerry::notes {
namespace {

/// A note with more is a list or a hub, and any one of its links says little.
constexpr int64_t kMostLinksFollowed = 32;
constexpr int64_t kMostPassagesCompared = 8;
constexpr int64_t kMostNamed = 20;
/// That a smaller collection lacks a word says less.
constexpr double kPassagesWithMostWords = 2000;
constexpr double kOtherPassageWeight = 0.6;
constexpr double kBacklinkWeight = 0.6;

ValueView as_blob(const std::string& bytes) { return ValueView::blob(bytes); }

}  // namespace

CollectionRankers::CollectionRankers(Store& store, const Question& question, const std::string& fingerprint,
                                     const std::string& vector)
    : store_(store),
      question_(question),
      snapshot_(store.connection()),
      graph_(store),
      vector_(store.setting("fingerprint") == fingerprint ? vector : ""),
      baseline_(ValueView(store.setting("baseline")).to_real()),
      language_(store.setting("language")) {
  const auto passages = static_cast<double>(store.integer("SELECT count(*) FROM passages"));
  for (std::string& word : content_words(question.words, language_ == "english")) {
    const auto count = static_cast<double>(
        store.integer("SELECT count(*) FROM passages WHERE fts_match(passages, ?)", word));
    const double rarity = std::log(1 + (passages - count + 0.5) / (count + 0.5));
    total_rarity_ += rarity;
    if (count == 0) {
      unknown_rarity_ += rarity * std::min(1.0, passages / kPassagesWithMostWords);
      continue;
    }
    append(joined_words_, " ", word);
    words_.push_back({std::move(word), rarity});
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
  // An expression over the distance is never approximate.
  const std::string_view order =
      question_.method.has_exact_vectors ? "(p.vector <=> ?1) + 0" : "p.vector <=> ?1";
  std::vector<Ranked> best = best_notes("vectors", order, "ASC", "true", as_blob(vector_), notes);
  for (Ranked& hit : best) hit.score = closeness_at(hit.score);
  return best;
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
  Evidence evidence{.unknown = unknown_rarity_ != 0 ? unknown_rarity_ / total_rarity_ : 0};
  for (const Word& word : words_) {
    if (store_.integer("SELECT fts_match(passages, ?) FROM passages WHERE id = ?", word.text, id) != 0)
      evidence.coverage += word.rarity / total_rarity_;
  }
  if (has_vector()) {
    const Value distance =
        store_.value("SELECT vector <=> ? FROM vectors WHERE id = ?", as_blob(vector_), id);
    if (!distance.view().is_null()) evidence.closeness = closeness_at(distance.view().to_real());
  }
  return evidence;
}

}  // namespace skerry::notes
