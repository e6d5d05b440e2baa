#pragma once

#include <map>
#include <string>

#include "notes/store.h"

namespace skerry::notes {

/// Picks the part of a text that best shows the words, as the index reads them.
class Snippets {
 public:
  /// On one line.
  std::string of(const std::string& text, const std::string& words, const std::string& language);

 private:
  /// By language: a database whose one row is the text.
  std::map<std::string, Queries> scratch_;
};

}  // namespace skerry::notes
