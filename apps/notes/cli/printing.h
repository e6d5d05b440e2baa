#pragma once

// What the commands print on standard output.

#include <span>
#include <string>

#include "notes/search.h"

namespace skerry::notes {

std::string text_of(const IndexReport& report);
/// `folders` are as the user gave them.
std::string text_of(std::span<const Hit> hits, std::span<const std::string> folders);
std::string json_of(std::span<const Hit> hits, std::span<const std::string> folders);
std::string text_of(const NoteLinks& links);
std::string json_of(const NoteLinks& links);
std::string text_of(const Diagnosis& diagnosis);
std::string json_of(const Diagnosis& diagnosis);
/// As in "a.md:3: what is wrong".
std::string text_of(const Problem& problem);

}  // namespace skerry::notes
