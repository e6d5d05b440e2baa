#include "notes/relevance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "notes/text.h"
#include "shell/unicode.h"

namespace skerry::notes {
namespace {

constexpr size_t kMostWords = 64;

constexpr std::string_view kEnglishFunctionWords =
    " a about after again all also am an and any are as at be because been before being between both but by "
    "can could d"
    " did didn do does doesn doing don each for from had has have having he her here hers him his how i if "
    "in into is"
    " isn it its just ll m many me might more most much must my no nor not of on once only or other our ours "
    "re s shall"
    " she should so some such t than that the their theirs them then there these they this those through to "
    "too us ve"
    " very was wasn we were what when where whether which while who whom whose why will with would you your "
    "yours ";

/// The signs that keyboards and editors put in place of ASCII ones part words too.
size_t separator_size(std::string_view text) {
  const shell::Character character = shell::first_character(text);
  const bool separates = character.code < 0x80 ? !is_word_byte(text[0]) : is_wide_punctuation(character.code);
  return separates ? character.bytes : 0;
}

/// If the text starts with no word, it loses one sign and the result is empty.
std::string_view take_word(std::string_view& text) {
  size_t size = 0;
  while (size < text.size() && separator_size(text.substr(size)) == 0)
    size += shell::first_character(text.substr(size)).bytes;
  const std::string_view word = text.substr(0, size);
  text.remove_prefix(size != 0 ? size : separator_size(text));
  return word;
}

}  // namespace

std::vector<std::string> content_words(std::string_view question, bool is_english) {
  std::vector<std::string> content;
  std::vector<std::string> others;
  std::unordered_set<std::string> seen;
  while (!question.empty() && content.size() < kMostWords) {
    const std::string_view written = take_word(question);
    std::string word = shell::lower_case(written);
    if (word.empty() || !seen.insert(word).second) continue;
    // As in IT, US or WHO.
    const bool is_acronym = written.size() > 1 &&
                            written.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::string_view::npos;
    // As in E. M. Forster. At the end, the stop is that of a sentence.
    const bool is_initial = written.size() == 1 && is_ascii_letter(written[0]) && question.starts_with('.') &&
                            !trim(question.substr(1)).empty();
    const bool says_nothing =
        is_initial ||
        (is_english && !is_acronym && kEnglishFunctionWords.find(' ' + word + ' ') != std::string_view::npos);
    (says_nothing ? others : content).push_back(std::move(word));
  }
  return content.empty() ? others : content;
}

bool is_name_in(std::string_view text, std::string_view word) {
  bool is_there = false;
  while (!text.empty()) {
    const std::string_view written = take_word(text);
    if (written == word) return std::ranges::any_of(word, is_digit);
    is_there = is_there || (written.size() == word.size() && shell::lower_case(written) == word);
  }
  return is_there;
}

double unrelated_cosine(Model& model) {
  const std::vector<std::string> texts = {
      "How long should bread dough rise?",
      "The ferry to the island leaves at seven and takes two hours.",
      "Compilers turn loops into vector instructions where no step depends on the last.",
      "when is the tax return due",
      "She tuned her cello before the second movement began.",
      "Glaciers carve valleys with steep sides and a flat floor.",
      "symptoms of iron deficiency",
      "Our team agreed to move the weekly meeting to Thursday."};
  const std::vector<float> vectors = model.embed(texts);
  const auto dot = [&, size = model.dimensions()](size_t left, size_t right) {
    const float* start = &vectors[left * size];
    return std::inner_product(start, start + size, &vectors[right * size], 0.0);
  };
  double sum = 0;
  double pairs = 0;
  for (size_t left = 0; left < texts.size(); ++left) {
    for (size_t right = 0; right < left; ++right, ++pairs)
      sum += dot(left, right) / std::max(std::sqrt(dot(left, left) * dot(right, right)), 1e-30);
  }
  return std::clamp(sum / pairs, 0.0, 0.95);
}

bool is_relevant(const Evidence& evidence, double background) {
  // docs/notes.md says what these were fitted to.
  constexpr double kLeastCoverage = 0.3;
  constexpr double kWholeCoverage = 0.999;
  constexpr double kWordsWeight = 0.1;
  constexpr double kUnknownWeight = 0.4;
  /// A question with no known word at all is more often a synonym than beside the point.
  constexpr double kMostUnknown = 0.5;
  constexpr double kBackgroundWeight = 0.4;
  /// A few notes do not show what chance can reach.
  constexpr double kLeastBackground = 0.2;
  constexpr double kLeastMargin = 0.16;
  if (evidence.coverage >= (evidence.closeness && !evidence.has_rare_name ? kWholeCoverage : kLeastCoverage))
    return true;
  if (!evidence.closeness) return false;
  const double margin = *evidence.closeness - kBackgroundWeight * std::max(background, kLeastBackground);
  return margin + kWordsWeight * evidence.coverage -
             kUnknownWeight * std::min(evidence.unknown, kMostUnknown) >=
         kLeastMargin;
}

}  // namespace skerry::notes
