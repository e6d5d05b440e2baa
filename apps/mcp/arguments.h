#pragma once

// A tool declares its parameters once. Both its input schema and the checks of a call follow from that.

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "skerry/value.h"

namespace skerry::mcp {

/// A fault in a call. Its message tells the agent how to mend it.
class ToolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Parameter {
  enum class Kind : uint8_t { Text, Count, Texts, Vector, SqlValues };

  std::string_view name;
  Kind kind;
  std::string description;
  bool is_required = false;
  /// For a Count.
  size_t least = 0;
  size_t most = 0;
  size_t usual = 0;
};

Parameter required_text(std::string_view name, std::string description);
Parameter optional_text(std::string_view name, std::string description);
Parameter count_parameter(std::string_view name, std::string description, size_t usual, size_t least,
                          size_t most);

std::string input_schema(std::span<const Parameter> parameters);

/// For the parameters of SQL. Only one of the two is filled.
struct SqlValues {
  std::vector<Value> positional;
  std::map<std::string, Value, std::less<>> named;
};

/// Each accessor is for the parameters of its kind. One that the call left out is empty, or its usual count.
class Arguments {
 public:
  /// Throws ToolError unless `given` fits the parameters.
  Arguments(std::span<const Parameter> parameters, const nlohmann::json& given);

  const std::string& text(std::string_view name) const { return find(name).text; }
  size_t count(std::string_view name) const { return find(name).count; }
  const std::vector<std::string>& texts(std::string_view name) const { return find(name).texts; }
  /// As JSON text, which SQL takes for a vector.
  const std::string& vector(std::string_view name) const { return find(name).text; }
  const SqlValues& sql_values(std::string_view name) const { return find(name).sql_values; }

 private:
  struct Argument {
    std::string text{};
    size_t count = 0;
    std::vector<std::string> texts{};
    SqlValues sql_values{};
  };

  static Argument read(const Parameter& parameter, const nlohmann::json& given);
  const Argument& find(std::string_view name) const { return arguments_.at(name); }

  std::map<std::string_view, Argument> arguments_;
};

}  // namespace skerry::mcp
