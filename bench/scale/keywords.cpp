#include "scale/keywords.h"

#include <unordered_set>

#include "search/judged.h"

namespace skerry::bench::scale {

std::vector<std::string> keywords_of(std::string_view text) {
  static const std::vector<std::string_view> kList = search::words_of(
      "a about after am an and are as at be been before but by can could did do does each for from had has "
      "have he her his how i if in into is it its m me more much must my no not of off on or our out over s "
      "she should so t than that the their them then there these they this to too up us was we were what "
      "when where which while who why will with would you your");
  static const std::unordered_set<std::string_view> kStopWords(kList.begin(), kList.end());
  const std::string plain = search::plain_words(text);
  const std::vector<std::string_view> all = search::words_of(plain);
  std::vector<std::string> keywords;
  for (const std::string_view word : all) {
    if (!kStopWords.contains(word)) keywords.emplace_back(word);
  }
  if (keywords.empty()) keywords.assign(all.begin(), all.end());
  return keywords;
}

}  // namespace skerry::bench::scale
