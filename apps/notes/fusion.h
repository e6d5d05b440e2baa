#pragma once

#include <span>
#include <vector>

#include "notes/rankers.h"

namespace skerry::notes {

struct Fused {
  size_t collection;
  NoteId note;
  uint32_t passage = 0;
  double score = 0;
  Rankers rankers{};
  /// 0 if there is none.
  NoteId successor = 0;
  size_t successor_collection = 0;
};

/// The question's hits among all the collections, best first.
std::vector<Fused> fuse(std::span<CollectionRankers* const> collections, const Question& question);

}  // namespace skerry::notes
