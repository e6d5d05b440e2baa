#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "line_source.h"

namespace skerry::shell {

/// Reads RFC 4180 records from a UTF-8 file, with any kind of line end. Throws ShellError on malformed input.
class CsvReader {
 public:
  CsvReader(const std::string& path, char separator) : path_(path), lines_(path), separator_(separator) {}

  /// Returns false at the end of the file. An empty line has no fields.
  bool read_record(std::vector<std::string>& fields);
  /// Passes over a line without interpreting it. Returns false at the end of the file.
  bool skip_line();
  /// The first separator other than the expected one that stood outside quotes in the latest record, or 0.
  char rival_separator() const { return rival_separator_; }
  /// Throws a message that names the line where the latest record began.
  [[noreturn]] void fail(const std::string& message) const { fail_at(record_line_, message); }

 private:
  /// Makes sure that `rest_` is not empty. Returns false at the end of the file.
  bool fill();
  /// Removes the line end at the front of `rest_`, and returns it.
  std::string_view take_line_end();
  void read_quoted(std::string& field);
  void read_plain(std::string& field);
  [[noreturn]] void fail_at(size_t line, const std::string& message) const;

  std::string path_;
  FileLines lines_;
  char separator_;
  char rival_separator_ = '\0';
  std::string_view rest_;
  size_t line_ = 1;
  size_t record_line_ = 1;
};

}  // namespace skerry::shell
