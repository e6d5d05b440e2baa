#include "notes/cli/line_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace skerry::notes {
namespace {

using Lines = std::span<const std::string_view>;

constexpr size_t kContextLines = 3;
/// Past this many pairs of lines, the differing part is shown as removed and added whole. Within it, a common
/// length fits 16 bits.
constexpr size_t kMostComparedPairs = 25'000'000;

struct DiffLine {
  char sign;
  std::string_view text;
};

/// Each keeps its line end.
std::vector<std::string_view> lines_with_ends(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size()) + 1));
  return lines;
}

void add_lines(char sign, Lines lines, std::vector<DiffLine>& diff) {
  for (const std::string_view line : lines) diff.push_back({sign, line});
}

/// By the longest common subsequence.
void add_alignment(Lines before, Lines after, std::vector<DiffLine>& diff) {
  size_t i = 0;
  size_t j = 0;
  if (before.size() * after.size() <= kMostComparedPairs) {
    const size_t width = after.size() + 1;
    std::vector<uint16_t> lengths((before.size() + 1) * width);
    const auto common = [&](size_t row, size_t column) -> uint16_t& { return lengths[row * width + column]; };
    for (size_t row = before.size(); row-- > 0;) {
      for (size_t column = after.size(); column-- > 0;) {
        common(row, column) = before[row] == after[column]
                                  ? common(row + 1, column + 1) + 1
                                  : std::max(common(row + 1, column), common(row, column + 1));
      }
    }
    while (i < before.size() && j < after.size()) {
      const char sign = before[i] == after[j] ? ' ' : common(i + 1, j) >= common(i, j + 1) ? '-' : '+';
      diff.push_back({sign, sign == '+' ? after[j] : before[i]});
      if (sign != '+') ++i;
      if (sign != '-') ++j;
    }
  }
  add_lines('-', before.subspan(i), diff);
  add_lines('+', after.subspan(j), diff);
}

std::vector<DiffLine> align_lines(Lines before, Lines after) {
  const auto same_start = static_cast<size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
  std::vector<DiffLine> diff;
  add_lines(' ', before.first(same_start), diff);
  before = before.subspan(same_start);
  after = after.subspan(same_start);
  const auto same_end = static_cast<size_t>(
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first - before.rbegin());
  add_alignment(before.first(before.size() - same_end), after.first(after.size() - same_end), diff);
  add_lines(' ', before.last(same_end), diff);
  return diff;
}

bool is_near_change(std::span<const DiffLine> diff, size_t place) {
  const size_t start = place - std::min(place, kContextLines);
  const size_t end = std::min(place + kContextLines + 1, diff.size());
  return std::ranges::any_of(diff.subspan(start, end - start),
                             [](DiffLine line) { return line.sign != ' '; });
}

/// An empty range names the line before it.
std::string hunk_range(size_t passed, size_t count) {
  return fmt::format("{},{}", count == 0 ? passed : passed + 1, count);
}

}  // namespace

std::string line_diff(std::string_view before, std::string_view after) {
  const std::vector<DiffLine> diff = align_lines(lines_with_ends(before), lines_with_ends(after));
  std::string text;
  size_t passed_before = 0;
  size_t passed_after = 0;
  for (size_t place = 0; place < diff.size(); ++place, ++passed_before, ++passed_after) {
    std::string hunk;
    size_t count_before = 0;
    size_t count_after = 0;
    for (; place < diff.size() && is_near_change(diff, place); ++place) {
      const DiffLine& line = diff[place];
      hunk.append(1, line.sign).append(line.text);
      if (!line.text.ends_with('\n')) hunk += "\n\\ No newline at end of file\n";
      if (line.sign != '+') ++count_before;
      if (line.sign != '-') ++count_after;
    }
    if (hunk.empty()) continue;
    text += fmt::format("@@ -{} +{} @@\n{}", hunk_range(passed_before, count_before),
                        hunk_range(passed_after, count_after), hunk);
    passed_before += count_before;
    passed_after += count_after;
  }
  return text;
}

}  // namespace skerry::notes
