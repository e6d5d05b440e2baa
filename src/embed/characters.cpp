#include "embed/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "functions/ascii.h"
#include "functions/utf8.h"
#include "io/shared_library.h"

namespace skerry::embed {
namespace {

constexpr char32_t kAsciiEnd = 0x80;

/// Loaded at the first character that is not ASCII.
const io::SharedLibrary& unicode_library() {
  constexpr std::string_view kPath = SKERRY_LIBUTF8PROC;
  static const io::SharedLibrary library{kPath.data(), kPath.data() + kPath.rfind('/') + 1};
  return library;
}

template <typename Function>
Function* unicode_function(const char* name) {
  if (auto* function = unicode_library().function<Function>(name)) return function;
  fail(ErrorCode::Unsupported,
       "embed() needs the library utf8proc for text that is not ASCII, and cannot load {}",
       SKERRY_LIBUTF8PROC);
}

bool has_category(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  static auto* const category_of = unicode_function<decltype(utf8proc_category)>("utf8proc_category");
  const utf8proc_category_t category = category_of(static_cast<utf8proc_int32_t>(code));
  return category >= first && category <= last;
}

bool is_dropped(char32_t code) {
  if (code < kAsciiEnd) return (code < ' ' && code != '\t' && code != '\n' && code != '\r') || code == 0x7F;
  return code == functions::kReplacementCharacter ||
         has_category(code, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

bool is_ideograph(char32_t code) {
  // The reference starts one block at 2B920 where Unicode has 2B820, and models were trained with that.
  constexpr std::pair<char32_t, char32_t> kBlocks[] = {
      {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
      {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};
  return std::ranges::any_of(kBlocks,
                             [code](auto block) { return code >= block.first && code <= block.second; });
}

void append_in_lower_case(std::string& text, char32_t code) {
  static auto* const lower = unicode_function<decltype(utf8proc_tolower)>("utf8proc_tolower");
  append_character(text, static_cast<char32_t>(lower(static_cast<utf8proc_int32_t>(code))));
  // The one letter that becomes two: it keeps its dot.
  if (code == U'İ') append_character(text, U'\u0307');
}

}  // namespace

char32_t next_character(std::string_view text, size_t& at) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(&text[at++]);
  if (*bytes < kAsciiEnd) return *bytes;
  static auto* const decode = unicode_function<decltype(utf8proc_iterate)>("utf8proc_iterate");
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size = decode(bytes, static_cast<utf8proc_ssize_t>(text.size() - at + 1), &code);
  if (size <= 0) return functions::kReplacementCharacter;
  at += static_cast<size_t>(size) - 1;
  return static_cast<char32_t>(code);
}

void append_character(std::string& text, char32_t code) {
  if (code < kAsciiEnd) return text.push_back(static_cast<char>(code));
  std::array<char, 4> bytes{};
  text.append(bytes.data(), functions::write_character(bytes.data(), code));
}

bool is_white_space(char32_t code) {
  if (code < kAsciiEnd) return code == ' ' || (code >= '\t' && code <= '\r');
  constexpr char32_t kNextLine = 0x85;
  return code == kNextLine || has_category(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_punctuation(char32_t code) {
  if (code < kAsciiEnd)
    return code > ' ' && code <= '~' && !functions::is_alphanumeric(static_cast<char>(code));
  return has_category(code, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
}

bool is_word_character(char32_t code) {
  if (code < kAsciiEnd) return code == '_' || functions::is_alphanumeric(static_cast<char>(code));
  return has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
         has_category(code, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PC);
}

void Normalizer::append(std::string& text, char32_t code) const {
  if (drops_controls && is_dropped(code)) return;
  if (drops_controls && is_white_space(code)) code = ' ';
  if (code < kAsciiEnd)
    return text.push_back(static_cast<char>(lowers_case && code >= 'A' && code <= 'Z' ? code | 0x20 : code));

  // No canonical decomposition is longer.
  std::array<utf8proc_int32_t, 4> parts{static_cast<utf8proc_int32_t>(code)};
  utf8proc_ssize_t count = 1;
  if (strips_accents) {
    static auto* const decompose =
        unicode_function<decltype(utf8proc_decompose_char)>("utf8proc_decompose_char");
    count = std::min(decompose(parts[0], parts.data(), std::ssize(parts), UTF8PROC_DECOMPOSE, nullptr),
                     std::ssize(parts));
  }
  const bool stands_alone = separates_ideographs && is_ideograph(code);
  if (stands_alone) text.push_back(' ');
  for (utf8proc_ssize_t i = 0; i < count; ++i) {
    const auto part = static_cast<char32_t>(parts[i]);
    if (strips_accents && has_category(part, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN)) continue;
    lowers_case ? append_in_lower_case(text, part) : append_character(text, part);
  }
  if (stands_alone) text.push_back(' ');
}

std::string Normalizer::apply(std::string_view text) const {
  std::string normal;
  for (size_t at = 0; at < text.size();) append(normal, next_character(text, at));
  return normal;
}

}  // namespace skerry::embed
