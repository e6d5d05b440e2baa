#pragma once

#include <string_view>

#include "notes/note.h"

namespace skerry::notes {

/// Puts what the YAML at the top of `text` says into `note`. Returns its size, which is 0 if there is none.
size_t read_front_matter(std::string_view text, Note& note);

}  // namespace skerry::notes
