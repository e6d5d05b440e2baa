#pragma once

// Whether a passage is worth showing at all. Ranks cannot tell, since something always ranks first.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "notes/model.h"

namespace skerry::notes {

/// The distinct words of a question. In English those that say nothing are left out, unless all are such.
std::vector<std::string> content_words(std::string_view question, bool is_english);

/// The cosine that the model gives texts with nothing in common. It is about 0 for some, and 0.7 for others.
double unrelated_cosine(Model& model);

struct Evidence {
  /// The share of the question's words that the passage has, where a rare word counts for more.
  double coverage = 0;
  /// The share that no passage has.
  double unknown = 0;
  /// Its cosine with the question, scaled so that unrelated texts have 0. Nothing without a model.
  std::optional<double> closeness{};
};
/// `background` is the closeness that the collection's passages reach by chance.
bool is_relevant(const Evidence& evidence, double background);

/// The vector ranker leaves out what is less close.
inline constexpr double kLeastCloseness = 0.15;

}  // namespace skerry::notes
