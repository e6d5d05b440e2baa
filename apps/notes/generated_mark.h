#pragma once

// `generated: true` in front matter, which tells readers and searches that a program wrote the note.

#include <string>
#include <string_view>

namespace skerry::notes {

bool has_generated_mark(std::string_view text);
/// Leaves all else as it is written. Throws if the front matter is faulty.
std::string with_generated_mark(std::string_view text);

}  // namespace skerry::notes
