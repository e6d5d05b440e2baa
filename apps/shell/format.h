#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace skerry::shell {

enum class Mode : uint8_t { List, Csv, Json, Line, Quote, Insert, Column, Box, Table, Markdown };

/// How results are printed.
struct Format {
  static constexpr size_t kDefaultWrap = 60;

  /// Selects a mode and the separators that go with it. Returns false if there is none of that name.
  bool set_mode(std::string_view name);
  std::string_view mode_name() const;
  bool shows_header() const { return header.value_or(mode == Mode::Column); }

  Mode mode = Mode::List;
  std::optional<bool> header;
  std::string separator = "|";
  /// True when the user chose the separator, so that it holds for .import as well.
  bool separator_chosen = false;
  std::string row_separator = "\n";
  std::string null_text;
  /// The table that Insert mode names.
  std::string table = "table";
  /// The widest cell in the aligned modes, or 0 for no limit.
  size_t wrap = 0;
};

}  // namespace skerry::shell
