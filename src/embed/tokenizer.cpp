#include "embed/tokenizer.h"

#include <algorithm>

namespace skerry::embed {

/// Takes one text through the stages a little at a time, so that a huge one costs no memory: raw text, then
/// normal text, words and pieces.
class Tokenizer::Encoder {
 public:
  Encoder(const Tokenizer& tokenizer, Tokens& tokens) : tokenizer_(tokenizer), tokens_(tokens) {}

  /// Takes the character or added token at `at`, and moves past it.
  void take_raw(std::string_view text, size_t& at) {
    step(
        tokenizer_.added_to_raw_, text, at,
        [&](char32_t code) { tokenizer_.normalizer_.append(normal_, code); }, [&] { finish(); });
    const size_t lookahead = tokenizer_.added_to_normal_.longest_bytes() + kCharacterBytes;
    if (normal_.size() < normal_at_ + lookahead + kWindowBytes) return;
    take_normal(normal_.size() - lookahead);
    // One character stays, to tell whether the next added token starts a word.
    normal_.erase(0, normal_at_ - kCharacterBytes);
    normal_at_ = kCharacterBytes;
  }

  void finish() {
    take_normal(normal_.size());
    end_word();
    normal_.clear();
    normal_at_ = 0;
  }

 private:
  static constexpr size_t kCharacterBytes = 4;
  static constexpr size_t kWindowBytes = 64;

  void step(const AddedTokens& added, std::string_view text, size_t& at, const auto& on_character,
            const auto& before_token) {
    const AddedTokens::Match match = added.match(text, at);
    const size_t end = at + std::max<size_t>(match.size, 1);
    if (match.counts) {
      before_token();
      tokens_.push_back(match.token);
      at = end;
    }
    while (at < end) on_character(next_character(text, at));
  }

  void take_normal(size_t end) {
    while (normal_at_ < end)
      step(
          tokenizer_.added_to_normal_, normal_, normal_at_, [&](char32_t code) { take_character(code); },
          [&] { end_word(); });
  }

  void take_character(char32_t code) {
    if (is_white_space(code)) return end_word();
    const bool stands_alone = is_punctuation(code);
    if (stands_alone) end_word();
    if (++word_characters_ <= tokenizer_.most_word_characters_) append_character(word_, code);
    if (stands_alone) end_word();
  }

  void end_word() {
    if (word_characters_ > tokenizer_.most_word_characters_) {
      tokens_.push_back(tokenizer_.unknown_);
    } else {
      tokenizer_.append_pieces(word_, tokens_);
    }
    word_.clear();
    word_characters_ = 0;
  }

  const Tokenizer& tokenizer_;
  Tokens& tokens_;
  std::string normal_;
  size_t normal_at_ = 0;
  std::string word_;
  size_t word_characters_ = 0;
};

void Tokenizer::append_pieces(std::string_view word, Tokens& tokens) const {
  const size_t size_before = tokens.size();
  for (const Pieces* pieces = &first_pieces_; !word.empty(); pieces = &later_pieces_) {
    auto piece = pieces->end();
    for (size_t size = std::min(word.size(), longest_piece_bytes_); size != 0 && piece == pieces->end();
         --size)
      piece = pieces->find(word.substr(0, size));
    if (piece == pieces->end()) {
      tokens.resize(size_before);
      tokens.push_back(unknown_);
      return;
    }
    tokens.push_back(piece->second);
    word.remove_prefix(piece->first.size());
  }
}

Tokens Tokenizer::encode(std::string_view text, size_t limit, FunctionRef<void()> check) const {
  constexpr size_t kStepsPerCheck = size_t{1} << 18;
  const size_t room = limit - closing_.size();
  Tokens tokens = opening_;
  Encoder encoder(*this, tokens);
  for (size_t at = 0, steps = 1; at < text.size() && tokens.size() < room; ++steps) {
    encoder.take_raw(text, at);
    if (steps % kStepsPerCheck == 0) check();
  }
  encoder.finish();
  tokens.resize(std::min(tokens.size(), room));
  tokens.insert(tokens.end(), closing_.begin(), closing_.end());
  return tokens;
}

}  // namespace skerry::embed
