#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace skerry::bench::scale {

/// A text's words in lower case, without English stop words unless it has no others.
std::vector<std::string> keywords_of(std::string_view text);

}  // namespace skerry::bench::scale
