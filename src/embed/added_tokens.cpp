#include "embed/added_tokens.h"

#include <algorithm>

#include "embed/characters.h"
#include "functions/utf8.h"

namespace skerry::embed {
namespace {

bool touches_word(std::string_view text, size_t begin, size_t end) {
  if (end < text.size() && is_word_character(next_character(text, end))) return true;
  if (begin == 0) return false;
  size_t before = begin - 1;
  while (before > 0 && begin - before < 4 && functions::is_continuation(text[before])) --before;
  return is_word_character(next_character(text, before));
}

}  // namespace

void AddedTokens::add(std::string text, Token token, bool is_whole_word) {
  if (text.empty()) return;
  longest_bytes_ = std::max(longest_bytes_, text.size());
  std::vector<Entry>& entries = by_first_byte_[static_cast<uint8_t>(text[0])];
  const auto place = std::ranges::partition_point(
      entries, [&](const Entry& entry) { return entry.text.size() >= text.size(); });
  entries.insert(place, {std::move(text), token, is_whole_word});
}

AddedTokens::Match AddedTokens::match(std::string_view text, size_t at) const {
  for (const Entry& entry : by_first_byte_[static_cast<uint8_t>(text[at])]) {
    if (!text.substr(at).starts_with(entry.text)) continue;
    const size_t size = entry.text.size();
    return {size, entry.token, !entry.is_whole_word || !touches_word(text, at, at + size)};
  }
  return {};
}

}  // namespace skerry::embed
