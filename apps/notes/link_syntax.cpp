#include "notes/link_syntax.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "notes/text.h"

namespace skerry::notes {
namespace {

bool has_scheme(std::string_view address) {
  const size_t colon = address.find(':');
  return colon != std::string_view::npos && is_ascii_letter(address[0]) &&
         std::ranges::all_of(address.substr(0, colon), [](char byte) {
           return is_ascii_letter(byte) || is_digit(byte) || byte == '+' || byte == '-' || byte == '.';
         });
}

std::string percent_decoded(std::string_view address) {
  std::string decoded;
  for (size_t place = 0; place < address.size(); ++place) {
    const char* const digits = address.data() + place + 1;
    uint8_t byte = 0;
    if (address[place] == '%' && place + 2 < address.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2 && byte != 0) {
      decoded += static_cast<char>(byte);
      place += 2;
    } else {
      decoded += address[place];
    }
  }
  return decoded;
}

}  // namespace

std::optional<Wikilink> find_wikilink(std::string_view text, size_t from) {
  for (size_t start = text.find("[[", from); start != std::string_view::npos;
       start = text.find("[[", start + 1)) {
    // A backtick would be the end of a code span that the brackets began in.
    const size_t end = text.find_first_of("[]`\n", start + 2);
    if (end == std::string_view::npos) break;
    const std::string_view inside = trim(text.substr(start + 2, end - start - 2));
    const bool is_escaped = start > 0 && text[start - 1] == '\\';
    if (is_escaped || inside.empty() || !text.substr(end).starts_with("]]") ||
        text.substr(end).starts_with("]]("))
      continue;

    const size_t bar = inside.find('|');
    std::string_view target = inside.substr(0, bar);
    if (target.ends_with('\\')) target.remove_suffix(1);  // A table has the bar escaped.
    const std::string_view shown = bar == std::string_view::npos ? target : inside.substr(bar + 1);
    if (start > from && text[start - 1] == '!') --start;
    return Wikilink{start, text.substr(start, end + 2 - start), trim(target.substr(0, target.find('#'))),
                    trim(shown)};
  }
  return std::nullopt;
}

std::unordered_map<std::string, std::string> defined_files(std::string_view markdown) {
  std::unordered_map<std::string, std::string> files;
  if (markdown.find("]: ") == std::string_view::npos) return files;
  for (const std::string_view line : split(markdown, "\n")) {
    const size_t end = line.starts_with('[') ? line.find("]: ") : std::string_view::npos;
    if (end == std::string_view::npos) continue;
    std::string_view address = trim(line.substr(end + 3));
    address = address.starts_with('<') ? address.substr(1, address.find('>') - 1)
                                       : address.substr(0, address.find(' '));
    if (std::string file = file_of_address(address); !file.empty())
      files.emplace(folded(line.substr(1, end - 1)), std::move(file));
  }
  return files;
}

std::string file_of_address(std::string_view address) {
  if (has_scheme(address) || address.starts_with("//")) return {};
  return percent_decoded(address.substr(0, address.find('#')));
}

std::string words_of_address(std::string_view address) {
  const size_t scheme = has_scheme(address) ? address.find(':') + 1 : 0;
  const bool is_web = address.substr(scheme).starts_with("//");
  if (!is_web && !address.starts_with("mailto:")) return {};
  address.remove_prefix(scheme + (is_web ? 2 : 0));
  if (address.starts_with("www.")) address.remove_prefix(4);
  return as_utf8(percent_decoded(address.substr(0, address.find_first_of("?#"))));
}

}  // namespace skerry::notes
