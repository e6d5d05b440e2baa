#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace skerry::shell {

/// A failure of the shell's own, as opposed to the database's. The message is for the user.
class ShellError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Why the latest system call failed.
inline std::string system_reason() { return std::generic_category().message(errno); }

}  // namespace skerry::shell
