#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace skerry::bench::scale {

struct PlantedNote {
  /// A Bridge has the question's words and links to the Answer, which supersedes an Old note.
  enum class Role : uint8_t { Answer, Bridge, Old, Near };

  Role role;
  /// Its title, as it would stand within a sentence.
  std::string subject;
  /// In a bridge, `{link}` stands for the answer.
  std::string text;
  size_t question;
};

struct PlantedQuestion {
  enum class Kind : uint8_t { Words, Paraphrase, Link, None };

  Kind kind;
  std::string topic;
  std::string words;
  /// Places among the planted notes, which are the first of every collection.
  std::optional<size_t> answer = {};
  std::optional<size_t> bridge = {};
  std::optional<size_t> old = {};
};

std::string_view name_of(PlantedQuestion::Kind kind);

struct Planted {
  std::vector<PlantedQuestion> questions;
  std::vector<PlantedNote> notes;
};

/// From questions.txt.
Planted read_planted();

}  // namespace skerry::bench::scale
