#include "mcp/arguments.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "mcp/json_text.h"
#include "shell/quoting.h"

namespace skerry::mcp {
namespace {

using Given = nlohmann::json;
using Kind = Parameter::Kind;

[[noreturn]] void fail_argument(std::string_view name, const std::string& wanted, const Given& given) {
  constexpr size_t kMostEchoedBytes = 60;
  throw ToolError(std::string(name) + " must be " + wanted + ", not " +
                  shortened(given.dump(), kMostEchoedBytes));
}

bool is_array_of(const Given& given, bool (Given::*is_element)() const noexcept) {
  return given.is_array() && std::all_of(given.begin(), given.end(), std::mem_fn(is_element));
}

template <typename Number>
bool read_digits(std::string_view digits, Number& number, int base) {
  const char* end = digits.data() + digits.size();
  const std::from_chars_result read = std::from_chars(digits.data(), end, number, base);
  return read.ec == std::errc() && read.ptr == end;
}

/// The forms in which results show what JSON has no value for.
std::optional<Value> tagged_value(const std::string& tag, std::string_view text) {
  if (int64_t integer = 0; tag == "integer" && read_digits(text, integer, 10)) return Value(integer);
  if (tag == "real" && text == "Infinity") return Value(HUGE_VAL);
  if (tag == "real" && text == "-Infinity") return Value(-HUGE_VAL);
  if (tag != "blob" || text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2)) {
    uint8_t byte = 0;
    if (!read_digits(text.substr(0, 2), byte, 16)) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return Value(ValueView::blob(bytes));
}

Value sql_value(std::string_view name, const Given& given) {
  if (given.is_null()) return {};
  if (given.is_boolean()) return Value(given.get<bool>());
  if (given.is_string()) return Value(given.get_ref<const std::string&>());
  if (given.is_array()) return Value(given.dump());
  const bool is_too_large = given.is_number_unsigned() && given.get<uint64_t>() > uint64_t{INT64_MAX};
  if (given.is_number_integer() && !is_too_large) return Value(given.get<int64_t>());
  if (given.is_number()) return Value(given.get<double>());
  if (given.size() == 1 && given.front().is_string()) {
    if (auto value = tagged_value(given.begin().key(), given.front().get_ref<const std::string&>()))
      return *value;
  }
  fail_argument("a value in " + std::string(name),
                R"(null, a number, a string, an array, {"blob": "HEX"} or {"integer": "DIGITS"})", given);
}

SqlValues read_sql_values(std::string_view name, const Given& given) {
  if (!given.is_structured()) fail_argument(name, "an array or an object", given);
  SqlValues values;
  for (auto member = given.begin(); member != given.end(); ++member) {
    if (given.is_array()) {
      values.positional.push_back(sql_value(name, *member));
    } else {
      values.named.emplace(member.key(), sql_value(name, *member));
    }
  }
  return values;
}

size_t read_count(const Parameter& parameter, const Given& given) {
  const double number = given.is_number() ? given.get<double>() : -1;
  if (number != std::floor(number) || number < static_cast<double>(parameter.least) ||
      number > static_cast<double>(parameter.most)) {
    fail_argument(
        parameter.name,
        "an integer from " + std::to_string(parameter.least) + " to " + std::to_string(parameter.most),
        given);
  }
  return static_cast<size_t>(number);
}

JsonObject type_schema(const Parameter& parameter) {
  JsonObject schema;
  switch (parameter.kind) {
    case Kind::Text:
      return schema.add("type", "string");
    case Kind::Count:
      schema.add("type", "integer").add("minimum", parameter.least).add("maximum", parameter.most);
      return schema.add("default", parameter.usual);
    case Kind::Texts:
      return schema.add("type", "array").add_json("items", R"({"type":"string"})");
    case Kind::Vector:
      return schema.add("type", "array").add_json("items", R"({"type":"number"})");
    case Kind::SqlValues:
      break;
  }
  return schema.add_json("anyOf", R"([{"type":"array","items":{}},{"type":"object"}])");
}

}  // namespace

Parameter required_text(std::string_view name, std::string description) {
  return {name, Kind::Text, std::move(description), true};
}

Parameter optional_text(std::string_view name, std::string description) {
  return {name, Kind::Text, std::move(description)};
}

Parameter count_parameter(std::string_view name, std::string description, size_t usual, size_t least,
                          size_t most) {
  return {name, Kind::Count, std::move(description), false, least, most, usual};
}

std::string input_schema(std::span<const Parameter> parameters) {
  JsonObject properties;
  std::vector<std::string> required;
  for (const Parameter& parameter : parameters) {
    properties.add_json(parameter.name,
                        type_schema(parameter).add("description", parameter.description).text());
    if (parameter.is_required) required.emplace_back(parameter.name);
  }
  JsonObject schema;
  schema.add("type", "object").add_json("properties", properties.text());
  if (!required.empty()) schema.add_texts("required", required);
  return schema.add_flag("additionalProperties", false).text();
}

Arguments::Arguments(std::span<const Parameter> parameters, const Given& given) {
  for (auto member = given.begin(); member != given.end(); ++member) {
    if (std::ranges::find(parameters, member.key(), &Parameter::name) != parameters.end()) continue;
    std::vector<std::string> names;
    for (const Parameter& parameter : parameters) names.emplace_back(parameter.name);
    throw ToolError("this tool takes " + shell::comma_list(names) + ", and no argument named " +
                    member.key());
  }
  for (const Parameter& parameter : parameters) {
    const auto member = given.find(parameter.name);
    // Some models send null for what they mean to leave out.
    const bool is_given = member != given.end() && !member->is_null();
    if (!is_given && parameter.is_required)
      throw ToolError("the argument " + std::string(parameter.name) + " is missing");
    arguments_[parameter.name] = is_given ? read(parameter, *member) : Argument{.count = parameter.usual};
  }
}

Arguments::Argument Arguments::read(const Parameter& parameter, const Given& given) {
  switch (parameter.kind) {
    case Kind::Text:
      if (!given.is_string()) fail_argument(parameter.name, "a string", given);
      return {.text = given.get<std::string>()};
    case Kind::Count:
      return {.count = read_count(parameter, given)};
    case Kind::Texts:
      if (!is_array_of(given, &Given::is_string)) fail_argument(parameter.name, "an array of strings", given);
      return {.texts = given.get<std::vector<std::string>>()};
    case Kind::Vector:
      if (!is_array_of(given, &Given::is_number)) fail_argument(parameter.name, "an array of numbers", given);
      return {.text = given.empty() ? "" : given.dump()};
    case Kind::SqlValues:
      break;
  }
  return {.sql_values = read_sql_values(parameter.name, given)};
}

}  // namespace skerry::mcp
