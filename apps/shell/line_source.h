#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace skerry::shell {

/// Where input comes from: a file, a pipe or a person.
class LineSource {
 public:
  LineSource() = default;
  LineSource(const LineSource&) = delete;
  LineSource& operator=(const LineSource&) = delete;
  virtual ~LineSource() = default;

  /// The next line with its line end, valid until the next call, or nothing at the end of the input.
  /// `continues` tells that a statement is under way. Throws Interrupted if the user abandons it.
  virtual std::optional<std::string_view> read_line(bool continues) = 0;
};

/// The lines of a text file. Drops a byte-order mark, and throws ShellError on UTF-16 or binary data.
class FileLines final : public LineSource {
 public:
  /// Standard input.
  FileLines();
  explicit FileLines(const std::string& path);
  ~FileLines() override;

  std::optional<std::string_view> read_line(bool continues) override;

 private:
  std::string name_;
  std::FILE* file_;
  char* buffer_ = nullptr;
  size_t capacity_ = 0;
  size_t line_number_ = 0;
};

/// The terminal, with prompts, editing and history. Null if libedit cannot be loaded.
std::unique_ptr<LineSource> make_line_editor();

}  // namespace skerry::shell
