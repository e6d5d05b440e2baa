#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "harness/workload.h"

namespace skerry::bench {

/// Named facts on how a run was made, on what and of what.
using Environment = std::vector<std::pair<std::string, std::variant<std::string, uint64_t, double>>>;

/// `folder` exists, and is where the databases will lie.
Environment describe_environment(const std::string& command, const RunOptions& options,
                                 const std::filesystem::path& folder);

}  // namespace skerry::bench
