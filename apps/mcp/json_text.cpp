#include "mcp/json_text.h"

#include "shell/quoting.h"

namespace skerry::mcp {

JsonObject& JsonObject::add(std::string_view key, ValueView value) {
  return add_json(key, shell::json_value(value));
}

JsonObject& JsonObject::add_if_any(std::string_view key, std::string_view text) {
  return text.empty() ? *this : add(key, text);
}

JsonObject& JsonObject::add_flag(std::string_view key, bool is_set) {
  return add_json(key, is_set ? "true" : "false");
}

JsonObject& JsonObject::add_texts(std::string_view key, const std::vector<std::string>& texts) {
  std::vector<std::string> elements;
  for (const std::string& text : texts) elements.push_back(shell::json_value(text));
  return add_json(key, json_array(elements));
}

JsonObject& JsonObject::add_json(std::string_view key, std::string_view json) {
  members_.append(members_.empty() ? "\"" : ",\"").append(key).append("\":").append(json);
  return *this;
}

std::string json_array(const std::vector<std::string>& elements) {
  std::string array = "[";
  for (const std::string& element : elements) array.append(array.size() > 1 ? "," : "").append(element);
  return array + ']';
}

std::string_view first_bytes(std::string_view text, size_t most_bytes) {
  constexpr size_t kMostContinuationBytes = 3;
  if (text.size() <= most_bytes) return text;
  size_t end = most_bytes;
  while (end > 0 && most_bytes - end < kMostContinuationBytes && (text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end);
}

std::string shortened(std::string_view text, size_t most_bytes) {
  return std::string(first_bytes(text, most_bytes)) + (text.size() > most_bytes ? "…" : "");
}

}  // namespace skerry::mcp
