#pragma once

#include <string>
#include <string_view>

namespace skerry::notes {

/// The hunks of a unified diff, with three lines of context.
std::string line_diff(std::string_view before, std::string_view after);

}  // namespace skerry::notes
