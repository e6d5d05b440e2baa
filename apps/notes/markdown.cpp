#include "notes/markdown.h"

#include <cmark-gfm.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "notes/html_text.h"
#include "notes/link_syntax.h"
#include "notes/names.h"
#include "notes/text.h"
#include "shell/unicode.h"

namespace skerry::notes {
namespace {

// CommonMark has no wikilinks, and would read emphasis or references into them. So each is replaced by its
// number between two of these, a code point that Unicode keeps for such uses.
constexpr std::string_view kMark = "\xEF\xB7\x90";
/// As in "See also".
constexpr size_t kMostLabelLetters = 12;

void blank_out(std::string& text, std::string_view unwanted, std::string_view replacement) {
  for (size_t place = text.find(unwanted); place != std::string::npos; place = text.find(unwanted, place + 1))
    text.replace(place, unwanted.size(), replacement);
}

/// The parser visits every open list for each line, so lists that nest without end would take quadratic time.
void limit_nesting(std::string& text) {
  constexpr size_t kMostMarkerBytes = 160;
  for (size_t line = 0; line < text.size(); line = std::min(text.find('\n', line), text.size()) + 1) {
    const size_t markers_end = std::min(text.find_first_not_of(" \t>-+*0123456789.)", line), text.size());
    for (size_t place = line + kMostMarkerBytes; place < markers_end; ++place) {
      if (text[place] != ' ' && text[place] != '\t') continue;
      text[place] = ',';
      break;
    }
  }
}

size_t tag_size(std::string_view text) {
  size_t size = 0;
  while (size < text.size()) {
    const shell::Character character = shell::first_character(text.substr(size));
    const char byte = text[size];
    if (is_wide_punctuation(character.code) ||
        !(is_word_byte(byte) || byte == '_' || byte == '-' || byte == '/'))
      break;
    size += character.bytes;
  }
  return size;
}

bool ends_with_space(std::string_view text) {
  size_t last = text.size() - 1;
  while (last > 0 && (text[last] & 0xC0) == 0x80) --last;
  return text[last] == ' ' || text[last] == '\t' ||
         is_wide_space(shell::first_character(text.substr(last)).code);
}

bool is_file_link(cmark_node* node) {
  return cmark_node_get_type(node) == CMARK_NODE_LINK && !file_of_address(cmark_node_get_url(node)).empty();
}

bool shows_its_address(cmark_node* link) {
  const char* label = cmark_node_get_literal(cmark_node_first_child(link));
  return label != nullptr && std::string_view(label) == cmark_node_get_url(link);
}

class MarkdownReader {
 public:
  MarkdownReader(HtmlText html, uint32_t first_line, Note& note)
      : html_(std::move(html)), first_line_(first_line), note_(note) {}

  std::vector<PlainLine> read(std::string_view markdown) {
    std::string source(markdown);
    blank_out(source, kMark, "   ");
    blank_out(source, "\n[^", "\n^^");  // A footnote of one word would pass for a link's address.
    limit_nesting(source);
    definitions_ = defined_files(source);
    const std::string masked = mask_wikilinks(source);
    is_taken_.resize(wikilinks_.size());
    const std::unique_ptr<cmark_node, decltype(&cmark_node_free)> document(
        cmark_parse_document(masked.data(), masked.size(), CMARK_OPT_DEFAULT), cmark_node_free);
    const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> walk(cmark_iter_new(document.get()),
                                                                       cmark_iter_free);
    for (auto event = cmark_iter_next(walk.get()); event != CMARK_EVENT_DONE;
         event = cmark_iter_next(walk.get())) {
      if (event == CMARK_EVENT_ENTER) enter(cmark_iter_get_node(walk.get()));
    }
    end_line();
    return std::move(lines_);
  }

 private:
  enum class Context : uint8_t { Prose, Label, Html, Code };

  std::string mask_wikilinks(std::string_view source) {
    std::string masked;
    size_t place = 0;
    while (const std::optional<Wikilink> link = find_wikilink(source, place)) {
      masked.append(source.substr(place, link->offset - place));
      masked.append(kMark).append(std::to_string(wikilinks_.size())).append(kMark);
      wikilinks_.push_back(*link);
      place = link->offset + link->source.size();
    }
    return masked.append(source.substr(place));
  }

  void enter(cmark_node* node) {
    switch (cmark_node_get_type(node)) {
      case CMARK_NODE_PARAGRAPH:
      case CMARK_NODE_HEADING:
        begin_block(node);
        break;
      case CMARK_NODE_CODE_BLOCK: {
        begin_block(node);
        int length = 0;
        int offset = 0;
        char character = 0;
        if (cmark_node_get_fenced(node, &length, &offset, &character) != 0) ++line_.number;
        add_lines(cmark_node_get_literal(node), Context::Code);
        break;
      }
      case CMARK_NODE_HTML_BLOCK:
        begin_block(node);
        add_html(cmark_node_get_literal(node));
        break;
      case CMARK_NODE_HTML_INLINE:
        add_html(cmark_node_get_literal(node));
        break;
      case CMARK_NODE_TEXT:
        add_text(cmark_node_get_literal(node),
                 is_file_link(cmark_node_parent(node)) ? Context::Label : Context::Prose);
        break;
      case CMARK_NODE_CODE:
        add_text(cmark_node_get_literal(node), Context::Code);
        break;
      case CMARK_NODE_SOFTBREAK:
      case CMARK_NODE_LINEBREAK:
        break_line();
        break;
      case CMARK_NODE_LINK:
      case CMARK_NODE_IMAGE:
        add_link(WrittenLink::Kind::Markdown, file_of_address(cmark_node_get_url(node)));
        if (!shows_its_address(node)) add_unseen(words_of_address(cmark_node_get_url(node)));
        add_unseen(cmark_node_get_title(node));
        break;
      default:
        break;
    }
  }

  void begin_block(cmark_node* node) {
    end_line();
    line_ = {first_line_ + cmark_node_get_start_line(node) - 1,
             static_cast<uint8_t>(cmark_node_get_heading_level(node)),
             true,
             {}};
  }

  void end_line() {
    // Such as the rule under a table's header.
    if (std::ranges::any_of(line_.text, is_word_byte)) {
      const auto padding =
          std::ranges::unique(line_.text, [](char left, char right) { return left == ' ' && right == ' '; });
      line_.text.erase(padding.begin(), padding.end());
      lines_.push_back({line_.number, line_.heading_level, line_.starts_block, std::string(trim(line_.text)),
                        has_links_ && prose_letters_ <= kMostLabelLetters});
      line_.starts_block = false;
    }
    line_.text.clear();
    has_links_ = false;
    prose_letters_ = 0;
  }

  void break_line() {
    if (line_.heading_level != 0) {
      line_.text += ' ';
      return;
    }
    end_line();
    ++line_.number;
  }

  void add_html(std::string_view html) {
    const HtmlText::Parts parts = html_.read(html);
    add_unseen(parts.unseen);
    add_lines(parts.shown, Context::Html);
  }

  /// A wikilink in it is only words.
  void add_unseen(std::string_view masked) {
    std::string text;
    for (size_t start = masked.find(kMark); start != std::string_view::npos; start = masked.find(kMark)) {
      text += masked.substr(0, start);
      masked.remove_prefix(start);
      if (const Wikilink* link = take_wikilink(masked)) text += link->source;
    }
    text += masked;
    if (!text.empty()) note_.unseen.push_back({line_.number, std::move(text)});
  }

  /// The text starts with a mark. Null if that stands for no wikilink.
  const Wikilink* take_wikilink(std::string_view& text) {
    text.remove_prefix(kMark.size());
    size_t number = wikilinks_.size();
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
    // A character reference can spell the mark too.
    if (number >= wikilinks_.size() || is_taken_[number] || !text.starts_with(kMark)) return nullptr;
    text.remove_prefix(kMark.size());
    is_taken_[number] = true;
    return &wikilinks_[number];
  }

  void add_lines(std::string_view text, Context context) {
    for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
      add_text(text.substr(0, end), context);
      break_line();
      text.remove_prefix(end + 1);
    }
    add_text(text, context);
  }

  void add_text(std::string_view text, Context context) {
    while (true) {
      const size_t start = text.find(kMark);
      const size_t known = line_.text.size();
      line_.text += text.substr(0, start);
      if (context == Context::Prose) add_tags(known);
      if (context != Context::Label)
        prose_letters_ += std::ranges::count_if(text.substr(0, start), is_word_byte);
      if (start == std::string_view::npos) return;

      text.remove_prefix(start);
      const Wikilink* link = take_wikilink(text);
      if (link == nullptr) continue;
      line_.text += context == Context::Code ? link->source : link->shown;
      if (context != Context::Code) add_wikilink(link->target);
    }
  }

  void add_tags(size_t from) {
    const std::string_view text = line_.text;
    for (size_t place = text.find('#', from); place != std::string_view::npos;
         place = text.find('#', place + 1)) {
      if (place > 0 && !ends_with_space(text.substr(0, place))) continue;
      const std::string_view tag = text.substr(place + 1, tag_size(text.substr(place + 1)));
      if (!std::ranges::all_of(tag, is_digit)) note_.tags.emplace_back(tag);
    }
  }

  void add_wikilink(std::string_view target) {
    // A definition is written once, so a name that it only repeats outlasts it when a note is moved.
    const auto defined = definitions_.empty() ? definitions_.end() : definitions_.find(folded(target));
    if (defined != definitions_.end() && Name(defined->second).key != Name(target).key) {
      add_link(WrittenLink::Kind::Markdown, defined->second);
    } else {
      add_link(WrittenLink::Kind::Wiki, std::string(target));
    }
  }

  void add_link(WrittenLink::Kind kind, std::string target) {
    if (target.empty() || target.find(kMark) != std::string::npos) return;
    note_.links.push_back({kind, std::move(target), line_.number});
    has_links_ = true;
  }

  HtmlText html_;
  uint32_t first_line_;
  Note& note_;
  std::vector<Wikilink> wikilinks_;
  std::unordered_map<std::string, std::string> definitions_;
  std::vector<bool> is_taken_;
  PlainLine line_{};
  bool has_links_ = false;
  size_t prose_letters_ = 0;
  std::vector<PlainLine> lines_;
};

}  // namespace

std::vector<PlainLine> read_markdown(std::string_view markdown, uint32_t first_line, Note& note) {
  return MarkdownReader(HtmlText(markdown), first_line, note).read(markdown);
}

}  // namespace skerry::notes
