#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

namespace skerry::notes {

/// Takes the markup out of a note's HTML. Much that CommonMark calls a tag is none, as in Optional<Name>.
class HtmlText {
 public:
  struct Parts {
    /// With all the line breaks, so that lines can still be counted.
    std::string shown;
    /// Comments, and the attributes that hold words or addresses.
    std::string unseen;
  };

  /// `markdown` is the whole note.
  explicit HtmlText(std::string_view markdown);

  Parts read(std::string_view html) const;

 private:
  bool is_markup(std::string_view tag) const;

  /// The names that have a closing tag somewhere, in lower case.
  std::unordered_set<std::string> closed_;
};

}  // namespace skerry::notes
