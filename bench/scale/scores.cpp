#include "scale/scores.h"

#include <algorithm>

namespace skerry::bench::scale {
namespace {

class Average {
 public:
  void add(double value, double weight = 1) {
    sum_ += value * weight;
    weight_ += weight;
  }
  bool is_empty() const { return weight_ == 0; }
  double value() const { return is_empty() ? 0 : sum_ / weight_; }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

double precision_of(std::span<const int64_t> ids, const search::Judgements& relevant) {
  Average share;
  for (const int64_t id : ids.first(std::min(ids.size(), kJudgedDepth)))
    share.add(relevant.contains(id) ? 1 : 0);
  return share.value();
}

}  // namespace

std::vector<int64_t> ids_of(std::span<const notes::Hit> hits) {
  std::vector<int64_t> ids;
  for (const notes::Hit& hit : hits) ids.push_back(id_of(hit.path));
  return ids;
}

Scores score(std::span<const Query> queries, std::span<const Reply> replies) {
  std::array<Average, kRecallDepths.size()> recall;
  std::map<PlantedQuestion::Kind, Average> by_kind;
  Average precision, ndcg, mrr, budget_recall, irrelevant_text, wrong_abstentions, right_abstentions;
  for (size_t i = 0; i < queries.size(); ++i) {
    const Query& query = queries[i];
    const std::vector<int64_t> ids = ids_of(replies[i].hits);
    (query.answers.empty() ? right_abstentions : wrong_abstentions).add(ids.empty() ? 1 : 0);
    if (query.answers.empty()) continue;
    for (size_t depth = 0; depth < recall.size(); ++depth)
      recall[depth].add(search::recall_at(kRecallDepths[depth], ids, query.answers));
    if (query.kind) by_kind[*query.kind].add(search::recall_at(kJudgedDepth, ids, query.answers));
    precision.add(precision_of(ids, query.relevant));
    ndcg.add(search::ndcg_at(kJudgedDepth, ids, query.relevant));
    mrr.add(search::reciprocal_rank_at(kJudgedDepth, ids, query.answers));
    const std::vector<notes::Hit> given = notes::within_budget(replies[i].hits, kBudgetTokens);
    budget_recall.add(search::recall_at(given.size(), ids_of(given), query.answers));
    for (const notes::Hit& hit : given) {
      irrelevant_text.add(query.relevant.contains(id_of(hit.path)) ? 0 : 1,
                          static_cast<double>(notes::count_tokens(hit.passage)));
    }
  }
  Scores scores{.precision = precision.value(),
                .ndcg = ndcg.value(),
                .mrr = mrr.value(),
                .budget_recall = budget_recall.value(),
                .irrelevant_text = irrelevant_text.value(),
                .wrong_abstentions = wrong_abstentions.value()};
  std::ranges::transform(recall, scores.recall.begin(), &Average::value);
  if (!right_abstentions.is_empty()) scores.right_abstentions = right_abstentions.value();
  for (const auto& [kind, average] : by_kind) scores.recall_by_kind[kind] = average.value();
  return scores;
}

size_t count_above_successors(std::span<const notes::Hit> hits,
                              const std::map<std::string, std::string>& successors) {
  size_t count = 0;
  for (size_t rank = 0; rank < hits.size(); ++rank) {
    const auto successor = successors.find(hits[rank].path);
    if (successor != successors.end() &&
        std::ranges::count(hits.first(rank), successor->second, &notes::Hit::path) == 0)
      ++count;
  }
  return count;
}

}  // namespace skerry::bench::scale
