#include "format.h"

#include <algorithm>
#include <array>

namespace skerry::shell {
namespace {

struct NamedMode {
  std::string_view name;
  Mode mode;
  std::string_view separator = {};  // Empty for a mode that leaves the separators alone.
};

constexpr auto kModes = std::to_array<NamedMode>({
    {"list", Mode::List, "|"},
    {"tabs", Mode::List, "\t"},
    {"csv", Mode::Csv, ","},
    {"quote", Mode::Quote, ","},
    {"json", Mode::Json},
    {"line", Mode::Line},
    {"lines", Mode::Line},
    {"insert", Mode::Insert},
    {"column", Mode::Column},
    {"columns", Mode::Column},
    {"box", Mode::Box},
    {"table", Mode::Table},
    {"markdown", Mode::Markdown},
});

}  // namespace

bool Format::set_mode(std::string_view name) {
  const auto* found = std::ranges::find(kModes, name, &NamedMode::name);
  if (found == kModes.end()) return false;
  mode = found->mode;
  if (!found->separator.empty()) {
    separator = found->separator;
    separator_chosen = name == "tabs";
  }
  if (!found->separator.empty() || mode == Mode::Line) row_separator = "\n";
  return true;
}

std::string_view Format::mode_name() const { return std::ranges::find(kModes, mode, &NamedMode::mode)->name; }

}  // namespace skerry::shell
