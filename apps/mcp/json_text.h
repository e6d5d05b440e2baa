#pragma once

// JSON is written as text, so that the size of a result is known while it grows.

#include <string>
#include <string_view>
#include <vector>

#include "skerry/value.h"

namespace skerry::mcp {

class JsonObject {
 public:
  /// NULL, a finite number or a text. A byte that is not UTF-8 is read as Latin-1.
  JsonObject& add(std::string_view key, ValueView value);
  /// Leaves the key out if the text is empty.
  JsonObject& add_if_any(std::string_view key, std::string_view text);
  JsonObject& add_flag(std::string_view key, bool is_set);
  JsonObject& add_texts(std::string_view key, const std::vector<std::string>& texts);
  JsonObject& add_json(std::string_view key, std::string_view json);

  std::string text() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

/// Each element is JSON already.
std::string json_array(const std::vector<std::string>& elements);

/// The start of a text, with no character split.
std::string_view first_bytes(std::string_view text, size_t most_bytes);
/// The same, with an ellipsis if anything is left out.
std::string shortened(std::string_view text, size_t most_bytes);

}  // namespace skerry::mcp
