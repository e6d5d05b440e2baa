#pragma once

// What each character is to BERT's tokenizer.

#include <string>
#include <string_view>

namespace skerry::embed {

/// Decodes the character at `at`, which is inside `text`, and moves past it. A byte that is not valid UTF-8
/// reads as U+FFFD.
char32_t next_character(std::string_view text, size_t& at);
void append_character(std::string& text, char32_t code);

bool is_white_space(char32_t code);
bool is_punctuation(char32_t code);
/// As `\w` of a regular expression.
bool is_word_character(char32_t code);

/// The `BertNormalizer` of tokenizer.json. By default it changes nothing.
struct Normalizer {
  bool drops_controls = false;
  bool separates_ideographs = false;
  bool strips_accents = false;
  bool lowers_case = false;

  void append(std::string& text, char32_t code) const;
  std::string apply(std::string_view text) const;
};

}  // namespace skerry::embed
