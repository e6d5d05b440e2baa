#include <algorithm>
#include <vector>

#include "printer.h"
#include "quoting.h"
#include "unicode.h"

namespace skerry::shell {
namespace {

class RowPrinter final : public Printer {
 public:
  RowPrinter(const Format& format, Output& output) : format_(format), output_(output) {}

  void add_row(const Statement& row) override {
    text_.clear();
    const bool first = names_.empty();
    if (first) {
      for (size_t i = 0; i < row.column_count(); ++i) names_.emplace_back(row.column_name(i));
    }
    switch (format_.mode) {
      case Mode::Json:
        append_object(row, first);
        break;
      case Mode::Line:
        append_lines(row, first);
        break;
      case Mode::Insert:
        append_insert(row);
        break;
      default:
        if (first && format_.shows_header()) {
          append_joined(format_.separator, [&](size_t i) { return field(names_[i]); });
          text_ += format_.row_separator;
        }
        append_joined(format_.separator, [&](size_t i) { return field(row.column(i)); });
        text_ += format_.row_separator;
    }
    output_.write(text_);
  }

  void finish() override {
    if (format_.mode == Mode::Json) output_.write("]\n");
  }

 private:
  template <typename TextOfColumn>
  void append_joined(std::string_view separator, TextOfColumn text_of) {
    for (size_t i = 0; i < names_.size(); ++i) {
      if (i > 0) text_ += separator;
      text_ += text_of(i);
    }
  }

  std::string field(ValueView value) const {
    if (format_.mode == Mode::Quote) return sql_literal(value);
    if (value.is_null()) return format_.null_text;
    return format_.mode == Mode::Csv ? csv_field(value.to_string(), format_.separator) : value.to_string();
  }

  void append_object(const Statement& row, bool first) {
    text_ += first ? "[{" : ",\n{";
    append_joined(",", [&](size_t i) { return json_value(names_[i]) + ':' + json_value(row.column(i)); });
    text_ += '}';
  }

  void append_lines(const Statement& row, bool first) {
    if (!first) text_ += format_.row_separator;
    size_t width = 5;
    for (const std::string& name : names_) width = std::max(width, display_width(name));
    for (size_t i = 0; i < names_.size(); ++i) {
      text_.append(width - display_width(names_[i]), ' ');
      text_ += names_[i] + " = " + field(row.column(i)) + format_.row_separator;
    }
  }

  void append_insert(const Statement& row) {
    if (insert_start_.empty()) {
      text_ += "INSERT INTO " + sql_name(format_.table);
      if (format_.shows_header()) {
        text_ += '(';
        append_joined(",", [&](size_t i) { return sql_name(names_[i]); });
        text_ += ')';
      }
      insert_start_ = text_ + " VALUES(";
    }
    text_ = insert_start_;
    append_joined(",", [&](size_t i) { return sql_expression(row.column(i)); });
    text_ += ");\n";
  }

  const Format& format_;
  Output& output_;
  std::vector<std::string> names_;
  std::string insert_start_;
  std::string text_;
};

}  // namespace

std::unique_ptr<Printer> make_row_printer(const Format& format, Output& output) {
  return std::make_unique<RowPrinter>(format, output);
}

}  // namespace skerry::shell
