#include "error_report.h"

#include <algorithm>

#include "unicode.h"

namespace skerry::shell {
namespace {

constexpr size_t kBytesBefore = 60;
constexpr size_t kBytesAfter = 40;

size_t character_start(std::string_view text, size_t offset) {
  while (offset > 0 && offset < text.size() && (text[offset] & 0xC0) == 0x80) --offset;
  return offset;
}

std::string printable(std::string_view text) {
  std::string result = make_harmless(text);
  std::ranges::replace(result, '\t', ' ');
  return result;
}

}  // namespace

Place Place::after(std::string_view text) const {
  return {file, line == 0 ? 0 : line + static_cast<size_t>(std::ranges::count(text, '\n'))};
}

std::string Place::describe(std::string_view kind, std::string_view message) const {
  std::string text(kind);
  if (line != 0) text += " near line " + std::to_string(line);
  if (!file.empty()) text.append(" of ").append(file);
  return text.append(": ").append(message);
}

std::string point_at(std::string_view sql, size_t offset) {
  const size_t start = character_start(sql, offset - std::min(offset, kBytesBefore));
  std::string_view before = sql.substr(start, offset - start);
  const size_t line_end_before = before.rfind('\n');
  const bool cut_before = line_end_before == std::string_view::npos && start > 0 && sql[start - 1] != '\n';
  if (line_end_before != std::string_view::npos) before.remove_prefix(line_end_before + 1);

  const std::string_view rest = sql.substr(offset);
  std::string_view after = rest.substr(0, character_start(rest, kBytesAfter));
  after = after.substr(0, after.find_first_of("\r\n"));
  const bool cut_after =
      after.size() < rest.size() && rest[after.size()] != '\n' && rest[after.size()] != '\r';

  const std::string lead = (cut_before ? "  ..." : "  ") + printable(before);
  return lead + printable(after) + (cut_after ? "...\n" : "\n") + std::string(display_width(lead), ' ') +
         "^--- error here";
}

}  // namespace skerry::shell
