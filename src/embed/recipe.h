#pragma once

#include "embed/model_files.h"

namespace skerry::embed {

enum class Pooling : bool { Mean, FirstToken };

/// How a model's authors mean it to be used, by its configuration files.
struct Recipe {
  /// Throws ErrorCode::Unsupported for what would give other vectors here than they get.
  explicit Recipe(const ModelFiles& files);

  Pooling pooling = Pooling::Mean;
  size_t most_tokens = 0;
  bool lowers_case = false;
};

}  // namespace skerry::embed
