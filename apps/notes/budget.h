#pragma once

#include <string_view>
#include <vector>

#include "notes/search.h"

namespace skerry::notes {

/// The first hits whose passages fit the budget together. The last passage may be cut down to the part that
/// has its snippet and the question's `words`, and its line is then that of the part.
std::vector<Hit> within_budget(std::vector<Hit> hits, size_t tokens, std::string_view words);

}  // namespace skerry::notes
