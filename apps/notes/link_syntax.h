#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace skerry::notes {

/// [[target#heading|label]], or the same after "!".
struct Wikilink {
  /// Where it starts in the text that was searched.
  size_t offset;
  std::string_view source;
  /// Empty for a heading of the same note.
  std::string_view target;
  std::string_view shown;
};
std::optional<Wikilink> find_wikilink(std::string_view text, size_t from = 0);

/// Foam ends a note with a line of `[label]: address` for each wikilink, which then says where it leads.
/// These are the files that such lines name, by folded label.
std::unordered_map<std::string, std::string> defined_files(std::string_view markdown);

/// The file that an ordinary link names. Empty if it has a scheme, or leads only to a heading.
std::string file_of_address(std::string_view address);
/// What one would search for of a web or mail address: the site and the path. Empty for anything else.
std::string words_of_address(std::string_view address);

}  // namespace skerry::notes
