#pragma once

#include <array>

#include "scale/offer.h"

namespace skerry::bench::scale {

inline constexpr std::array<size_t, 4> kRecallDepths = {1, 5, 10, 20};
inline constexpr size_t kJudgedDepth = 10;
inline constexpr size_t kBudgetTokens = 3000;

/// Means over the queries that have an answer, except for `right_abstentions`.
struct Scores {
  /// At each of kRecallDepths.
  std::array<double, kRecallDepths.size()> recall = {};
  /// These three are of the first kJudgedDepth hits. Precision is the share of those given that are relevant.
  double precision = 0;
  double ndcg = 0;
  double mrr = 0;
  /// Of the hits whose passages fit kBudgetTokens. The second is a share of all their tokens.
  double budget_recall = 0;
  double irrelevant_text = 0;
  /// The share that got no hits.
  double wrong_abstentions = 0;
  /// The same among the queries without an answer, if there are any.
  std::optional<double> right_abstentions = {};
  /// At kJudgedDepth.
  std::map<PlantedQuestion::Kind, double> recall_by_kind = {};

  double recall_at_10() const { return recall[2]; }
};

std::vector<int64_t> ids_of(std::span<const notes::Hit> hits);

/// There is a reply for each query, and at least one query has an answer.
Scores score(std::span<const Query> queries, std::span<const Reply> replies);

/// How many of the hits are superseded by a note that is not above them. `successors` maps paths to paths.
size_t count_above_successors(std::span<const notes::Hit> hits,
                              const std::map<std::string, std::string>& successors);

}  // namespace skerry::bench::scale
