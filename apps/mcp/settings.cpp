#include "mcp/settings.h"

#include <cmath>
#include <cstdlib>
#include <vector>

#include "skerry/files.h"

namespace skerry::mcp {
namespace {

std::chrono::milliseconds parse_time_limit(const std::string& text) {
  constexpr double kMostSeconds = 86400;
  char* unit = nullptr;
  const double seconds = std::strtod(text.c_str(), &unit);
  const bool is_in_range = seconds > 0 && seconds <= kMostSeconds;
  if (!is_in_range || (*unit != '\0' && std::string_view(unit) != "s"))
    throw UsageError("--timeout takes seconds, above 0 and up to 86400, not " + text);
  return std::chrono::milliseconds(static_cast<int64_t>(std::ceil(seconds * 1000)));
}

size_t parse_most_bytes(const std::string& text) {
  const uint64_t bytes = parse_size(text).value_or(0);
  if (bytes < 4 * kReservedBytes || bytes > uint64_t{16} << 20)
    throw UsageError("--max-bytes takes a size from 4KB to 16MB, not " + text);
  return bytes;
}

}  // namespace

Settings parse_settings(std::span<char* const> arguments) {
  Settings settings;
  std::vector<std::string> paths;
  std::string database_option;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string argument = arguments[i];
    const size_t equals = argument.find('=');
    const std::string option = argument.substr(0, equals);
    const auto value = [&]() -> std::string {
      if (equals != std::string::npos) return argument.substr(equals + 1);
      if (++i == arguments.size()) throw UsageError(option + " needs a value");
      return arguments[i];
    };
    if (!argument.starts_with('-')) {
      paths.push_back(argument);
    } else if (argument == "--help" || argument == "-h") {
      settings.wants_help = true;
      return settings;
    } else if (option == "--notes") {
      settings.serves_notes = true;
      paths.push_back(value());
    } else if (option == "--max-bytes") {
      settings.most_bytes = parse_most_bytes(value());
    } else if (option == "--memory") {
      settings.memory_limit = value();
      if (!parse_size(settings.memory_limit)) throw UsageError("--memory takes a size such as 512MB");
    } else if (argument == "--write") {
      settings.may_write = true;
      database_option = option;
    } else if (option == "--timeout") {
      settings.time_limit = parse_time_limit(value());
      database_option = option;
    } else if (option == "--model") {
      settings.model = value();
      database_option = option;
    } else {
      throw UsageError("there is no option " + argument);
    }
  }
  if (paths.size() != 1 || paths[0].empty())
    throw UsageError("name one database, or one folder after --notes");
  if (settings.serves_notes && !database_option.empty())
    throw UsageError(database_option + " is for a database, and not for --notes");
  settings.path = paths[0];
  return settings;
}

std::string_view usage_text() {
  return R"(Usage: skerry mcp DB [--write] [OPTIONS]
       skerry mcp --notes FOLDER [OPTIONS]

Serves a database or a folder of Markdown notes to an agent, by the Model
Context Protocol on standard input and output.

  --max-bytes SIZE    the largest result (48KB)
  --memory SIZE       keep memory under SIZE (a quarter of the machine's)

For a database:
  --write             let SQL change it, and create it if it is missing
  --timeout SECONDS   stop a call after this long (30)
  --model NAME        embed the text of a search with this model, which must be
                      on the machine already

The agent can only propose notes. `skerry notes pending FOLDER` reviews them.
)";
}

}  // namespace skerry::mcp
