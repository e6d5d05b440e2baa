#pragma once

#include <list>
#include <mutex>
#include <span>
#include <string_view>
#include <unordered_map>

#include "embed/added_tokens.h"

namespace skerry::embed {

/// The vectors that were used last, by their tokens. Thread-safe.
class VectorCache {
 public:
  explicit VectorCache(size_t most_bytes) : most_bytes_(most_bytes) {}

  /// Copies the vector to `out`, if it is here.
  bool find(const Tokens& tokens, float* out);
  void add(const Tokens& tokens, std::span<const float> vector);

  static std::string_view key_of(const Tokens& tokens) {
    return {reinterpret_cast<const char*>(tokens.data()), tokens.size() * sizeof(Token)};
  }

 private:
  struct Entry {
    Tokens tokens;
    std::vector<float> vector;

    size_t bytes() const;
  };

  const size_t most_bytes_;
  std::mutex mutex_;
  std::list<Entry> newest_first_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
  size_t bytes_ = 0;
};

}  // namespace skerry::embed
