#include "subcommand.h"

#include <unistd.h>

#include <filesystem>
#include <string>

#include "shell_error.h"

namespace skerry::shell {

void run_if_subcommand(std::span<char* const> arguments) {
  const std::string name = arguments.empty() ? "" : arguments[0];
  if (name != "notes" && name != "mcp" && name != "shard") return;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
                              "lib/skerry" / ("skerry-" + name);
  execv(program.c_str(), arguments.data());
  throw ShellError("cannot run " + program + ": " + system_reason());
}

}  // namespace skerry::shell
