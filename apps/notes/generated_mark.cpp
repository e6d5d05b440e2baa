#include "notes/generated_mark.h"

#include <fmt/format.h>

#include "notes/folder.h"
#include "notes/front_matter.h"
#include "notes/text.h"
#include "shell/unicode.h"

namespace skerry::notes {
namespace {

/// Front matter with the key added before its closing line, and without the line that it had for the key.
std::string marked_front_matter(std::string_view front_matter, std::string_view line_end) {
  const size_t closing_line = front_matter.rfind('\n', front_matter.size() - 2) + 1;
  std::string marked;
  for (const std::string_view line : split(front_matter.substr(0, closing_line - 1), "\n")) {
    if (!shell::lower_case(line).starts_with("generated:")) marked.append(line).append("\n");
  }
  return fmt::format("{}generated: true{}{}", marked, line_end, front_matter.substr(closing_line));
}

/// Returns the size of the front matter.
size_t read_sound_front_matter(std::string_view text, Note& note) {
  const size_t size = read_front_matter(text, note);
  if (note.problems.empty()) return size;
  throw NotesError(
      fmt::format("line {} of the content: {}", note.problems[0].line, note.problems[0].message));
}

}  // namespace

bool has_generated_mark(std::string_view text) { return parse_note("note.md", text).is_generated; }

std::string with_generated_mark(std::string_view text) {
  if (text.starts_with("\uFEFF")) text.remove_prefix(std::string_view("\uFEFF").size());
  Note note;
  const size_t size = read_sound_front_matter(text, note);
  if (note.is_generated) return std::string(text);
  const std::string_view line_end = text.substr(0, text.find('\n')).ends_with('\r') ? "\r\n" : "\n";
  std::string marked = size == 0 ? fmt::format("---{0}generated: true{0}---{0}", line_end)
                                 : marked_front_matter(text.substr(0, size), line_end);
  read_front_matter(marked, note);
  if (!note.is_generated || !note.problems.empty())
    throw NotesError(
        "the front matter must be lines of \"key: value\", so that generated: true can be added");
  return marked.append(text.substr(size));
}

}  // namespace skerry::notes
