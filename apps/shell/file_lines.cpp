#include <cstdlib>

#include "line_source.h"
#include "shell_error.h"

namespace skerry::shell {

FileLines::FileLines() : name_("standard input"), file_(stdin) {}

FileLines::FileLines(const std::string& path) : name_(path), file_(std::fopen(path.c_str(), "re")) {
  if (file_ == nullptr) throw ShellError("cannot open " + path + ": " + system_reason());
}

FileLines::~FileLines() {
  std::free(buffer_);
  if (file_ != stdin) std::fclose(file_);
}

std::optional<std::string_view> FileLines::read_line(bool /*continues*/) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const ssize_t size = getline(&buffer_, &capacity_, file_);
  if (size < 0) {
    if (std::feof(file_) != 0) return std::nullopt;
    throw ShellError("cannot read " + name_ + ": " + system_reason());
  }
  std::string_view line(buffer_, static_cast<size_t>(size));
  if (++line_number_ == 1 && line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (line.find('\0') != std::string_view::npos) {
    throw ShellError("line " + std::to_string(line_number_) + " of " + name_ +
                     " holds a zero byte, as UTF-16 and binary files do; save it as UTF-8 text");
  }
  return line;
}

}  // namespace skerry::shell
