#pragma once

#include <unordered_map>

#include "base/arena.h"
#include "base/function_ref.h"
#include "embed/added_tokens.h"
#include "embed/characters.h"

namespace skerry::embed {

class Json;
class JsonFile;

/// BERT's WordPiece, as a tokenizer.json describes it. The file's padding and truncation are ignored.
/// Thread-safe.
class Tokenizer {
 public:
  /// Throws ErrorCode::Unsupported for another kind of tokenizer.
  Tokenizer(const JsonFile& file, bool always_lowers_case);

  /// How many tokens, such as `[CLS]`, every text gets.
  size_t frame_size() const { return opening_.size() + closing_.size(); }
  /// At most `limit` tokens, which must exceed the frame. The text is read no further than they reach, and
  /// `check` is called now and then on the way.
  Tokens encode(std::string_view text, size_t limit, FunctionRef<void()> check) const;

 private:
  class Encoder;
  using Pieces = std::unordered_map<std::string_view, Token>;

  void read_vocabulary(Json model);
  void read_frame(Json processor);
  void append_pieces(std::string_view word, Tokens& tokens) const;

  Normalizer normalizer_;
  AddedTokens added_to_raw_;
  AddedTokens added_to_normal_;
  Arena piece_bytes_;
  Pieces first_pieces_;
  /// Without their prefix.
  Pieces later_pieces_;
  size_t longest_piece_bytes_ = 0;
  size_t most_word_characters_ = 0;
  Token unknown_ = 0;
  Tokens opening_;
  Tokens closing_;
};

}  // namespace skerry::embed
