#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "mcp/arguments.h"

namespace skerry::mcp {

struct Tool {
  enum class Effect : uint8_t { Reads, Adds, Changes };

  std::string_view name;
  std::string_view title;
  std::string description;
  std::vector<Parameter> parameters;
  /// Returns a JSON object. What it throws becomes a failed result.
  std::function<std::string(const Arguments&)> run;
  Effect effect = Effect::Reads;
};

/// What a server offers. Its tools run one at a time, and all on one thread.
struct Service {
  std::string instructions;
  std::vector<Tool> tools;
  /// Called from another thread, again and again, while a call runs that is cancelled or past the time limit.
  std::function<void()> interrupt = [] {};
  std::chrono::milliseconds time_limit = std::chrono::hours(24);
};

}  // namespace skerry::mcp
