#pragma once

#include "scale/session.h"

/// Scenarios, whose figures are in their details.
namespace skerry::bench::scale {

inline constexpr int kFusionConstants[] = {1, 2, 5, 10, 20, 60, 120};

/// What the figures must reach.
struct Bar {
  double recall_at_10 = 0;
  double ndcg = 0;
};

Outcome check_relevance(Session& session, const notes::Method& method, Bar bar);
/// The fused ranking against each ranker alone, with none abstaining.
Outcome check_fusion(Session& session);
Outcome check_abstention(Session& session);
/// Asks for superseded notes in their own words.
Outcome check_successors(Session& session);

Outcome sweep_fusion_constant(Session& session);
/// The name of that sweep's detail.
std::string ndcg_detail_at(int fusion_constant);

}  // namespace skerry::bench::scale
