#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The files in bench/scale/text, of which the notes are made.
namespace skerry::bench::scale {

inline constexpr const char* kSourceFiles[] = {"grammar.txt", "topics.txt", "questions.txt"};

std::string source_path(std::string_view name);
/// Those that are neither blank nor a comment.
std::vector<std::string> source_lines(std::string_view name);

/// The parts between the separators, without the spaces around them.
std::vector<std::string> split_trimmed(std::string_view text, char separator);

}  // namespace skerry::bench::scale
