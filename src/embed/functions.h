#pragma once

#include <vector>

#include "embed/models.h"

namespace skerry::embed {

/// embed(), embed_model() and embed_tokens(), for one connection.
class Functions {
 public:
  explicit Functions(const catalog::Settings& settings);
  Functions(const Functions&) = delete;
  Functions& operator=(const Functions&) = delete;

  /// For a statement that is being prepared: the function at this place of the listing.
  const catalog::ScalarFunction& prepare(size_t place);
  /// For their names and traits. These belong to no connection, and cannot be called.
  static std::span<const catalog::ScalarFunction> listing();

  /// The `state` of each function.
  struct Caller {
    Models& models;
    Author author;
  };

 private:
  Models models_;
  Caller program_{models_, Author::Program};
  Caller schema_{models_, Author::Schema};
  std::vector<catalog::ScalarFunction> direct_;
  std::vector<catalog::ScalarFunction> stored_;
};

}  // namespace skerry::embed
