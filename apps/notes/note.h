#pragma once

// What a Markdown file says.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace skerry::notes {

struct WrittenLink {
  enum class Kind : uint8_t { Wiki, Markdown, Supersedes };

  Kind kind;
  /// Decoded, and without its heading or label.
  std::string target;
  uint32_t line;
  /// The place of the passage that holds it. Front matter belongs to the first.
  uint32_t passage = 0;
  /// For a target with commas: the names between them, which count if no note has the whole as its name.
  std::vector<std::string> parts{};
};

/// Words that a reader does not see, such as an address or a comment.
struct UnseenText {
  uint32_t line;
  std::string text;
};

/// A short note has one. A long one is split at its headings, and a long section between its blocks.
struct Passage {
  /// Those above it, outermost first, joined by " > ".
  std::string headings;
  /// Without markup.
  std::string text;
  /// The same without the lines that only list links to other notes, and how much of it is its first block.
  std::string prose{};
  size_t lead_bytes = 0;
  /// Where it lies in the file. Lines count from 1.
  uint32_t first_line = 1;
  uint32_t offset = 0;
  uint32_t size = 0;
  /// Only the text index gets this, since it would blur a vector.
  std::string unseen{};
};

struct Flaw {
  /// Zero for the file as a whole.
  uint32_t line;
  std::string message;
};

struct Note {
  /// Its file's, without the ending.
  std::string name;
  std::string title;
  std::vector<std::string> aliases;
  /// Without the #.
  std::vector<std::string> tags;
  std::string type;
  /// As in "2024-02-29", or empty.
  std::string date;
  bool is_generated = false;
  /// The values of the front matter's other keys.
  std::string properties;
  std::vector<WrittenLink> links;
  /// It is moved into the passages once they are cut.
  std::vector<UnseenText> unseen;
  /// At least one.
  std::vector<Passage> passages;
  /// What is wrong with the file, whose other parts are read all the same.
  std::vector<Flaw> problems;
};

/// The file's name, without its folder and its ending.
std::string_view name_of(std::string_view path);

/// `path` is relative to the collection's folder.
Note parse_note(std::string_view path, std::string_view bytes);

/// What is searched of one passage.
struct SearchedText {
  /// The note's title and aliases, and the passage's headings.
  std::string head;
  std::string body;
};
SearchedText searched_text(const Note& note, size_t passage);

}  // namespace skerry::notes
