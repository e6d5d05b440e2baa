#pragma once

#include <memory>
#include <mutex>

#include "embed/recipe.h"
#include "embed/tokenizer.h"
#include "embed/vector_cache.h"
#include "embed/weights.h"

namespace skerry::embed {

/// Turns texts into vectors of length 1. A text's vector does not depend on those that come with it.
/// Thread-safe.
class Model {
 public:
  /// The connections of a process share a model for as long as its files stay the same.
  static std::shared_ptr<Model> open(const ModelFiles& files);
  Model(const ModelFiles& files, const JsonFile& tokenizer_file);

  size_t dimensions() const { return dimensions_; }
  size_t most_tokens() const { return recipe_.most_tokens; }
  Precision precision() const { return precision_; }
  /// Follows from the contents of the files, wherever they lie.
  uint64_t fingerprint() const { return fingerprint_; }

  Tokens tokenize(std::string_view text, FunctionRef<void()> check) const {
    return tokenizer_.encode(text, most_tokens(), check);
  }
  /// Writes one vector after another. `check` may throw to stop the work, on any of the threads.
  void embed(std::span<const std::string_view> texts, float* out, size_t threads, FunctionRef<void()> check);

 private:
  using Group = std::span<const Tokens* const>;

  /// The vectors of texts of equal length.
  std::vector<float> compute(Group group) const;
  std::vector<Group> split_into_groups(std::vector<const Tokens*>& texts, size_t threads);
  bool is_unmoved_by_neighbours() const;

  Precision precision_;
  Recipe recipe_;
  Tokenizer tokenizer_;
  Weights weights_;
  size_t dimensions_ = 0;
  uint64_t fingerprint_ = 0;
  VectorCache cache_;
  std::once_flag has_tried_groups_;
  bool takes_groups_ = false;
};

}  // namespace skerry::embed
