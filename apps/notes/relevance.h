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

/// Whether the text has this lower-case word, and always with a capital or a digit in it.
bool is_name_in(std::string_view text, std::string_view word);

/// The cosine that the model gives texts with nothing in common. It is about 0 for some, and 0.7 for others.
double unrelated_cosine(Model& model);

struct Evidence {
  /// The share of the question's words that the passage has, where a rare word counts for more.
  double coverage = 0;
  /// The share that no passage has, or less in a collection so small that this says little.
  double unknown = 0;
  /// Its score by vector. Nothing without a model.
  std::optional<double> closeness{};
  /// It has a name from the question that hardly any other note has, and of which a model knows little.
  bool has_rare_name = false;
};
/// `background` is the closeness that the collection's passages reach by chance.
bool is_relevant(const Evidence& evidence, double background);

/// The vector ranker leaves out what is less close.
inline constexpr double kLeastCloseness = 0.15;

}  // namespace skerry::notes
