#include "scale/source_text.h"

#include <algorithm>
#include <sstream>

#include "publish/files.h"

namespace skerry::bench::scale {

std::string source_path(std::string_view name) { return SKERRY_BENCH_SCALE_TEXT "/" + std::string(name); }

std::vector<std::string> source_lines(std::string_view name) {
  std::istringstream text(publish::read_whole(source_path(name)));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) {
    if (!line.empty() && !line.starts_with('#')) lines.push_back(line);
  }
  return lines;
}

std::vector<std::string> split_trimmed(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    while (part.starts_with(' ')) part.remove_prefix(1);
    while (part.ends_with(' ')) part.remove_suffix(1);
    parts.emplace_back(part);
  }
  return parts;
}

}  // namespace skerry::bench::scale
