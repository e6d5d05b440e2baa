#pragma once

#include <string>

#include "scale/outlines.h"

namespace skerry::bench::scale {

/// Raise it with any change to the code that alters a note.
inline constexpr int kGeneratorVersion = 1;

/// A collection of notes. A note depends on its place and the seed, and not on the size of the collection.
class Generator {
 public:
  /// Throws std::invalid_argument for fewer than kLeastNotes.
  Generator(size_t count, uint64_t seed);

  size_t size() const { return outlines_.size(); }
  const Planted& planted() const { return planted_; }
  const Outline& outline(size_t note) const { return outlines_[note]; }

  /// Relative to the collection's folder.
  std::string path(size_t note) const;
  std::string markdown(size_t note) const;

 private:
  Random random_for(size_t note) const;
  Theme theme_of(size_t note, Random& random) const;
  std::string front_matter(size_t note, bool is_generated, const Theme& theme, Random& random) const;
  std::vector<std::string> links_from(size_t note, size_t count, Random& random) const;
  std::string planted_body(size_t note, bool is_generated, const Theme& theme, Random& random) const;
  std::string ordinary_body(size_t note, bool is_generated, Theme theme, Random& random) const;

  Grammar grammar_;
  Planted planted_;
  Random random_;
  Outlines outlines_;
};

/// Whether a word of the text and one of the question, of four letters or more, begin with the same three.
bool echoes(std::string_view question, std::string_view text);

}  // namespace skerry::bench::scale
