#include "scale/generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <numbers>
#include <set>
#include <stdexcept>
#include <utility>

namespace skerry::bench::scale {
namespace {

constexpr size_t kLeastLinks = 4;
constexpr size_t kMostLinks = 10;

size_t between(size_t least, size_t most, Random& random) {
  return least + static_cast<size_t>(random.below(static_cast<int64_t>(most - least + 1)));
}

/// Log-normal, so that with their last sentence the notes have a median of 180 and a mean of 260.
size_t draw_word_count(Random& random) {
  constexpr double kMedian = 172;
  constexpr double kSigma = 0.87;
  const double radius = std::sqrt(-2 * std::log(1 - random.unit()));
  const double normal = radius * std::cos(2 * std::numbers::pi * random.unit());
  return static_cast<size_t>(kMedian * std::exp(kSigma * normal));
}

size_t words_in(std::string_view text) { return static_cast<size_t>(std::ranges::count(text, ' ')) + 1; }

std::string date_of(int64_t day) {
  using namespace std::chrono;
  const year_month_day date(sys_days(2019y / January / 1) + days(day));
  return fmt::format("{}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

std::string wikilink(const Outline& target) { return fmt::format("[[{}]]", target.title); }

std::string listed(std::span<const std::string> links) { return fmt::format("{}", fmt::join(links, ", ")); }

std::string related_line(const std::string& links) { return "Related: " + links + "\n"; }

const char* sentence_pattern(bool is_generated) { return is_generated ? "{machine_sentence}" : "{sentence}"; }

std::set<std::string> word_starts(std::string_view text) {
  constexpr size_t kLeastLetters = 4;
  std::set<std::string> starts;
  std::string word;
  for (const char letter : text) {
    if (std::isalpha(static_cast<unsigned char>(letter)) == 0) {
      word.clear();
      continue;
    }
    word += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    // "Baking" and "baked" have only three in common.
    if (word.size() == kLeastLetters) starts.insert(word.substr(0, kLeastLetters - 1));
  }
  return starts;
}

}  // namespace

bool echoes(std::string_view question, std::string_view text) {
  const std::set<std::string> asked = word_starts(question);
  return std::ranges::any_of(word_starts(text),
                             [&](const std::string& start) { return asked.contains(start); });
}

Generator::Generator(size_t count, uint64_t seed)
    : planted_(read_planted()),
      random_(Random(seed).fork("notes")),
      outlines_(grammar_, planted_, count, random_.fork("outlines")) {}

Random Generator::random_for(size_t note) const {
  // An edit to the planted notes leaves most others, and so their cached vectors, as they are.
  if (note < planted_.notes.size()) return random_.fork(planted_.notes[note].subject);
  return random_.fork(note - planted_.notes.size());
}

std::string Generator::path(size_t note) const {
  Random random = random_for(note).fork("folder");
  const Outline& own = outlines_[note];
  const std::string folder = random.below(4) == 0 ? "" : grammar_.fill("{folder}/", {}, random);
  return fmt::format("{}/{}{}.md", grammar_.list("topic")[own.topic], folder, own.title);
}

Theme Generator::theme_of(size_t note, Random& random) const {
  struct Habit {
    const char* slot;
    size_t words;
    double share;
  };
  constexpr Habit kHabits[] = {{"noun", 5, 0.5},  {"verb", 3, 0.4},   {"adjective", 3, 0.4},
                               {"given", 3, 0.8}, {"person", 2, 0.7}, {"place", 2, 0.7}};
  Theme theme{grammar_.list("topic")[outlines_[note].topic]};
  for (const Habit& habit : kHabits) {
    Theme::Favourites favourites{.words = {}, .share = habit.share};
    while (favourites.words.size() < habit.words)
      favourites.words.push_back(grammar_.fill(fmt::format("{{{}}}", habit.slot), theme, random));
    theme.favourites[habit.slot] = std::move(favourites);
  }
  theme.favourites["subject"] = {{outlines_[note].subject}};
  return theme;
}

std::string Generator::front_matter(size_t note, bool is_generated, const Theme& theme,
                                    Random& random) const {
  const Outline& own = outlines_[note];
  const bool is_planted = note < planted_.notes.size();
  std::set<std::string> tags = {theme.topic};
  for (size_t left = between(0, 3, random); left > 0; --left) {
    std::string tag = grammar_.fill(is_planted ? "{status}" : "{tag}", {theme.topic}, random);
    std::ranges::replace(tag, ' ', '-');
    tags.insert(std::move(tag));
  }
  const std::string type = grammar_.fill(is_generated ? "{machine_type}" : "{type}", theme, random);
  std::string text = fmt::format("---\ntitle: {}\ntags: [{}]\ntype: {}\ndate: {}\n", own.title,
                                 fmt::join(tags, ", "), type, date_of(own.day));
  if (!is_planted && random.below(8) == 0)
    text += fmt::format("aliases: [{}]\n", capitalized(grammar_.fill("{alias}", theme, random)));
  if (is_generated) text += "generated: true\n";
  if (own.predecessor) text += fmt::format("supersedes: \"{}\"\n", wikilink(outlines_[*own.predecessor]));
  return text + "---\n\n";
}

std::vector<std::string> Generator::links_from(size_t note, size_t count, Random& random) const {
  std::vector<std::string> links;
  while (links.size() < count) {
    std::string link = wikilink(outlines_[outlines_.link_target(note, random)]);
    if (std::ranges::count(links, link) == 0) links.push_back(std::move(link));
  }
  return links;
}

std::string Generator::planted_body(size_t note, bool is_generated, const Theme& theme,
                                    Random& random) const {
  const PlantedNote& own = planted_.notes[note];
  const PlantedQuestion& question = planted_.questions[own.question];
  const Theme link{{}, {{"link", {{wikilink(outlines_[*question.answer])}}}}};
  const std::string written = grammar_.fill(own.text, link, random);
  // Chance must not give away the answer to a question that is meant to be hard.
  const bool is_hidden = note == question.answer && question.kind != PlantedQuestion::Kind::Words;
  const auto discreetly = [&](const auto& write) {
    constexpr int kMostTries = 1000;
    for (int tries = 0; tries < kMostTries; ++tries) {
      std::string text = write();
      if (!is_hidden || !echoes(question.words, text)) return text;
    }
    throw std::runtime_error("all that can be added to a note echoes the question " + question.words);
  };
  std::vector<std::string> sentences(between(2, 4, random));
  for (std::string& sentence : sentences) {
    sentence =
        discreetly([&] { return capitalized(grammar_.fill(sentence_pattern(is_generated), theme, random)); });
  }
  const std::string links = discreetly([&] { return listed(links_from(note, kLeastLinks, random)); });
  return fmt::format("{}\n\n{}\n\n{}", written, fmt::join(sentences, " "), related_line(links));
}

std::string Generator::ordinary_body(size_t note, bool is_generated, Theme theme, Random& random) const {
  const size_t wanted_words = draw_word_count(random);
  std::vector<std::string> links = links_from(note, between(kLeastLinks, kMostLinks, random), random);
  // A link that finds no place in a sentence goes into the last line, and counts either way.
  size_t words = 0;
  for (const std::string& link : links) words += words_in(link);
  const double link_share = std::min(0.3, 12.0 * static_cast<double>(links.size()) / (wanted_words + 1.0));
  const auto write = [&](const char* pattern) {
    std::string text = capitalized(grammar_.fill(pattern, theme, random));
    words += words_in(text);
    return text;
  };
  const auto sentence = [&] {
    if (links.empty() || random.unit() >= link_share) return write(sentence_pattern(is_generated));
    theme.favourites["link"] = {{links.back()}};
    words -= words_in(links.back());
    links.pop_back();
    return write("{mention}");
  };

  std::string body;
  bool has_heading = false;
  do {
    if (!body.empty() && random.below(5) < 2) {
      body += std::exchange(has_heading, true) && random.below(4) == 0 ? "### " : "## ";
      body += write("{heading}") + "\n\n";
    }
    const bool is_list = !body.empty() && random.below(5) == 0;
    const char* bullet = random.below(3) == 0 ? "- [ ] " : "- ";
    size_t left = between(2, 6, random);
    do {
      body += is_list ? bullet + write("{item}") + "\n" : sentence() + " ";
    } while (--left > 0 && words < wanted_words);
    body.back() = '\n';
    body += '\n';
  } while (words < wanted_words);
  return links.empty() ? body : body + related_line(listed(links));
}

std::string Generator::markdown(size_t note) const {
  Random random = random_for(note);
  const bool is_generated = random.below(3) == 0;
  const Theme theme = theme_of(note, random);
  const std::string head = front_matter(note, is_generated, theme, random);
  return head + (note < planted_.notes.size() ? planted_body(note, is_generated, theme, random)
                                              : ordinary_body(note, is_generated, theme, random));
}

}  // namespace skerry::bench::scale
