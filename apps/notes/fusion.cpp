// Each ranker gives a note its score times (k + 1) / (k + rank). The score keeps a ranker that has found
// little from crowding out one that has found much, and the rank keeps the best few of each near the top.

#include "notes/fusion.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace skerry::notes {
namespace {

constexpr size_t kLeastDepth = 40;
constexpr size_t kSeeds = 4;
/// Of each ranker, the hits that are asked whether anything is relevant.
constexpr size_t kWitnesses = 3;
/// The note of this rank by vector shows how close chance alone comes.
constexpr size_t kBackgroundRank = 10;

constexpr double kTextWeight = 1.0 / 3;
constexpr double kVectorWeight = 2.0 / 3;
/// A good match by words alone then scores as one by both does.
constexpr double kLoneTextWeight = 0.7;
constexpr double kLinkWeight = 0.9;
constexpr double kNameBonus = 1;
/// A machine's note must be this much better than a person's to rank above it.
constexpr double kGeneratedFactor = 0.97;
constexpr double kJustBelow = 0.999;
constexpr double kLeastScore = 0.001;

using Key = std::pair<size_t, NoteId>;

struct Entry {
  size_t collection;
  Ranked ranked;
  /// Its fused score goes no higher through this entry.
  double ceiling = INFINITY;

  Key key() const { return {collection, ranked.note}; }
};
using Ranking = std::vector<Entry>;

class Fusion {
 public:
  Fusion(std::span<CollectionRankers* const> collections, const Question& question)
      : collections_(collections), question_(question), method_(question.method) {}

  std::vector<Fused> run() {
    const Rankers& wanted = method_.rankers;
    const bool has_only_links = !wanted.text && !wanted.vector;
    const Ranking text = wanted.text || has_only_links ? gather(&CollectionRankers::by_text) : Ranking();
    Ranking vector = wanted.vector || has_only_links ? gather(&CollectionRankers::by_vector) : Ranking();
    const double background = vector.size() >= kBackgroundRank ? vector[kBackgroundRank - 1].ranked.score : 0;
    if (method_.abstains)
      std::erase_if(vector, [](const Entry& entry) { return entry.ranked.score < kLeastCloseness; });
    add(vector, &Rankers::vector);
    add(text, &Rankers::text);
    const bool is_named = wanted.text && add_named_notes();
    if (method_.abstains && !is_named && !has_relevant(vector, background) && !has_relevant(text, background))
      return {};
    if (wanted.links) {
      const Ranking links = neighbours(text, vector);
      if (has_only_links) hits_.clear();
      add(links, &Rankers::links);
    }
    return with_successors_first(best_first());
  }

 private:
  const NoteRow& row(Key key) { return collections_[key.first]->graph().row(key.second); }
  double factor_of(Key key) { return row(key).is_generated ? kGeneratedFactor : 1; }
  Fused& hit(Key key) { return hits_.try_emplace(key, Fused{key.first, key.second}).first->second; }

  static void sort(Ranking& ranking) {
    std::ranges::stable_sort(ranking, std::greater(), [](const Entry& entry) { return entry.ranked.score; });
  }

  Ranking gather(std::vector<Ranked> (CollectionRankers::*ranker)(size_t)) {
    const size_t depth = std::max(kLeastDepth, 2 * question_.limit);
    Ranking ranking;
    for (size_t collection = 0; collection < collections_.size(); ++collection) {
      for (const Ranked& ranked : (collections_[collection]->*ranker)(depth)) {
        Entry& entry = ranking.emplace_back(Entry{collection, ranked});
        entry.ranked.score *= factor_of(entry.key());
      }
    }
    sort(ranking);
    return ranking;
  }

  double weight_of(const Entry& entry, bool Rankers::* ranker) const {
    if (ranker == &Rankers::text)
      return collections_[entry.collection]->has_vector() ? kTextWeight : kLoneTextWeight;
    return ranker == &Rankers::vector ? kVectorWeight : kLinkWeight;
  }

  /// Equal scores share a rank.
  void add(const Ranking& ranking, bool Rankers::* ranker) {
    const double k = method_.fusion_constant;
    size_t rank = 1;
    for (size_t place = 0; place < ranking.size(); ++place) {
      const Entry& entry = ranking[place];
      if (entry.ranked.score != ranking[rank - 1].ranked.score) rank = place + 1;
      const double gain = weight_of(entry, ranker) * std::max(entry.ranked.score, kLeastScore) * (k + 1) /
                          (k + static_cast<double>(rank));
      Fused& fused = hit(entry.key());
      // A passage with the words shows best why the note is there.
      if (fused.score == 0 || (ranker == &Rankers::text && gain >= fused.score / 3))
        fused.passage = entry.ranked.passage;
      fused.score = std::max(fused.score, std::min(fused.score + gain, entry.ceiling));
      fused.rankers.*ranker = true;
    }
  }

  bool add_named_notes() {
    bool has_any = false;
    for (size_t collection = 0; collection < collections_.size(); ++collection) {
      for (const NoteId note : collections_[collection]->named_notes()) {
        Fused& fused = hit({collection, note});
        fused.score += kNameBonus * factor_of({collection, note});
        fused.rankers.text = has_any = true;
      }
    }
    return has_any;
  }

  bool has_relevant(const Ranking& ranking, double background) {
    return std::ranges::any_of(
        std::span(ranking).first(std::min(kWitnesses, ranking.size())), [&](const Entry& entry) {
          return is_relevant(collections_[entry.collection]->evidence_for(entry.ranked), background);
        });
  }

  /// A neighbour gets a share of its seed's score, as far as it fits the question itself. That never lifts it
  /// above the seed.
  Ranking neighbours(const Ranking& text, const Ranking& vector) {
    const std::vector<Fused> hits = best_first();
    std::map<Key, Entry> found;
    for (const Fused& seed : std::span(hits).first(std::min(kSeeds, hits.size()))) {
      CollectionRankers& collection = *collections_[seed.collection];
      const Ranking& own = collection.has_vector() ? vector : text;
      const double best_fit = own.empty() ? 1 : own[0].ranked.score;
      for (const Ranked& neighbour :
           collection.neighbours_of({seed.note, seed.passage, seed.score}, best_fit)) {
        const Key key{seed.collection, neighbour.note};
        if (hits_.contains(key) && hits_.at(key).score >= seed.score) continue;
        const Entry entry{seed.collection,
                          {neighbour.note, neighbour.passage, seed.score * neighbour.score * factor_of(key)},
                          seed.score * kJustBelow};
        Entry& best = found.try_emplace(key, entry).first->second;
        if (entry.ranked.score > best.ranked.score) best = entry;
      }
    }
    Ranking ranking;
    for (const auto& [key, entry] : found) ranking.push_back(entry);
    sort(ranking);
    return ranking;
  }

  std::vector<Fused> best_first() {
    std::vector<Fused> hits;
    for (const auto& [key, fused] : hits_)
      hits.emplace_back(fused).score *= row(key).is_generated ? kJustBelow : 1;
    std::ranges::sort(hits, [&](const Fused& left, const Fused& right) {
      if (left.score != right.score) return left.score > right.score;
      return std::tie(left.collection, row({left.collection, left.note}).path) <
             std::tie(right.collection, row({right.collection, right.note}).path);
    });
    return hits;
  }

  /// Each note's successors come just before it, unless they have come already. They take its score.
  std::vector<Fused> with_successors_first(const std::vector<Fused>& hits) {
    std::vector<Fused> ordered;
    std::set<Key> entered;
    for (const Fused& next : hits) {
      if (ordered.size() >= question_.limit) break;
      CollectionRankers& collection = *collections_[next.collection];
      double score = next.score;
      // A note is met twice: to put its successors on top of it, and then to be placed.
      for (std::vector<std::pair<NoteId, bool>> stack{{next.note, false}}; !stack.empty();) {
        const auto [note, is_ready] = stack.back();
        stack.pop_back();
        Fused& fused = hit({next.collection, note});
        if (is_ready) {
          if (!collection.passes_filters(note)) continue;
          if (!ordered.empty())
            score = std::min(score, ordered.back().score * (fused.successor != 0 ? kJustBelow : 1));
          ordered.emplace_back(fused).score = score;
        } else if (entered.emplace(next.collection, note).second) {
          stack.emplace_back(note, true);
          for (const Edge& edge : collection.graph().successors(note)) {
            if (!collection.is_in_time(edge.note)) continue;
            fused.successor = edge.note;
            stack.emplace_back(edge.note, false);
          }
        }
      }
    }
    ordered.resize(std::min(question_.limit, ordered.size()), {0, 0});
    return ordered;
  }

  std::span<CollectionRankers* const> collections_;
  const Question& question_;
  const Method& method_;
  std::map<Key, Fused> hits_;
};

}  // namespace

std::vector<Fused> fuse(std::span<CollectionRankers* const> collections, const Question& question) {
  return Fusion(collections, question).run();
}

}  // namespace skerry::notes
