#include "command_line.h"

namespace skerry::shell {
namespace {

/// Applies an option that takes no value. Returns false if `name` is not one.
bool apply_flag(CommandLine& result, std::string_view name) {
  if (name == "header" || name == "headers" || name == "noheader") {
    result.settings.format.header = name != "noheader";
  } else if (name == "readonly") {
    result.settings.read_only = true;
  } else if (name == "bail") {
    result.settings.bail = true;
  } else if (name == "batch") {
    result.batch = true;
  } else if (name == "help" || name == "h") {
    result.help = true;
  } else if (name == "version") {
    result.version = true;
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool is_option(std::string_view argument) {
  return argument.starts_with('-') && argument.find_first_of(" \t\n") == std::string_view::npos;
}

CommandLine parse_command_line(std::span<char* const> arguments, bool to_terminal) {
  CommandLine result;
  Format& format = result.settings.format;
  bool mode_chosen = false;
  bool has_database = false;
  bool options_ended = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    if (options_ended || !is_option(argument)) {
      if (has_database) {
        result.statements.push_back(argument);
      } else {
        result.database = argument;
        has_database = true;
      }
      continue;
    }
    const auto value = [&] {
      if (++i == arguments.size()) throw ShellError(std::string(argument) + " needs a value");
      return arguments[i];
    };
    const std::string_view name = argument.substr(argument.starts_with("--") ? 2 : 1);
    if (argument == "--") {
      options_ended = true;
    } else if (name == "cmd") {
      result.commands.emplace_back(value());
    } else if (name == "separator") {
      format.separator = value();
      format.separator_chosen = true;
    } else if (name == "newline") {
      format.row_separator = value();
    } else if (name == "nullvalue") {
      format.null_text = value();
    } else if (Format chosen = format; chosen.set_mode(name)) {
      // -separator holds on either side of the mode.
      if (!format.separator_chosen) format = chosen;
      format.mode = chosen.mode;
      mode_chosen = true;
    } else if (!apply_flag(result, name)) {
      throw ShellError("unknown option " + std::string(argument) + "; --help lists the options");
    }
  }
  if (format.mode == Mode::Column && !format.header) format.header = false;
  if (to_terminal && !mode_chosen && !format.separator_chosen && !result.batch) {
    format.mode = Mode::Box;
    format.wrap = Format::kDefaultWrap;
  }
  return result;
}

std::string_view usage_text() {
  return R"(Usage: skerry [OPTIONS] [DB [SQL...]]
       skerry import SOURCE.sqlite DB     copy a SQLite database into a new Skerry file
       skerry export DB TARGET.sqlite     copy a Skerry database into a new SQLite file
       skerry run|check|schema ...        query CSV, JSON and Parquet files; see skerry run --help
       skerry notes ...                   search a folder of Markdown notes; see skerry notes --help
       skerry mcp ...                     serve a database or notes to an agent; see skerry mcp --help
       skerry shard CONFIG ...            spread keys over several databases; see skerry shard --help

Opens the database file DB, creating it if need be. DB may be :memory:, which is the default.
Runs each SQL argument or dot command, or else reads standard input. Enter .help for the dot commands.

  -list -csv -tabs -json -line -quote   print each row as it comes (-list unless on a terminal)
  -box -table -markdown -column         print an aligned table (-box on a terminal)
  -header, -noheader                    print the column names, or not
  -separator TEXT                       put TEXT between columns
  -newline TEXT                         put TEXT after each row
  -nullvalue TEXT                       print TEXT for NULL
  -readonly                             refuse to change the database
  -bail                                 stop at the first failure
  -batch                                behave as in a pipe, even on a terminal
  -cmd COMMAND                          run COMMAND first
  --help, --version

The exit status is 1 if anything failed.
)";
}

}  // namespace skerry::shell
