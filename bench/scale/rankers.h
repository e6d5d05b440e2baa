#pragma once

#include "notes/search.h"

namespace skerry::bench::scale {

struct Ranker {
  const char* name;
  notes::Method method;
};

/// A ranker alone never abstains, which can only add to its recall.
inline constexpr Ranker kText{"text", {.rankers = {.text = true}, .abstains = false}};
inline constexpr Ranker kExactVector{
    "exact-vector", {.rankers = {.vector = true}, .has_exact_vectors = true, .abstains = false}};
inline constexpr Ranker kVector{"vector", {.rankers = {.vector = true}, .abstains = false}};
inline constexpr Ranker kLinks{"links", {.rankers = {.links = true}, .abstains = false}};
/// What users get.
inline constexpr Ranker kHybrid{"hybrid", {}};

inline constexpr Ranker kSingleRankers[] = {kText, kExactVector, kVector, kLinks};
inline constexpr Ranker kAllRankers[] = {kText, kExactVector, kVector, kLinks, kHybrid};

constexpr notes::Method abstaining(notes::Method method, bool abstains) {
  method.abstains = abstains;
  return method;
}

}  // namespace skerry::bench::scale
