#include "notes/front_matter.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "notes/link_syntax.h"
#include "notes/text.h"
#include "shell/unicode.h"

namespace skerry::notes {
namespace {

constexpr size_t kMostYamlBytes = size_t{256} << 10;

struct Comment {
  /// From its # on.
  std::string text;
  uint32_t line;
  bool is_indented;
  /// Something comes before it on its line.
  bool is_trailing;

  /// As in #project or #12, which were hardly meant as comments.
  bool looks_like_tag() const { return text.size() > 1 && (is_word_byte(text[1]) || text[1] == '_'); }
};

uint32_t count_lines(std::string_view text) { return static_cast<uint32_t>(std::ranges::count(text, '\n')); }

/// A key of the outermost mapping, with every scalar under it.
struct Property {
  std::string key;
  uint32_t line;
  std::vector<std::string> values{};
  /// Those up to the next key.
  std::vector<Comment> comments{};
  bool is_list = false;
  /// As in {{date}}, which a template has yet to fill in.
  bool is_placeholder = false;
};

/// Works from events, since a tree would let aliases multiply its size.
class PropertyReader final : public YAML::EventHandler {
 public:
  explicit PropertyReader(uint32_t first_line) : first_line_(first_line), comment_line_(first_line) {}

  std::vector<Property> read(std::string_view yaml) {
    std::istringstream stream{std::string(yaml)};
    YAML::Parser parser(stream);
    yaml_ = yaml;
    parser.HandleNextDocument(*this);
    take_comments(yaml.size());
    return std::move(properties_);
  }

 private:
  enum class Container : uint8_t { Mapping, List, BracketList };

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t) override {
    if (!open_.empty()) begin_node(mark, {});
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    constexpr size_t kMostAliasBytes = 256;
    add_scalar(mark, std::string(beginning_of(anchors_[anchor], kMostAliasBytes)));
  }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                const std::string& value) override {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    take_comments(mark.pos);
    for (auto signs = std::ranges::count(value, '#'); signs > 0; --signs)
      pass_to(std::min(yaml_.find('#', passed_), yaml_.size() - 1) + 1);
    add_scalar(mark, value);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value style) override {
    begin_node(mark, {});
    properties_.back().is_list = true;
    open_.push_back(style == YAML::EmitterStyle::Flow ? Container::BracketList : Container::List);
    starts_list_ = true;
  }
  void OnSequenceEnd() override { open_.pop_back(); }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {
    const bool is_doubled =
        open_.size() > 1 && open_.back() == Container::Mapping && mark.pos <= last_mapping_ + 1;
    if (!open_.empty()) begin_node(mark, {});
    if (is_doubled) properties_.back().is_placeholder = true;
    last_mapping_ = mark.pos;
    open_.push_back(Container::Mapping);
  }
  void OnMapEnd() override { open_.pop_back(); }

  void pass_to(size_t place) {
    comment_line_ += count_lines(yaml_.substr(passed_, place - passed_));
    passed_ = place;
  }

  /// The parser tells of no comment, but one starts at each # that is in no scalar.
  void take_comments(size_t end) {
    const std::string_view before = yaml_.substr(0, end);
    for (size_t start = before.find('#', passed_); start != std::string_view::npos;
         start = before.find('#', passed_)) {
      const size_t line_start = yaml_.rfind('\n', start) + 1;
      pass_to(std::min(yaml_.find('\n', start), yaml_.size()));
      if (properties_.empty()) properties_.push_back({{}, comment_line_});
      properties_.back().comments.push_back({std::string(trim(yaml_.substr(start, passed_ - start))),
                                             comment_line_, start > line_start,
                                             !trim(yaml_.substr(line_start, start - line_start)).empty()});
    }
    pass_to(std::max(passed_, before.size()));
  }

  /// True if the node is a key of the outermost mapping.
  bool begin_node(const YAML::Mark& mark, const std::string& text) {
    if (open_.empty()) throw YAML::ParserException(mark, "expected lines of \"key: value\"");
    if (open_.size() > 1) return false;
    expects_value_ = !expects_value_;
    if (expects_value_) properties_.push_back({text, first_line_ + mark.line});
    return expects_value_;
  }

  void add_scalar(const YAML::Mark& mark, const std::string& text) {
    if (begin_node(mark, text)) return;
    std::vector<std::string>& values = properties_.back().values;
    // To YAML, a wikilink without quotes is a list in a list, which each comma parts.
    const bool is_wikilink =
        open_.back() == Container::BracketList && open_.end()[-2] == Container::BracketList;
    if (is_wikilink && !starts_list_ && !values.empty() && values.back().ends_with("]]")) {
      values.back().insert(values.back().size() - 2, ", " + text);
    } else {
      values.push_back(is_wikilink ? "[[" + text + "]]" : text);
    }
    starts_list_ = false;
  }

  uint32_t first_line_;
  std::string_view yaml_;
  /// The comments before this place are taken. It lies on `comment_line_`.
  size_t passed_ = 0;
  uint32_t comment_line_;
  std::vector<Property> properties_;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, std::string> anchors_;
  int last_mapping_ = 0;
  bool expects_value_ = false;
  bool starts_list_ = false;
};

/// One mistake should not cost the other keys, so each is read alone, and a broken one as plain text.
std::vector<Property> read_each_property(std::string_view yaml, uint32_t line) {
  std::vector<Property> properties;
  while (!yaml.empty()) {
    size_t end = 0;
    do {
      end = std::min(yaml.find('\n', end), yaml.size() - 1) + 1;
    } while (end < yaml.size() && !is_word_byte(yaml[end]));
    const std::string_view entry = yaml.substr(0, end);
    try {
      std::ranges::move(PropertyReader(line).read(entry), std::back_inserter(properties));
    } catch (const YAML::Exception&) {
      const size_t colon = entry.find(':');
      Property& property = properties.emplace_back(Property{{}, line});
      if (colon != std::string_view::npos) property.key = trim(entry.substr(0, colon));
      for (const std::string_view value : split(entry.substr(colon + 1), "\n")) {
        const std::string_view item = trim(value);
        property.values.emplace_back(item.substr(item.starts_with("- ") ? 2 : 0));
      }
    }
    line += count_lines(entry);
    yaml.remove_prefix(end);
  }
  return properties;
}

/// Records the wikilinks of a value, and returns it with their labels in their place.
std::string take_links(std::string_view value, WrittenLink::Kind kind, uint32_t line, Note& note) {
  std::string shown;
  size_t place = 0;
  while (const std::optional<Wikilink> link = find_wikilink(value, place)) {
    if (!link->target.empty()) note.links.push_back({kind, std::string(link->target), line});
    shown.append(value.substr(place, link->offset - place)).append(link->shown);
    place = link->offset + link->source.size();
  }
  return shown.append(value.substr(place));
}

void add_parts(std::string_view value, std::string_view separators, std::vector<std::string>& list) {
  for (const std::string_view part : split(value, separators)) {
    if (!trim(part).empty()) list.emplace_back(trim(part));
  }
}

void add_superseded(const Property& property, std::string_view value, Note& note) {
  constexpr auto kKind = WrittenLink::Kind::Supersedes;
  if (find_wikilink(value)) {
    take_links(value, kKind, property.line, note);
  } else if (value.find("](") != std::string_view::npos && value.ends_with(')')) {
    for (size_t middle = value.find("]("); middle != std::string_view::npos; middle = value.find("](")) {
      value.remove_prefix(middle + 2);
      // An address may hold parentheses, so it ends at the last before the next link.
      const std::string_view rest = value.substr(0, value.find('['));
      const std::string_view address = rest.substr(0, rest.rfind(')'));
      if (std::string target = file_of_address(address); !target.empty())
        note.links.push_back({kKind, std::move(target), property.line});
      value.remove_prefix(address.size());
    }
  } else {
    note.links.push_back({kKind, std::string(value), property.line});
    if (!property.is_list && value.find(',') != std::string_view::npos)
      add_parts(value, ",", note.links.back().parts);
  }
}

bool is_tags_key(std::string_view key) { return key == "tags" || key == "tag"; }

void add_listed_tags(const Property& property, std::string_view value, Note& note) {
  std::string spaced;
  while (!value.empty()) {
    const shell::Character character = shell::first_character(value);
    spaced += is_wide_space(character.code) ? " " : value.substr(0, character.bytes);
    value.remove_prefix(character.bytes);
  }
  add_parts(spaced, property.is_list ? ",#" : ",# []", note.tags);
}

/// People write # for a tag, a number or a heading, and do not expect the rest of the line to vanish.
void apply_comments(const Property& property, std::string_view key, Note& note) {
  for (const Comment& comment : property.comments) {
    if (is_tags_key(key) && comment.is_indented && comment.looks_like_tag()) {
      add_listed_tags(property, comment.text, note);
      continue;
    }
    append(note.properties, "\n", comment.text);
    if (comment.is_trailing && comment.looks_like_tag()) {
      note.problems.push_back(
          {comment.line,
           fmt::format("YAML takes \"{}\" for a comment, so it is no part of {}: put the value in quotes",
                       comment.text, as_utf8(property.key))});
    }
  }
}

void set_date(const Property& property, std::string_view value, bool replaces, Note& note) {
  const bool is_template = value.starts_with("{{") || value.starts_with("<%");
  if (const std::optional<std::string> date = leading_date(value.substr(value.starts_with("[[") ? 2 : 0))) {
    if (replaces || note.date.empty()) note.date = *date;
  } else if (!is_template) {
    note.problems.push_back({property.line, fmt::format("{} is \"{}\", but must be a day as in 2024-02-29",
                                                        property.key, value)});
  }
}

/// False if the key has no meaning of its own.
bool apply_known(const Property& property, std::string_view key, std::string_view value, Note& note) {
  if (key == "supersedes") {
    add_superseded(property, value, note);
  } else if (key == "date" || key == "created") {
    set_date(property, value, key == "date", note);
  } else if (key == "generated") {
    const std::string word = shell::lower_case(value);
    note.is_generated = word == "true" || word == "yes" || word == "on";
  } else if (key == "title") {
    append(note.title, ", ", take_links(value, WrittenLink::Kind::Wiki, property.line, note));
  } else if (key == "aliases" || key == "alias") {
    add_parts(value, property.is_list ? "" : ",", note.aliases);
  } else if (is_tags_key(key)) {
    add_listed_tags(property, value, note);
  } else {
    return false;
  }
  return true;
}

void apply(const Property& property, Note& note) {
  const std::string key = shell::lower_case(property.key);
  std::string shown;
  for (const std::string& written : property.values) {
    // An escape in quotes can stand for any byte.
    const std::string value = as_utf8(trim(written));
    if (value.empty() || apply_known(property, key, value, note)) continue;
    std::string address = value.find_first_of(kBlanks) == std::string::npos ? words_of_address(value) : "";
    if (address.empty()) {
      append(shown, ", ", take_links(value, WrittenLink::Kind::Wiki, property.line, note));
    } else {
      note.unseen.push_back({property.line, std::move(address)});
    }
  }
  if (key == "type") note.type = shown;
  if (!shown.empty())
    append(note.properties, "\n", key.empty() ? shown : as_utf8(property.key) + ": " + shown);
  apply_comments(property, key, note);
}

/// Takes the first line off the text, and returns it without the blanks at its end.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line.substr(0, line.find_last_not_of(kBlanks) + 1);
}

}  // namespace

size_t read_front_matter(std::string_view text, Note& note) {
  std::string_view rest = text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
  if (take_line(rest) != "---") return 0;
  const uint32_t first_line = 1 + count_lines(text.substr(0, text.size() - rest.size()));
  std::string_view yaml = rest;
  for (bool is_closed = false; !is_closed;) {
    if (rest.empty()) {
      if (take_line(yaml).find(':') != std::string_view::npos)
        note.problems.push_back({first_line - 1, "the front matter has no closing line of ---"});
      return 0;
    }
    const size_t size = yaml.size() - rest.size();
    const std::string_view line = take_line(rest);
    is_closed = line == "---" || line == "...";
    if (is_closed) yaml = yaml.substr(0, size);
  }
  if (yaml.size() > kMostYamlBytes) {
    note.problems.push_back({first_line, fmt::format("the front matter is over {} KB, so it is read as text",
                                                     kMostYamlBytes >> 10)});
    return 0;
  }

  std::vector<Property> properties;
  try {
    properties = PropertyReader(first_line).read(yaml);
  } catch (const YAML::Exception& error) {
    note.problems.push_back(
        {first_line + std::max(error.mark.line, 0), "broken front matter: " + as_utf8(error.msg)});
    properties = read_each_property(yaml, first_line);
  }
  for (const Property& property : properties) {
    if (!property.is_placeholder) apply(property, note);
  }
  return text.size() - rest.size();
}

}  // namespace skerry::notes
