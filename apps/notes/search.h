#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "notes/collection.h"

namespace skerry::notes {

inline constexpr size_t kMostHits = 1000;

struct Rankers {
  bool text = false;
  bool vector = false;
  bool links = false;

  std::vector<std::string> names() const;
};

/// How notes are ranked. The defaults are what users get, and the rest is for measuring.
struct Method {
  /// Links alone rank the neighbours of what the other two find.
  Rankers rankers{true, true, true};
  bool has_exact_vectors = false;
  /// The k by which a ranker's scores fall with their ranks, as in reciprocal rank fusion.
  double fusion_constant = 5;
  /// Gives no hits when none is relevant.
  bool abstains = true;
};

struct Question {
  std::string words;
  /// From 1 to kMostHits.
  size_t limit = 10;
  /// As in "2024-02-29": leaves out the notes of later dates. Empty for none.
  std::string as_of{};
  /// A hit has all of these, or tags nested in them.
  std::vector<std::string> tags{};
  Method method{};
};

struct Hit {
  /// The place of its collection among those searched.
  size_t collection = 0;
  std::string path;
  std::string title;
  std::string type;
  std::string date;
  bool is_generated = false;
  double score = 0;
  /// Those that found it. None did if it is here only as the successor of another hit.
  Rankers rankers;
  /// The path of the note that supersedes it, if any does, within that note's own collection.
  std::string superseded_by;
  /// Of its best passage: the first line, the Markdown, and about twenty words as plain text.
  uint32_t line = 1;
  std::string passage;
  std::string snippet;
};

struct Answer {
  /// Best first. Empty if nothing is relevant.
  std::vector<Hit> hits;
  /// What the user should know, such as that there is no model.
  std::vector<std::string> notices;
  /// Spent on loading the model and embedding the question.
  std::chrono::nanoseconds embedding_time{};
};

/// Every hit is as its file is now.
Answer search(std::span<Collection* const> collections, const Question& question);

/// The first hits whose passages fit the budget together. The last may be cut around its snippet.
std::vector<Hit> within_budget(std::vector<Hit> hits, size_t tokens);
/// An estimate for a language model's tokenizer.
size_t count_tokens(std::string_view text);

}  // namespace skerry::notes
