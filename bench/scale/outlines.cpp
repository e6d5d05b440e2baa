#include "scale/outlines.h"

#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <unordered_set>

namespace skerry::bench::scale {
namespace {

/// So many ordinary notes take the topics in turn, and may be linked to by earlier notes.
constexpr size_t kFoundingNotes = 120;
constexpr int64_t kDays = 2000;
constexpr double kSuccessorShare = 0.04;
constexpr double kOwnTopicShare = 0.75;

size_t place_of(std::span<const std::string> topics, const std::string& topic) {
  const auto found = std::ranges::find(topics, topic);
  if (found == topics.end()) throw std::runtime_error("the notes have no topic named " + topic);
  return static_cast<size_t>(found - topics.begin());
}

class Titles {
 public:
  /// False if it is taken.
  bool claim(std::string title) {
    for (char& letter : title) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return taken_.insert(std::move(title)).second;
  }

 private:
  std::unordered_set<std::string> taken_;
};

Outline new_outline(const Grammar& grammar, size_t topic, Titles& titles, Random& random) {
  Theme theme{grammar.list("topic")[topic]};
  Outline outline{.topic = topic, .subject = grammar.fill("{subject}", theme, random)};
  outline.day = random.below(kDays);
  theme.favourites["subject"] = {{outline.subject}};
  do {
    outline.title = capitalized(grammar.fill("{title}", theme, random));
  } while (!titles.claim(outline.title));
  return outline;
}

Outline successor_of(const std::vector<Outline>& outlines, size_t note, Random& random) {
  size_t first = note;
  int version = 2;
  for (; outlines[first].predecessor; ++version) first = *outlines[first].predecessor;
  Outline outline = outlines[note];
  outline.title = outlines[first].title + " v" + std::to_string(version);
  outline.day += 1 + random.below(60);
  outline.predecessor = note;
  return outline;
}

}  // namespace

Outlines::Outlines(const Grammar& grammar, const Planted& planted, size_t count, Random random)
    : planted_count_(planted.notes.size()), by_topic_(grammar.list("topic").size()) {
  if (count < std::max(kLeastNotes, planted_count_ + kFoundingNotes))
    throw std::invalid_argument("a collection with the planted questions has at least 500 notes");
  const std::span<const std::string> topics = grammar.list("topic");
  Titles titles;
  for (const PlantedNote& note : planted.notes) {
    const PlantedQuestion& question = planted.questions[note.question];
    Outline outline{place_of(topics, question.topic), note.subject, capitalized(note.subject)};
    if (!titles.claim(outline.title))
      throw std::runtime_error("two planted notes are named " + outline.title);
    Random own = random.fork(note.subject);
    outline.day = own.below(kDays);
    if (note.role == PlantedNote::Role::Old) outline.day = outlines_.at(*question.answer).day / 2 - 1;
    if (note.role == PlantedNote::Role::Answer) outline.predecessor = question.old;
    outlines_.push_back(std::move(outline));
  }

  std::unordered_set<size_t> superseded;
  std::optional<size_t> last_successor;
  for (size_t ordinary = 0; outlines_.size() < count; ++ordinary) {
    Random own = random.fork(ordinary);
    std::optional<size_t> predecessor;
    if (ordinary >= topics.size() && own.unit() < kSuccessorShare) {
      // Going on from the last successor makes chains.
      predecessor = last_successor && own.below(2) == 0
                        ? *last_successor
                        : planted_count_ + static_cast<size_t>(own.below(static_cast<int64_t>(ordinary)));
    }
    if (predecessor && superseded.insert(*predecessor).second) {
      last_successor = outlines_.size();
      outlines_.push_back(successor_of(outlines_, *predecessor, own));
    } else {
      const size_t topic = ordinary < kFoundingNotes ? ordinary % topics.size()
                                                     : place_of(topics, grammar.fill("{topic}", {}, own));
      outlines_.push_back(new_outline(grammar, topic, titles, own));
    }
    by_topic_[outlines_.back().topic].push_back(outlines_.size() - 1);
  }
}

size_t Outlines::link_target(size_t note, Random& random) const {
  // Planted notes get a few links, as an unpopular note does, and never become hubs.
  constexpr double kPlantedWeight = 40;
  constexpr double kSkew = 2.5;
  const size_t end = std::max(note, planted_count_ + kFoundingNotes);
  if (note >= planted_count_ &&
      random.unit() < kPlantedWeight / static_cast<double>(end - planted_count_ + 400))
    return static_cast<size_t>(random.below(static_cast<int64_t>(planted_count_)));
  for (;;) {
    const size_t topic = random.unit() < kOwnTopicShare
                             ? outlines_[note].topic
                             : static_cast<size_t>(random.below(std::ssize(by_topic_)));
    const std::vector<size_t>& notes = by_topic_[topic];
    const auto older = static_cast<double>(std::ranges::lower_bound(notes, end) - notes.begin());
    const size_t target = notes[static_cast<size_t>(older * std::pow(random.unit(), kSkew))];
    if (target != note) return target;
  }
}

}  // namespace skerry::bench::scale
