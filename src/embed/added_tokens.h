#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace skerry::embed {

using Token = int32_t;
using Tokens = std::vector<Token>;

/// Texts such as `[MASK]` that are one token wherever they stand.
class AddedTokens {
 public:
  void add(std::string text, Token token, bool is_whole_word);
  size_t longest_bytes() const { return longest_bytes_; }

  struct Match {
    /// Zero if none starts here.
    size_t size = 0;
    Token token = 0;
    /// False for a whole word inside another. Its bytes are then plain text, in which no token starts.
    bool counts = false;
  };
  /// The longest that starts at `at`, which is inside `text`.
  Match match(std::string_view text, size_t at) const;

 private:
  struct Entry {
    std::string text;
    Token token;
    bool is_whole_word;
  };

  /// Each list has the longest first.
  std::array<std::vector<Entry>, 256> by_first_byte_;
  size_t longest_bytes_ = 0;
};

}  // namespace skerry::embed
