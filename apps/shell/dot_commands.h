#pragma once

#include <string_view>

namespace skerry::shell {

class Shell;

/// Runs a line that starts with a dot. Throws on failure.
void run_dot_command(Shell& shell, std::string_view line);

}  // namespace skerry::shell
