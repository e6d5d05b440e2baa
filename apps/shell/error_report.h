#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace skerry::shell {

/// A place in the input.
struct Place {
  /// Empty for standard input.
  std::string_view file;
  /// 0 for what was typed or given as an argument, where a number would not help.
  size_t line = 0;

  /// The place that follows `text`, if `text` starts at this one.
  Place after(std::string_view text) const;
  /// As in "Parse error near line 3 of a.sql: message".
  std::string describe(std::string_view kind, std::string_view message) const;
};

/// Two lines: the one of `sql` that holds byte `offset`, shortened if long, and a caret under that byte.
std::string point_at(std::string_view sql, size_t offset);

}  // namespace skerry::shell
