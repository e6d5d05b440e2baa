#include <unistd.h>

#include <exception>

#include "command_line.h"
#include "process.h"
#include "query/commands.h"
#include "shell.h"
#include "subcommand.h"
#include "transfer/transfer.h"

namespace skerry::shell {
namespace {

void print(std::string_view text) { Output().write_now(text); }

void run_standard_input(Shell& shell, const CommandLine& command_line) {
  if (!command_line.batch && isatty(STDIN_FILENO) != 0) {
    if (const std::unique_ptr<LineSource> editor = make_line_editor()) {
      print("Skerry " + std::string(version()) + ". Enter .help for the commands, and .quit to leave.\n");
      if (command_line.database == ":memory:")
        print("This database is in memory. Use .open FILE to keep data.\n");
      shell.run_interactive(*editor);
      return;
    }
    print_diagnostic("Warning: libedit is not installed, so there is no prompt, line editing or history");
  }
  FileLines lines;
  shell.run_script(lines, "");
}

int run(std::span<char* const> arguments) {
  prepare_process();
  run_if_subcommand(arguments);
  if (!arguments.empty() && is_transfer_command(arguments[0])) {
    run_transfer(arguments);
    return 0;
  }
  if (const std::optional<QueryCommand> command = query_command_named(arguments.empty() ? "" : arguments[0]))
    return run_query_command(*command, arguments.subspan(1));
  const CommandLine command_line = parse_command_line(arguments, isatty(STDOUT_FILENO) != 0);
  if (command_line.help || command_line.version) {
    print(command_line.help ? std::string(usage_text()) : std::string(version()) + '\n');
    return 0;
  }

  Shell shell(command_line.settings, command_line.database);
  for (const std::string_view command : command_line.commands) {
    if (!shell.is_done()) shell.run_argument(command);
  }
  for (const std::string_view statement : command_line.statements) {
    if (shell.is_done() || !shell.run_argument(statement)) break;
  }
  if (command_line.statements.empty() && !shell.is_done()) run_standard_input(shell, command_line);
  return shell.exit_status();
}

}  // namespace
}  // namespace skerry::shell

int main(int argc, char** argv) {
  try {
    return skerry::shell::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    skerry::shell::print_diagnostic(std::string("Error: ") + error.what());
    return 1;
  }
}
