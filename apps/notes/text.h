#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace skerry::notes {

inline constexpr std::string_view kBlanks = " \t\r\n";

inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
inline bool is_ascii_letter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }
/// All that is not ASCII counts.
inline bool is_word_byte(char byte) { return is_digit(byte) || is_ascii_letter(byte) || (byte & 0x80) != 0; }

/// Outside ASCII: such as curly quotes, dashes, and the stops and spaces of East Asian text.
bool is_wide_punctuation(char32_t code);
/// Such as the no-break space.
bool is_wide_space(char32_t code);

std::string_view trim(std::string_view text);
/// Empty parts are kept.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
/// Puts `separator` between the two if neither is empty.
void append(std::string& text, std::string_view separator, std::string_view more);
/// At most `bytes` from the start: up to a sentence's end or else a blank, if the second half has one.
std::string_view beginning_of(std::string_view text, size_t bytes);

/// Each byte that is not UTF-8 becomes "?", so that places stay as they are.
std::string as_utf8(std::string_view bytes);
/// Equal for names that differ only in case or in Unicode's forms.
std::string folded(std::string_view name);
uint64_t hash_of(std::string_view text);

/// The day that a text starts with, year first, as in "2024-02-29", "20240229" or "202402291200".
std::optional<std::string> leading_date(std::string_view text);

}  // namespace skerry::notes
