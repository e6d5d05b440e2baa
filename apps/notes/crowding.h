#pragma once

// A model finds the many notes on a question's topic about as close as the one that answers it. Those are
// like each other, though, and the answer is not.

#include <span>
#include <vector>

#include "skerry/skerry.h"

namespace skerry::notes {

/// The time grows with the square of this.
inline constexpr size_t kMostInCrowd = 200;

/// For each blob of floats: its mean cosine with the ten others that are most like it, less the mean of that
/// over all. All are 0 if there are too few to make a crowd.
std::vector<double> crowding_of(std::span<const Value> vectors);

}  // namespace skerry::notes
