#include "csv_reader.h"

#include <algorithm>

#include "shell_error.h"
#include "unicode.h"

namespace skerry::shell {
namespace {

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

}  // namespace

void CsvReader::fail_at(size_t line, const std::string& message) const {
  throw ShellError("line " + std::to_string(line) + " of " + path_ + ": " + message);
}

bool CsvReader::fill() {
  if (rest_.empty()) rest_ = lines_.read_line(false).value_or("");
  return !rest_.empty();
}

std::string_view CsvReader::take_line_end() {
  const std::string_view end = rest_.substr(0, rest_.starts_with("\r\n") ? 2 : 1);
  rest_.remove_prefix(end.size());
  ++line_;
  return end;
}

bool CsvReader::skip_line() {
  if (!fill()) return false;
  rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
  take_line_end();
  return true;
}

void CsvReader::read_quoted(std::string& field) {
  const size_t opening_line = line_;
  rest_.remove_prefix(1);
  while (true) {
    if (!fill()) fail_at(opening_line, "a quote opens here and never closes");
    if (is_line_end(rest_[0])) {
      field += take_line_end();
      continue;
    }
    if (rest_[0] == '"') {
      rest_.remove_prefix(1);
      if (!rest_.starts_with('"')) break;
    }
    field += rest_[0];
    rest_.remove_prefix(1);
  }
  if (!rest_.empty() && rest_[0] != separator_ && !is_line_end(rest_[0])) {
    fail_at(line_,
            "text follows a closing quote; double any quote inside a field, or choose another .separator");
  }
}

void CsvReader::read_plain(std::string& field) {
  size_t size = 0;
  for (; size < rest_.size() && rest_[size] != separator_ && !is_line_end(rest_[size]); ++size) {
    const char c = rest_[size];
    if (rival_separator_ == '\0' && (c == ',' || c == ';' || c == '\t' || c == '|')) rival_separator_ = c;
  }
  field = rest_.substr(0, size);
  rest_.remove_prefix(size);
}

bool CsvReader::read_record(std::vector<std::string>& fields) {
  fields.clear();
  rival_separator_ = '\0';
  record_line_ = line_;
  if (!fill()) return false;
  for (bool more = !is_line_end(rest_[0]); more;) {
    std::string& field = fields.emplace_back();
    if (rest_.starts_with('"')) {
      read_quoted(field);
    } else {
      read_plain(field);
    }
    if (!is_utf8(field)) fail_at(line_, "the text is not UTF-8; save the file as UTF-8");
    more = rest_.starts_with(separator_);
    if (more) rest_.remove_prefix(1);
  }
  take_line_end();
  return true;
}

}  // namespace skerry::shell
