#include "scale/grammar.h"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "scale/source_text.h"

namespace skerry::bench::scale {
namespace {

bool is_vowel(char letter) { return std::string_view("aeiou").find(letter) != std::string_view::npos; }

/// The lists hold only words whose endings follow these rules.
std::string inflected(std::string word, std::string_view ending) {
  const bool drops_y = word.ends_with('y') && !is_vowel(word[word.size() - 2]);
  if (drops_y && ending != "ing") {
    word.back() = 'i';
    if (ending == "s") word += 'e';
  } else if (ending == "s") {
    if (word.ends_with('s') || word.ends_with('x') || word.ends_with("ch") || word.ends_with("sh"))
      word += 'e';
  } else if (word.ends_with('e')) {
    word.pop_back();
  }
  return word.append(ending);
}

/// The chance of a rank falls as 1 / (rank + kOffset), which is Mandelbrot's form of Zipf's law.
size_t zipfian_rank(size_t count, Random& random) {
  constexpr double kOffset = 3;
  const double rank = kOffset * std::pow(1 + static_cast<double>(count) / kOffset, random.unit()) - kOffset;
  return std::min(static_cast<size_t>(rank), count - 1);
}

}  // namespace

Grammar::Grammar() {
  for (const char* file : {"grammar.txt", "topics.txt"}) {
    std::vector<std::string>* entries = nullptr;
    for (const std::string& line : source_lines(file)) {
      if (line.starts_with("  ") && entries != nullptr) {
        entries->push_back(line.substr(2));
        continue;
      }
      const size_t colon = line.find(':');
      if (colon == std::string::npos)
        throw std::runtime_error(source_path(file) + " names no list in " + line);
      const std::vector<std::string> name = split_trimmed(line.substr(0, colon), '.');
      entries = &by_topic_[name.size() == 2 ? name.front() : ""][name.back()];
      std::ranges::move(split_trimmed(line.substr(colon + 1), ','), std::back_inserter(*entries));
    }
  }
}

std::span<const std::string> Grammar::list(std::string_view name, std::string_view topic) const {
  for (const std::string_view owner : {topic, std::string_view()}) {
    const auto lists = by_topic_.find(owner);
    if (lists == by_topic_.end()) continue;
    if (const auto found = lists->second.find(name); found != lists->second.end()) return found->second;
  }
  throw std::runtime_error("the grammar of the notes has no list named " + std::string(name));
}

std::string Grammar::fill_slot(std::string_view name, const Theme& theme, Random& random) const {
  const auto own = theme.favourites.find(name);
  if (own != theme.favourites.end() && random.unit() < own->second.share)
    return own->second.words[static_cast<size_t>(random.below(std::ssize(own->second.words)))];
  const std::span<const std::string> entries = list(name, theme.topic);
  return fill(entries[zipfian_rank(entries.size(), random)], theme, random);
}

std::string Grammar::fill(std::string_view pattern, const Theme& theme, Random& random) const {
  std::string text;
  for (size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    const size_t close = pattern.find('}', open);
    const std::string_view slot = pattern.substr(open + 1, close - open - 1);
    const size_t colon = slot.find(':');
    std::string words = fill_slot(slot.substr(0, colon), theme, random);
    if (colon != std::string_view::npos) words = inflected(std::move(words), slot.substr(colon + 1));
    text += pattern.substr(0, open);
    if ((text == "a " || text == "A " || text.ends_with(" a ")) && is_vowel(words.front()))
      text.insert(text.size() - 1, 1, 'n');
    text += words;
    pattern.remove_prefix(close + 1);
  }
  return text.append(pattern);
}

std::string capitalized(std::string text) {
  text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

}  // namespace skerry::bench::scale
