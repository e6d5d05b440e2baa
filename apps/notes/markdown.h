#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "notes/note.h"

namespace skerry::notes {

/// What a reader sees of one line.
struct PlainLine {
  uint32_t number;
  /// From 1 to 6, or 0 if it is no heading.
  uint8_t heading_level;
  bool starts_block;
  std::string text;
  /// It has links to other files, and no more than a word or two besides.
  bool lists_links = false;
};

/// Adds the links and tags to `note`, and returns the lines that have text. `markdown` is UTF-8.
std::vector<PlainLine> read_markdown(std::string_view markdown, uint32_t first_line, Note& note);

}  // namespace skerry::notes
