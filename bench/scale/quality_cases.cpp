#include "scale/quality_cases.h"

#include <fmt/format.h>

#include "harness/quality.h"
#include "scale/generator.h"
#include "scale/rankers.h"
#include "scale/scores.h"

namespace skerry::bench::scale {
namespace {

/// Means of equal shares may differ by their rounding.
constexpr double kRounding = 1e-9;

Scores scores_by(Session& session, const notes::Method& method) {
  return score(session.corpus().queries, session.replies(session.tuned(method)));
}

/// The share of the exact search's first notes that the indexed one has among its own.
double agreement_with_exact(Session& session) {
  const std::vector<Reply>& exact = session.replies(session.tuned(kExactVector.method));
  const std::vector<Reply>& indexed = session.replies(session.tuned(kVector.method));
  double sum = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    std::vector<int64_t> truth = ids_of(exact[i].hits);
    truth.resize(std::min(truth.size(), kJudgedDepth));
    sum += recall_of(ids_of(indexed[i].hits), truth);
  }
  return sum / static_cast<double>(exact.size());
}

}  // namespace

Outcome check_relevance(Session& session, const notes::Method& method, Bar bar) {
  const Scores scores = scores_by(session, method);
  Outcome outcome{.settings = {session.contender().recipe(session.tuned(method))}};
  std::vector<Detail>& details = outcome.details;
  for (size_t i = 0; i < kRecallDepths.size(); ++i)
    details.push_back({fmt::format("recall@{}_share", kRecallDepths[i]), scores.recall[i]});
  for (const auto& [kind, recall] : scores.recall_by_kind)
    details.push_back({fmt::format("recall@10_{}_share", name_of(kind)), recall});
  details.insert(details.end(), {{"precision@10_share", scores.precision},
                                 {"ndcg@10_share", scores.ndcg},
                                 {"mrr@10_share", scores.mrr},
                                 {"recall_in_budget_share", scores.budget_recall},
                                 {"irrelevant_in_budget_share", scores.irrelevant_text}});
  if (method.abstains) details.push_back({"wrong_abstentions_share", scores.wrong_abstentions});
  if (method.rankers.vector && !method.rankers.text && !method.has_exact_vectors && !method.abstains)
    details.push_back({"agreement_with_exact_share", agreement_with_exact(session)});
  expect(outcome, scores.recall_at_10() + kRounding >= bar.recall_at_10,
         fmt::format("recall@10 is under {:g}", bar.recall_at_10));
  expect(outcome, scores.ndcg >= bar.ndcg, fmt::format("nDCG@10 is under {:g}", bar.ndcg));
  return outcome;
}

Outcome check_fusion(Session& session) {
  const Scores fused = scores_by(session, abstaining(kHybrid.method, false));
  double best_recall = 0;
  double best_ndcg = 0;
  for (const Ranker& ranker : kSingleRankers) {
    try {
      const Scores alone = scores_by(session, ranker.method);
      best_recall = std::max(best_recall, alone.recall_at_10());
      best_ndcg = std::max(best_ndcg, alone.ndcg);
    } catch (const NotApplicable&) {
      // Its fusion lacks that ranker too.
    }
  }
  Outcome outcome{.details = {{"recall@10_share", fused.recall_at_10()},
                              {"best_single_recall@10_share", best_recall},
                              {"ndcg@10_share", fused.ndcg},
                              {"best_single_ndcg@10_share", best_ndcg}}};
  expect(outcome, fused.recall_at_10() + kRounding >= best_recall, "one ranker alone has a higher recall@10");
  return outcome;
}

Outcome check_abstention(Session& session) {
  constexpr double kLeastRight = 0.9;
  constexpr double kMostWrong = 0.05;
  session.require_whole_product();
  const Scores scores = scores_by(session, kHybrid.method);
  const double right = scores.right_abstentions.value_or(0);
  Outcome outcome{
      .details = {{"right_abstentions_share", right}, {"wrong_abstentions_share", scores.wrong_abstentions}}};
  expect(outcome, right >= kLeastRight, "it answers over 10% of the questions that have no answer");
  expect(outcome, scores.wrong_abstentions <= kMostWrong, "it gives nothing for over 5% of the others");
  return outcome;
}

Outcome check_successors(Session& session) {
  constexpr size_t kMostQuestions = 100;
  session.require_whole_product();
  Contender& contender = session.contender();
  const Generator generator(session.corpus().notes, session.fixture().options().seed);
  std::map<std::string, std::string> successors;
  std::vector<std::string> titles;
  for (size_t note = 0; note < generator.size(); ++note) {
    const std::optional<size_t> old = generator.outline(note).predecessor;
    if (!old) continue;
    successors[generator.path(*old)] = generator.path(note);
    if (titles.size() < kMostQuestions) titles.push_back(generator.outline(*old).title);
  }
  const notes::Method method = abstaining(kHybrid.method, false);
  std::vector<Reply> replies = session.replies(method);
  for (const std::string& title : titles)
    replies.push_back(contender.ask({.words = title, .method = method}));
  double shown = 0;
  double above = 0;
  for (const Reply& reply : replies) {
    for (const notes::Hit& hit : reply.hits) shown += successors.contains(hit.path) ? 1 : 0;
    above += static_cast<double>(count_above_successors(reply.hits, successors));
  }
  Outcome outcome{.details = {{"questions", static_cast<double>(replies.size())},
                              {"superseded_hits", shown},
                              {"above_their_successors", above}}};
  expect(outcome, above == 0, "a superseded note outranks its successor");
  return outcome;
}

std::string ndcg_detail_at(int fusion_constant) { return fmt::format("ndcg@10_k={}_share", fusion_constant); }

Outcome sweep_fusion_constant(Session& session) {
  Outcome outcome;
  for (const int constant : kFusionConstants) {
    const notes::Method method{.fusion_constant = static_cast<double>(constant), .abstains = false};
    const Scores scores = score(session.corpus().queries, session.replies(method));
    outcome.details.push_back({fmt::format("recall@10_k={}_share", constant), scores.recall_at_10()});
    outcome.details.push_back({ndcg_detail_at(constant), scores.ndcg});
  }
  return outcome;
}

}  // namespace skerry::bench::scale
