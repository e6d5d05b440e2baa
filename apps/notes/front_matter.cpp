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

/// A key of the outermost mapping, with every scalar under it.
struct Property {
  std::string key;
  uint32_t line;
  std::vector<std::string> values{};
  bool is_list = false;
  /// As in {{date}}, which a template has yet to fill in.
  bool is_placeholder = false;
};

/// Works from events, since a tree would let aliases multiply its size.
class PropertyReader final : public YAML::EventHandler {
 public:
  explicit PropertyReader(uint32_t first_line) : first_line_(first_line) {}

  std::vector<Property> read(std::string_view yaml) {
    std::istringstream stream{std::string(yaml)};
    YAML::Parser parser(stream);
    parser.HandleNextDocument(*this);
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
  std::vector<Property> properties_;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, std::string> anchors_;
  int last_mapping_ = 0;
  bool expects_value_ = false;
  bool starts_list_ = false;
};

uint32_t count_lines(std::string_view text) { return static_cast<uint32_t>(std::ranges::count(text, '\n')); }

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

void add_superseded(std::string_view value, uint32_t line, Note& note) {
  if (find_wikilink(value)) {
    take_links(value, WrittenLink::Kind::Supersedes, line, note);
    return;
  }
  std::string target(value);
  if (const size_t middle = value.find("]("); middle != std::string_view::npos && value.ends_with(')'))
    target = file_of_address(value.substr(middle + 2, value.size() - middle - 3));
  if (!target.empty()) note.links.push_back({WrittenLink::Kind::Supersedes, std::move(target), line});
}

void add_parts(std::string_view value, std::string_view separators, std::vector<std::string>& list) {
  for (const std::string_view part : split(value, separators)) {
    if (!trim(part).empty()) list.emplace_back(trim(part));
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
    add_superseded(value, property.line, note);
  } else if (key == "date" || key == "created") {
    set_date(property, value, key == "date", note);
  } else if (key == "generated") {
    const std::string word = shell::lower_case(value);
    note.is_generated = word == "true" || word == "yes" || word == "on";
  } else if (key == "title") {
    append(note.title, ", ", take_links(value, WrittenLink::Kind::Wiki, property.line, note));
  } else if (key == "aliases" || key == "alias") {
    add_parts(value, property.is_list ? "" : ",", note.aliases);
  } else if (key == "tags" || key == "tag") {
    add_parts(value, property.is_list ? ",#" : ",# []", note.tags);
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
    const bool is_address = value.starts_with("http") && value.find(' ') == std::string::npos;
    if (!is_address) append(shown, ", ", take_links(value, WrittenLink::Kind::Wiki, property.line, note));
  }
  if (key == "type") note.type = shown;
  if (!shown.empty())
    append(note.properties, "\n", key.empty() ? shown : as_utf8(property.key) + ": " + shown);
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
