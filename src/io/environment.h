#pragma once

#include <string>

namespace skerry::io {

/// Empty if it is not set, and in a program that runs with raised privileges.
std::string environment_variable(const char* name);

/// Where the user's programs keep what they can fetch again. Empty if the user has no home.
std::string cache_home();

}  // namespace skerry::io
