#include "io/environment.h"

#include <cstdlib>

namespace skerry::io {

std::string environment_variable(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string cache_home() {
  if (std::string chosen = environment_variable("XDG_CACHE_HOME"); chosen.starts_with('/')) return chosen;
  const std::string home = environment_variable("HOME");
  return home.empty() ? home : home + "/.cache";
}

}  // namespace skerry::io
