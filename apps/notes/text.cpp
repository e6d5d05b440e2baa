#include "notes/text.h"

#include <fmt/format.h>
#include <utf8proc.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <memory>

#include "shell/unicode.h"

namespace skerry::notes {
namespace {

bool is_ascii(std::string_view text) {
  unsigned char all = 0;
  for (const char byte : text) all |= static_cast<unsigned char>(byte);
  return all < 0x80;
}

/// Other numbers start names too, so the year must be a likely one, and any further digits a time.
bool is_compact_date(std::string_view digits) {
  return (digits.size() == 8 || digits.size() == 12 || digits.size() == 14) &&
         (digits.starts_with("19") || digits.starts_with("20")) && digits.substr(8, 2) < "24" &&
         (digits.size() == 8 || digits[10] < '6');
}

}  // namespace

bool is_wide_space(char32_t code) {
  return code == 0xA0 || (code >= 0x2000 && code <= 0x200B) || code == 0x202F || code == 0x205F ||
         code == 0x3000;
}

bool is_wide_punctuation(char32_t code) {
  constexpr char32_t kRanges[][2] = {{0xA0, 0xBF}, {0x2000, 0x206F}, {0x3000, 0x3004}, {0xFF00, 0xFF0F}};
  return std::ranges::any_of(kRanges,
                             [&](const auto& range) { return code >= range[0] && code <= range[1]; });
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (true) {
    const size_t end = separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

void append(std::string& text, std::string_view separator, std::string_view more) {
  if (!text.empty() && !more.empty()) text += separator;
  text += more;
}

std::string_view beginning_of(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return text;
  const size_t half = bytes / 2;
  for (const std::string_view end : {". ", "\n", " "}) {
    const size_t place = text.substr(half, bytes - half).rfind(end);
    if (place != std::string_view::npos) return text.substr(0, half + place + end.size());
  }
  while (bytes > 0 && (text[bytes] & 0xC0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

std::string as_utf8(std::string_view bytes) {
  std::string text(bytes);
  for (size_t place = is_ascii(bytes) ? bytes.size() : 0; place < bytes.size();) {
    const shell::Character character = shell::first_character(bytes.substr(place));
    if (!character.valid) text[place] = '?';
    place += character.bytes;
  }
  return text;
}

std::string folded(std::string_view name) {
  if (is_ascii(name)) return shell::lower_case(name);
  utf8proc_uint8_t* result = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()),
                   static_cast<utf8proc_ssize_t>(name.size()), &result,
                   // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the options are flags.
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                                  UTF8PROC_CASEFOLD));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(result, std::free);
  return size < 0 ? shell::lower_case(name) : std::string(reinterpret_cast<const char*>(result), size);
}

uint64_t hash_of(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

std::optional<std::string> leading_date(std::string_view text) {
  std::string parted;
  if (is_compact_date(text.substr(0, text.find_first_not_of("0123456789")))) {
    parted = fmt::format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6, 2));
    text = parted;
  }
  const char* place = text.data();
  const char* const end = place + text.size();
  unsigned parts[3] = {};
  for (size_t part = 0; part < 3; ++part) {
    if (part > 0 && (place == end || std::string_view("-/._").find(*place) == std::string_view::npos))
      return std::nullopt;
    if (part > 0) ++place;
    const char* const next = std::from_chars(place, end, parts[part]).ptr;
    if (part == 0 ? next - place != 4 : next == place || next - place > 2) return std::nullopt;
    place = next;
  }
  const std::chrono::year_month_day day{std::chrono::year(static_cast<int>(parts[0])),
                                        std::chrono::month(parts[1]), std::chrono::day(parts[2])};
  if (!day.ok()) return std::nullopt;
  return fmt::format("{:04}-{:02}-{:02}", parts[0], parts[1], parts[2]);
}

}  // namespace skerry::notes
