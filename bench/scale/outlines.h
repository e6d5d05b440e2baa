#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scale/grammar.h"
#include "scale/planted.h"

namespace skerry::bench::scale {

/// The fewest notes that hold all the planted ones and those that they link to.
inline constexpr size_t kLeastNotes = 500;

/// What other notes need to know of a note.
struct Outline {
  size_t topic = 0;
  std::string subject = {};
  /// No two are alike, whatever their case. It is the file's name too.
  std::string title = {};
  /// Since the start of 2019.
  int64_t day = 0;
  /// The note that it supersedes.
  std::optional<size_t> predecessor = {};
};

/// The planted notes and then the ordinary ones. Those of a smaller collection begin every larger one.
class Outlines {
 public:
  Outlines(const Grammar& grammar, const Planted& planted, size_t count, Random random);

  size_t size() const { return outlines_.size(); }
  const Outline& operator[](size_t note) const { return outlines_[note]; }

  /// Another note for this one to link to, which every collection with this one has. The older a note, the
  /// more links it gets, by a power law.
  size_t link_target(size_t note, Random& random) const;

 private:
  size_t planted_count_;
  std::vector<Outline> outlines_;
  /// The ordinary notes of each topic, in order.
  std::vector<std::vector<size_t>> by_topic_;
};

}  // namespace skerry::bench::scale
