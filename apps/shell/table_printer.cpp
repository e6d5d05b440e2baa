#include <algorithm>
#include <vector>

#include "interrupt.h"
#include "printer.h"
#include "unicode.h"

namespace skerry::shell {
namespace {

constexpr size_t kTabStop = 8;

/// What goes before, between and after the cells of a line, and what pads them.
struct Frame {
  std::string_view left;
  std::string_view middle;
  std::string_view right;
  std::string_view fill;
};

/// A frame with no fill is not drawn.
struct Style {
  Frame cells;
  Frame top;
  Frame under_header;
  Frame between_rows;
  Frame bottom;
};

constexpr Frame kBoxRule{"├─", "─┼─", "─┤", "─"};
constexpr Frame kAsciiRule{"+-", "-+-", "-+", "-"};
constexpr Frame kAsciiCells{"| ", " | ", " |", " "};
constexpr Style kBox{
    {"│ ", " │ ", " │", " "}, {"┌─", "─┬─", "─┐", "─"}, kBoxRule, kBoxRule, {"└─", "─┴─", "─┘", "─"}};
constexpr Style kTable{kAsciiCells, kAsciiRule, kAsciiRule, kAsciiRule, kAsciiRule};
constexpr Style kMarkdown{kAsciiCells, {}, {"|-", "-|-", "-|", "-"}, {}, {}};
constexpr Style kColumn{{"", "  ", "", " "}, {}, {"", "  ", "", "-"}, {}, {}};

const Style& style_of(Mode mode) {
  if (mode == Mode::Box) return kBox;
  if (mode == Mode::Table) return kTable;
  return mode == Mode::Markdown ? kMarkdown : kColumn;
}

/// Removes from `text` what fits on one line of at most `limit` columns, and returns it with tabs expanded.
std::string take_line(std::string_view& text, size_t limit) {
  std::string line;
  size_t width = 0;
  while (!text.empty() && text[0] != '\n') {
    const Character character = first_character(text);
    const size_t needed = display_width(character.code);
    if (width > 0 && width + needed > limit) return line;
    if (character.code == '\t') {
      const size_t spaces = std::min(kTabStop - width % kTabStop, limit - width);
      line.append(spaces, ' ');
      width += spaces;
    } else {
      line += text.substr(0, character.bytes);
      width += needed;
    }
    text.remove_prefix(character.bytes);
  }
  if (!text.empty()) text.remove_prefix(1);
  return line;
}

class TablePrinter final : public Printer {
 public:
  TablePrinter(const Format& format, Output& output)
      : format_(format), style_(style_of(format.mode)), output_(output) {}

  void add_row(const Statement& row) override {
    const size_t limit = format_.wrap == 0 ? SIZE_MAX : format_.wrap;
    if (names_.empty()) {
      for (size_t i = 0; i < row.column_count(); ++i) {
        const std::string name = make_harmless(row.column_name(i));
        std::string_view rest = name;
        names_.push_back(take_line(rest, limit));
        widths_.push_back(display_width(names_.back()));
      }
    }

    std::vector<std::string> texts;
    for (size_t i = 0; i < names_.size(); ++i) {
      const ValueView value = row.column(i);
      texts.push_back(make_harmless(value.is_null() ? format_.null_text : value.to_string()));
    }
    std::vector<std::string_view> rests(texts.begin(), texts.end());
    for (bool starts_row = true;; starts_row = false) {
      Line& line = lines_.emplace_back(Line{{}, starts_row});
      for (size_t i = 0; i < rests.size(); ++i) {
        line.cells.push_back(take_line(rests[i], limit));
        widths_[i] = std::max(widths_[i], display_width(line.cells.back()));
      }
      if (std::ranges::all_of(rests, &std::string_view::empty)) break;
      has_tall_rows_ = true;
    }
  }

  void finish() override {
    const bool bare = format_.mode == Mode::Column;
    const std::vector<std::string> blanks(names_.size());
    print(style_.top, blanks);
    if (!bare || format_.shows_header()) {
      for (size_t i = 0; i < names_.size() && !bare; ++i) {
        names_[i].insert(0, (widths_[i] - display_width(names_[i])) / 2, ' ');
      }
      print(style_.cells, names_);
      print(style_.under_header, blanks);
    }
    for (const Line& line : lines_) {
      throw_if_interrupted();
      if (has_tall_rows_ && line.starts_row && &line != lines_.data()) {
        if (bare) output_.write("\n");
        print(style_.between_rows, blanks);
      }
      print(style_.cells, line.cells);
    }
    print(style_.bottom, blanks);
  }

 private:
  struct Line {
    std::vector<std::string> cells;
    bool starts_row;
  };

  void print(const Frame& frame, const std::vector<std::string>& cells) {
    if (frame.fill.empty()) return;
    std::string text(frame.left);
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) text += frame.middle;
      text += cells[i];
      for (size_t width = display_width(cells[i]); width < widths_[i]; ++width) text += frame.fill;
    }
    text += frame.right;
    output_.write(text + '\n');
  }

  const Format& format_;
  const Style& style_;
  Output& output_;
  std::vector<std::string> names_;
  std::vector<size_t> widths_;
  std::vector<Line> lines_;
  bool has_tall_rows_ = false;
};

}  // namespace

std::unique_ptr<Printer> make_table_printer(const Format& format, Output& output) {
  return std::make_unique<TablePrinter>(format, output);
}

}  // namespace skerry::shell
