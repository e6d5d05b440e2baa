#include "notes/fusion.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>

namespace skerry::notes {
namespace {
double env(const char* n, double d) {
  const char* v = getenv(n);
  return v ? atof(v) : d;
}

constexpr size_t kLeastDepth = 40;
constexpr size_t kSeeds = 3;
/// Of each ranker, the hits that are asked whether anything is relevant.
constexpr size_t kWitnesses = 3;
const double kLinkWeight = env("LW", 1);
/// A machine's note must be this much better than a person's to rank above it.
constexpr double kGeneratedFactor = 0.98;
constexpr double kJustBelow = 0.999;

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
    const Ranking vector =
        wanted.vector || has_only_links ? gather(&CollectionRankers::by_vector) : Ranking();
    add(vector, &Rankers::vector);
    add(text, &Rankers::text);
    const bool is_named = wanted.text && add_named_notes();
    if (method_.abstains && !is_named && !has_relevant(text) && !has_relevant(vector)) return {};
    if (wanted.links) {
      const Ranking links = neighbours();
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

  /// Equal scores share a rank.
  void add(const Ranking& ranking, bool Rankers::* ranker) {
    const bool has_vectors =
        method_.rankers.vector && std::ranges::any_of(collections_, &CollectionRankers::has_vector);
    size_t rank = 1;
    for (size_t place = 0; place < ranking.size(); ++place) {
      const Entry& entry = ranking[place];
      if (entry.ranked.score != ranking[rank - 1].ranked.score) rank = place + 1;
      // Beside collections with a model, the words of one without must stand in for its vectors too.
      const bool stands_in = has_vectors && !collections_[entry.collection]->has_vector();
      const double weight = ranker == &Rankers::links ? kLinkWeight : stands_in ? 2 : 1;
      const double gain = weight / (method_.fusion_constant + static_cast<double>(rank));
      Fused& fused = hit(entry.key());
      if (fused.score == 0 || (ranker == &Rankers::text && gain >= fused.score / 2))
        fused.passage = entry.ranked.passage;
      fused.score = std::max(fused.score, std::min(fused.score + gain, entry.ceiling));
      fused.rankers.*ranker = true;
    }
  }

  bool add_named_notes() {
    bool has_any = false;
    for (size_t collection = 0; collection < collections_.size(); ++collection) {
      const std::optional<NoteId> note = collections_[collection]->named_note();
      if (!note) continue;
      // Other notes of that title are no worse.
      Fused& fused = hit({collection, *note});
      fused.score += 2 / (method_.fusion_constant + 1);
      fused.rankers.text = has_any = true;
    }
    return has_any;
  }

  bool has_relevant(const Ranking& ranking) {
    const auto witnesses = std::span(ranking).first(std::min(kWitnesses, ranking.size()));
    if (getenv("EVID")) {
      for (auto& entry : witnesses) {
        auto e = collections_[entry.collection]->evidence_for(entry.ranked);
        fprintf(stderr, "EV\t%s\t%f\t%f\n", question_.words.c_str(), e.coverage, e.closeness.value_or(-9));
      }
      return false;
    }
    return std::ranges::any_of(witnesses, [&](const Entry& entry) {
      return is_relevant(collections_[entry.collection]->evidence_for(entry.ranked));
    });
  }

  /// A link never lifts a note above the one that it was reached from.
  Ranking neighbours() {
    std::vector<Fused> seeds = best_first();
    seeds.resize(std::min(kSeeds, seeds.size()), {0, 0});
    std::map<Key, Entry> found;
    for (const Fused& seed : seeds) {
      for (const Ranked& neighbour :
           collections_[seed.collection]->neighbours_of({seed.note, seed.passage, seed.score})) {
        const Entry entry{seed.collection, {neighbour.note, neighbour.passage, 0}, seed.score * kJustBelow};
        double& score = found.try_emplace(entry.key(), entry).first->second.ranked.score;
        score = std::max(score, seed.score * neighbour.score * factor_of(entry.key()));
      }
    }
    Ranking ranking;
    for (const auto& [key, entry] : found) ranking.push_back(entry);
    sort(ranking);
    return ranking;
  }

  std::vector<Fused> best_first() {
    std::vector<Fused> hits;
    for (const auto& [key, fused] : hits_) hits.emplace_back(fused).score *= factor_of(key);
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
