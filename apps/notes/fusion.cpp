// Words and vectors give a note their score times (k + 1) / (k + rank). The score keeps a ranker that has
// found little from crowding out one that has found much, and the rank keeps the best few of each near the
// top.

#include "notes/fusion.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace skerry::notes {
namespace {

constexpr size_t kLeastTextDepth = 20;
constexpr size_t kLeastVectorDepth = 60;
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
  /// For a link: what its fused score can approach.
  double ceiling = INFINITY;
  /// Of the score, what counts beside the other rankers.
  double share = 1;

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
    const Ranking text = wanted.text || has_only_links ? by_text() : Ranking();
    Ranking vector = wanted.vector || has_only_links ? by_vector() : Ranking();
    const double background = vector.size() >= kBackgroundRank ? vector[kBackgroundRank - 1].ranked.score : 0;
    if (method_.abstains)
      std::erase_if(vector, [](const Entry& entry) { return entry.ranked.score < kLeastCloseness; });
    add(vector, &Rankers::vector);
    add(text, &Rankers::text);
    const bool is_named = wanted.text && add_named_notes();
    if (method_.abstains && !is_named && !has_relevant(vector, &Rankers::vector, background) &&
        !has_relevant(text, &Rankers::text, background))
      return {};
    if (wanted.links) {
      const Ranking links = neighbours(text, vector, is_named);
      if (has_only_links) hits_.clear();
      add_links(links);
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

  Ranking gather(std::vector<Ranked> (CollectionRankers::*ranker)(size_t), size_t least_depth) {
    const size_t depth = std::max(least_depth, 2 * question_.limit);
    Ranking ranking;
    for (size_t collection = 0; collection < collections_.size(); ++collection) {
      for (const Ranked& ranked : (collections_[collection]->*ranker)(depth)) {
        Entry& entry = ranking.emplace_back(Entry{collection, ranked});
        entry.ranked.score *= factor_of(entry.key());
      }
    }
    sort(ranking);
    ranking.resize(std::min(ranking.size(), depth + depth / 4), {});
    return ranking;
  }

  Ranking by_vector() { return gather(&CollectionRankers::by_vector, kLeastVectorDepth); }

  Ranking by_text() {
    Ranking ranking = gather(&CollectionRankers::by_text, kLeastTextDepth);
    for (Entry& entry : ranking) {
      CollectionRankers& collection = *collections_[entry.collection];
      const Ranked own{entry.ranked.note, entry.ranked.passage, entry.ranked.score / factor_of(entry.key())};
      if (collection.has_vector()) entry.share = collection.share_beside_model(own);
    }
    return ranking;
  }

  double weight_of(const Entry& entry, bool Rankers::* ranker) const {
    if (ranker == &Rankers::vector) return kVectorWeight;
    return collections_[entry.collection]->has_vector() ? kTextWeight : kLoneTextWeight;
  }

  /// Equal scores share a rank.
  void add(const Ranking& ranking, bool Rankers::* ranker) {
    const double k = method_.fusion_constant;
    size_t rank = 1;
    for (size_t place = 0; place < ranking.size(); ++place) {
      const Entry& entry = ranking[place];
      if (entry.ranked.score != ranking[rank - 1].ranked.score) rank = place + 1;
      const double gain = weight_of(entry, ranker) * entry.share * std::max(entry.ranked.score, kLeastScore) *
                          (k + 1) / (k + static_cast<double>(rank));
      Fused& fused = hit(entry.key());
      // A passage with the words shows best why the note is there.
      if (fused.score == 0 || (ranker == &Rankers::text && gain >= fused.score / 3))
        fused.passage = entry.ranked.passage;
      fused.score += gain;
      fused.rankers.*ranker = true;
    }
  }

  /// A gain shrinks as it nears the ceiling, so that the notes below one ceiling keep an order.
  void add_links(const Ranking& links) {
    for (const Entry& entry : links) {
      Fused& fused = hit(entry.key());
      if (fused.score == 0) fused.passage = entry.ranked.passage;
      const double gain = kLinkWeight * entry.ranked.score;
      const double room = entry.ceiling - fused.score;
      if (room > 0) fused.score += gain / std::hypot(1.0, gain / room);
      fused.rankers.links = true;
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

  bool has_relevant(const Ranking& ranking, bool Rankers::* ranker, double background) {
    return std::ranges::any_of(
        std::span(ranking).first(std::min(kWitnesses, ranking.size())), [&](const Entry& entry) {
          Evidence evidence = collections_[entry.collection]->evidence_for(entry.ranked);
          // This allows for crowding, as the background does.
          if (ranker == &Rankers::vector) evidence.closeness = entry.ranked.score;
          return is_relevant(evidence, background);
        });
  }

  /// A neighbour gets a share of its seed's score, as far as it fits the question itself. That never lifts it
  /// above the seed, unless that is a list, which has the words of all the notes that it names.
  Ranking neighbours(const Ranking& text, const Ranking& vector, bool is_named) {
    const std::vector<Fused> hits = best_first();
    std::map<Key, Entry> found;
    double above = INFINITY;
    for (const Fused& seed : std::span(hits).first(std::min(kSeeds, hits.size()))) {
      CollectionRankers& collection = *collections_[seed.collection];
      const Ranking& own = collection.has_vector() ? vector : text;
      const double ceiling = kJustBelow * (!is_named && collection.is_list(seed.note) ? above : seed.score);
      above = seed.score;
      const double best_fit = own.empty() ? 1 : own[0].ranked.score;
      for (const Ranked& neighbour :
           collection.neighbours_of({seed.note, seed.passage, seed.score}, best_fit)) {
        const Key key{seed.collection, neighbour.note};
        if (hits_.contains(key) && hits_.at(key).score >= seed.score) continue;
        const Entry entry{seed.collection,
                          {neighbour.note, neighbour.passage, seed.score * neighbour.score * factor_of(key)},
                          ceiling};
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

  std::vector<Key> successors_of(Key key) {
    std::vector<Key> successors;
    LinkGraph& home = collections_[key.first]->graph();
    for (size_t other = 0; other < collections_.size(); ++other) {
      if (other == key.first) continue;
      for (const NoteId note : collections_[other]->graph().successors_of_foreign(home, key.second))
        successors.emplace_back(other, note);
    }
    for (const Edge& edge : home.successors(key.second)) successors.emplace_back(key.first, edge.note);
    std::erase_if(successors,
                  [&](Key other) { return !collections_[other.first]->is_in_time(other.second); });
    return successors;
  }

  /// Each note's successors come just before it, unless they have come already. They take its score.
  std::vector<Fused> with_successors_first(const std::vector<Fused>& hits) {
    std::vector<Fused> ordered;
    std::set<Key> entered;
    for (const Fused& next : hits) {
      if (ordered.size() >= question_.limit) break;
      double score = next.score;
      // A note is met twice: to put its successors on top of it, and then to be placed.
      for (std::vector<std::pair<Key, bool>> stack{{{next.collection, next.note}, false}}; !stack.empty();) {
        const auto [key, is_ready] = stack.back();
        stack.pop_back();
        Fused& fused = hit(key);
        if (is_ready) {
          if (!collections_[key.first]->passes_filters(key.second)) continue;
          if (!ordered.empty())
            score = std::min(score, ordered.back().score * (fused.successor != 0 ? kJustBelow : 1));
          ordered.emplace_back(fused).score = score;
        } else if (entered.insert(key).second) {
          stack.emplace_back(key, true);
          for (const Key& successor : successors_of(key)) {
            std::tie(fused.successor_collection, fused.successor) = successor;
            stack.emplace_back(successor, false);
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
