#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/random.h"

namespace skerry::bench::scale {

/// What keeps the sentences of one note on one subject.
struct Theme {
  struct Favourites {
    std::vector<std::string> words;
    /// How often the slot is filled from these, and not from its list.
    double share = 1;
  };

  std::string topic;
  std::map<std::string, Favourites, std::less<>> favourites = {};
};

/// Named lists of words and of patterns, in which `{name}` stands for an entry of another list.
class Grammar {
 public:
  /// Reads grammar.txt and topics.txt.
  Grammar();

  /// The topic's own, if it has one. Throws if there is none of this name.
  std::span<const std::string> list(std::string_view name, std::string_view topic = {}) const;
  /// Fills the pattern's slots, with the earlier entries of each list more often, by Zipf's law.
  std::string fill(std::string_view pattern, const Theme& theme, Random& random) const;

 private:
  std::string fill_slot(std::string_view name, const Theme& theme, Random& random) const;

  using Lists = std::map<std::string, std::vector<std::string>, std::less<>>;
  /// The lists that all topics share are under the empty name.
  std::map<std::string, Lists, std::less<>> by_topic_;
};

std::string capitalized(std::string text);

}  // namespace skerry::bench::scale
