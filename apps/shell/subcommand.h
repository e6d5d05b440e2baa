#pragma once

#include <span>

namespace skerry::shell {

/// `skerry notes`, `mcp` and `shard` are programs of their own in lib/skerry, so that the shell need not load
/// their libraries. If the first argument names one, it replaces this process. `arguments` ends before a
/// null.
void run_if_subcommand(std::span<char* const> arguments);

}  // namespace skerry::shell
