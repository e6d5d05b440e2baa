#include "notes/html_text.h"

#include <algorithm>

#include "notes/link_syntax.h"
#include "notes/text.h"
#include "shell/unicode.h"

namespace skerry::notes {
namespace {

std::string leading_tag_name(std::string_view text) {
  const auto end = std::ranges::find_if_not(
      text, [](char byte) { return is_ascii_letter(byte) || is_digit(byte) || byte == '-'; });
  return shell::lower_case(text.substr(0, end - text.begin()));
}

/// The size of the comment or tag that the text starts with, or 0.
size_t tag_or_comment_size(std::string_view html) {
  if (html.starts_with("<!--")) return std::min(html.find("-->", 2), html.size() - 3) + 3;
  if (html.size() < 2 || !(is_ascii_letter(html[1]) || html[1] == '/' || html[1] == '!')) return 0;
  const size_t end = html.find_first_of("<>", 1);
  return end != std::string_view::npos && html[end] == '>' ? end + 1 : 0;
}

void add_attributes(std::string_view tag, std::string& unseen) {
  for (size_t sign = tag.find('='); sign != std::string_view::npos; sign = tag.find('=')) {
    const std::string_view before = tag.substr(0, sign);
    const std::string name = shell::lower_case(before.substr(before.find_last_of(kBlanks) + 1));
    tag.remove_prefix(sign + 1);
    const bool is_quoted = tag.starts_with('"') || tag.starts_with('\'');
    const std::string_view ends = is_quoted ? tag.substr(0, 1) : " \t\r\n>";
    if (is_quoted) tag.remove_prefix(1);
    const std::string_view value = tag.substr(0, tag.find_first_of(ends));
    tag.remove_prefix(value.size());
    if (name == "alt" || name == "title") append(unseen, " ", value);
    if (name == "href" || name == "src") append(unseen, " ", words_of_address(value));
  }
}

}  // namespace

HtmlText::HtmlText(std::string_view markdown) {
  for (size_t place = markdown.find("</"); place != std::string_view::npos;
       place = markdown.find("</", place + 2))
    closed_.insert(leading_tag_name(markdown.substr(place + 2)));
}

// A list of HTML's names would not do, since placeholders such as <path> and <input> are on it.
bool HtmlText::is_markup(std::string_view tag) const {
  constexpr std::string_view kLeftOpen[] = {"br", "hr", "wbr", "p", "li", "dt", "dd", "tr", "td", "th"};
  const std::string name = leading_tag_name(tag.substr(1));
  return name.empty() || tag.ends_with("/>") || tag.find('=') != std::string_view::npos ||
         closed_.contains(name) || std::ranges::count(kLeftOpen, name) != 0;
}

HtmlText::Parts HtmlText::read(std::string_view html) const {
  Parts parts;
  for (size_t start = html.find('<'); start != std::string_view::npos; start = html.find('<')) {
    parts.shown += html.substr(0, start);
    html.remove_prefix(start);
    const std::string_view tag = html.substr(0, tag_or_comment_size(html));
    if (tag.empty() || !is_markup(tag)) {
      parts.shown += '<';
      html.remove_prefix(1);
      continue;
    }
    if (tag.starts_with("<!")) {
      append(parts.unseen, " ", tag);
    } else {
      add_attributes(tag, parts.unseen);
    }
    parts.shown.append(std::ranges::count(tag, '\n'), '\n') += ' ';
    html.remove_prefix(tag.size());
  }
  parts.shown += html;
  return parts;
}

}  // namespace skerry::notes
