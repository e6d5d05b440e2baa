#pragma once

#include <filesystem>
#include <optional>

/// Closing a file drops a process's POSIX locks on it, so call neither where the database is open.
namespace skerry::bench {

/// Files are cold if no more of them than this is cached.
inline constexpr double kMostColdShare = 0.01;
/// They are warm if this much is.
inline constexpr double kLeastWarmShare = 0.9;

/// Writes out the files under a folder and asks the system to forget them. It may not: see cached_share().
void evict_files(const std::filesystem::path& folder);

/// How much of the files' bytes the system's page cache holds, from 0 to 1. Nothing if they have no bytes.
std::optional<double> cached_share(const std::filesystem::path& folder);

}  // namespace skerry::bench
