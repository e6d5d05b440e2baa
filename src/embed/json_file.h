#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "functions/json_reader.h"

namespace skerry::embed {

/// A value in a JsonFile, which it must not outlive. One that is missing or of another type reads as nothing.
class Json {
 public:
  explicit Json(Arena& arena, functions::json::Element element = {}) : arena_(&arena), element_(element) {}

  Json operator[](std::string_view label) const;
  std::vector<Json> items() const;
  void for_each_member(FunctionRef<void(std::string_view, Json)> visit) const;

  bool is_null() const { return element_.kind == functions::json::Kind::Null; }
  std::optional<bool> truth() const;
  std::optional<double> number() const;
  std::optional<std::string_view> text() const;

 private:
  Arena* arena_;
  functions::json::Element element_;
};

/// One of a model's configuration files. If there is none, its root is null.
class JsonFile {
 public:
  explicit JsonFile(std::string path);

  const std::string& path() const { return path_; }
  Json root() const { return root_; }
  uint64_t checksum() const { return checksum_; }

 private:
  std::string path_;
  Arena arena_;
  functions::json::Reader reader_;
  Json root_{arena_};
  uint64_t checksum_ = 0;
};

}  // namespace skerry::embed
