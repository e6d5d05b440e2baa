#include "notes/note.h"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include "notes/folder.h"
#include "notes/front_matter.h"
#include "notes/markdown.h"
#include "notes/text.h"

namespace skerry::notes {
namespace {

// In bytes of plain text. A small model reads about 2,400, and a few sentences say too little to be ranked.
constexpr size_t kWholeNoteBytes = 1200;
constexpr size_t kLeastSectionBytes = 600;
constexpr size_t kUsualPassageBytes = 1600;
constexpr size_t kMostPassageBytes = 2400;
// Every passage repeats these.
constexpr size_t kMostNameBytes = 300;
constexpr size_t kMostHeadBytes = 1000;

/// UTF-8 with no byte order mark and no lone carriage return, and with every byte in its place.
std::string readable_text(std::string_view bytes, Note& note) {
  if (bytes.find('\0') != std::string_view::npos) {
    note.problems.push_back(
        {0, "it holds a zero byte, as UTF-16 does, so only its name is indexed: save it as UTF-8"});
    return {};
  }
  std::string text = as_utf8(bytes);
  if (text != bytes) {
    const auto line = 1 + std::count(bytes.begin(), std::ranges::mismatch(bytes, text).in1, '\n');
    note.problems.push_back(
        {static_cast<uint32_t>(line), "some letters are not UTF-8, and cannot be found: save it as UTF-8"});
  }
  for (size_t place = text.find('\r'); place != std::string::npos; place = text.find('\r', place + 1)) {
    if (text[place + 1] != '\n') text[place] = '\n';
  }
  return text;
}

class PassageCutter {
 public:
  PassageCutter(std::string_view text, size_t body_offset, uint32_t body_line)
      : text_(text), line_offset_(body_offset), line_(body_line) {
    add_passage(body_offset);
  }

  std::vector<Passage> cut(const std::vector<PlainLine>& lines) {
    for (const PlainLine& line : lines) left_ += line.text.size();
    const bool is_long = left_ > kWholeNoteBytes;
    for (const PlainLine& line : lines) {
      if (is_long && starts_passage(line)) begin_passage(line, 0);
      if (line.heading_level != 0) enter_section(line);
      if (line.heading_level == 0 || !passages_.back().text.empty() || line.text.size() > kMostNameBytes) {
        add_text(line);
      } else {
        add_heading(line);
      }
      left_ -= line.text.size();
    }
    end_passage(text_.size());
    return std::move(passages_);
  }

 private:
  bool starts_passage(const PlainLine& line) const {
    const size_t size = passages_.back().text.size();
    if (line.heading_level != 0) return size >= kLeastSectionBytes;
    if (size + line.text.size() > kMostPassageBytes) return size >= kLeastSectionBytes;
    return line.starts_block && size >= kUsualPassageBytes && left_ >= kLeastSectionBytes;
  }

  void enter_section(const PlainLine& line) {
    std::fill(sections_.begin() + line.heading_level - 1, sections_.end(), std::string_view());
    sections_[line.heading_level - 1] = beginning_of(line.text, kMostNameBytes);
  }

  void add_heading(const PlainLine& line) {
    // A heading with nothing under it would otherwise be lost to the next.
    if (opening_level_ >= line.heading_level) {
      add_text(line);
      return;
    }
    opening_level_ = line.heading_level;
    name_sections();
  }

  void add_text(const PlainLine& line) {
    for (std::string_view rest = line.text; !rest.empty();) {
      std::string& text = passages_.back().text;
      const bool fits = text.size() + rest.size() <= kMostPassageBytes + kLeastSectionBytes;
      const std::string_view part = fits ? rest : beginning_of(rest, kUsualPassageBytes);
      append(text, "\n", part);
      if (!line.lists_links) add_prose(line, part);
      rest.remove_prefix(part.size());
      if (!rest.empty())
        begin_passage(line, 1 - static_cast<double>(rest.size()) / static_cast<double>(line.text.size()));
    }
  }

  void add_prose(const PlainLine& line, std::string_view part) {
    Passage& passage = passages_.back();
    const bool is_lead =
        passage.prose.empty() || (passage.lead_bytes == passage.prose.size() && !line.starts_block);
    append(passage.prose, "\n", part);
    if (is_lead) passage.lead_bytes = passage.prose.size();
  }

  /// `share` of the line belongs to earlier passages. Its markup is taken to be evenly spread.
  void begin_passage(const PlainLine& line, double share) {
    for (; line_ < line.number && line_offset_ < text_.size(); ++line_) {
      line_offset_ = std::min(text_.find('\n', line_offset_), text_.size() - 1) + 1;
      line_size_ = 0;
    }
    if (line_size_ == 0) line_size_ = std::min(text_.find('\n', line_offset_), text_.size()) - line_offset_;
    size_t offset = line_offset_ + static_cast<size_t>(share * static_cast<double>(line_size_));
    while (offset < text_.size() && (text_[offset] & 0xC0) == 0x80) ++offset;
    offset = std::max<size_t>(offset, passages_.back().offset);
    end_passage(offset);
    add_passage(offset);
    opening_level_ = 0;
    name_sections();
  }

  void add_passage(size_t offset) {
    passages_.push_back({.headings{}, .text{}, .first_line = line_, .offset = static_cast<uint32_t>(offset)});
  }

  void end_passage(size_t offset) {
    passages_.back().size = static_cast<uint32_t>(offset) - passages_.back().offset;
  }

  void name_sections() {
    std::string& headings = passages_.back().headings;
    headings.clear();
    for (const std::string_view section : sections_) append(headings, " > ", section);
  }

  std::string_view text_;
  size_t line_offset_;
  size_t line_size_ = 0;
  uint32_t line_;
  size_t left_ = 0;
  std::array<std::string_view, 6> sections_;
  /// Of the last heading before the present passage's text.
  uint8_t opening_level_ = 0;
  std::vector<Passage> passages_;
};

/// Foam takes the first top heading as the title. In Obsidian there may be several, as sections.
std::string title_among(const std::vector<PlainLine>& lines) {
  const auto is_top = [](const PlainLine& line) { return line.heading_level == 1; };
  const auto first =
      std::ranges::find_if(lines, [](const PlainLine& line) { return line.heading_level != 0; });
  if (first == lines.end() || !is_top(*first)) return {};
  return first == lines.begin() || std::ranges::count_if(lines, is_top) == 1 ? first->text : "";
}

void remove_repeats(std::vector<std::string>& names) {
  std::unordered_set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(folded(name)).second; });
}

std::string letters_of(std::string_view text) {
  std::string letters = folded(text);
  std::erase_if(letters, [](char byte) { return !is_word_byte(byte); });
  return letters;
}

}  // namespace

std::string_view name_of(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return is_note_name(path) ? path.substr(0, path.rfind('.')) : path;
}

Note parse_note(std::string_view path, std::string_view bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  Note note;
  note.name = as_utf8(name_of(path));
  const std::string whole = readable_text(bytes, note);
  const std::string_view text = whole;
  size_t body_offset = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  body_offset += read_front_matter(text.substr(body_offset), note);
  const auto body_line = static_cast<uint32_t>(1 + std::ranges::count(text.substr(0, body_offset), '\n'));
  const std::vector<PlainLine> lines = read_markdown(text.substr(body_offset), body_line, note);
  note.passages = PassageCutter(text, body_offset, body_line).cut(lines);

  if (note.title.empty()) note.title = title_among(lines);
  note.title = note.title.empty() ? note.name : std::string(trim(beginning_of(note.title, kMostNameBytes)));
  if (note.date.empty()) note.date = leading_date(note.name).value_or("");
  remove_repeats(note.aliases);
  remove_repeats(note.tags);
  const auto passage_at = [&](uint32_t line) {
    const auto after = std::ranges::upper_bound(note.passages, line, {}, &Passage::first_line);
    return static_cast<uint32_t>(std::max<ptrdiff_t>(after - note.passages.begin() - 1, 0));
  };
  for (WrittenLink& link : note.links) link.passage = passage_at(link.line);
  for (const UnseenText& unseen : std::exchange(note.unseen, {}))
    append(note.passages[passage_at(unseen.line)].unseen, "\n", unseen.text);
  return note;
}

SearchedText searched_text(const Note& note, size_t passage) {
  SearchedText text{note.title, note.passages[passage].text};
  for (const std::string& alias : note.aliases) {
    if (text.head.size() + alias.size() > kMostHeadBytes) break;
    append(text.head, ", ", alias);
  }
  std::string_view headings = note.passages[passage].headings;
  if (headings == note.title || headings.starts_with(note.title + " > "))
    headings.remove_prefix(std::min(note.title.size() + 3, headings.size()));
  append(text.head, ": ", headings);
  if (passage > 0) return text;

  append(text.body, "\n", note.properties);
  std::string labels;
  for (const std::string& tag : note.tags) append(labels, ", ", tag);
  if (letters_of(note.name) != letters_of(note.title)) append(labels, ", ", note.name);
  append(text.body, "\n", labels);
  return text;
}

}  // namespace skerry::notes
