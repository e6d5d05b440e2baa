#include "mcp/rows.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "mcp/arguments.h"
#include "mcp/settings.h"
#include "shell/quoting.h"
#include "shell/unicode.h"

namespace skerry::mcp {
namespace {

/// A client that holds numbers as doubles would silently round any beyond.
constexpr int64_t kLargestExactInteger = (int64_t{1} << 53) - 1;
constexpr size_t kMostColumnNameBytes = 200;

/// One row as JSON, and what had to be done to its values.
class RowText {
 public:
  RowText(const Statement& statement, const std::vector<bool>& holds_vectors, size_t cell_bytes)
      : cell_bytes_(cell_bytes) {
    for (size_t i = 0; i < holds_vectors.size(); ++i)
      json.append(i == 0 ? "" : ",").append(cell(statement.column(i), holds_vectors[i]));
    json += ']';
  }

  std::string json = "[";
  bool has_cut_value = false;
  bool has_invalid_text = false;

 private:
  std::string cell(ValueView value, bool is_vector) {
    if (value.type() == Type::Text) return text(value.bytes());
    if (value.type() == Type::Blob) return is_vector ? vector(value.bytes()) : blob(value.bytes());
    if (value.type() == Type::Real && std::isinf(value.real()))
      return JsonObject().add("real", value.real() < 0 ? "-Infinity" : "Infinity").text();
    if (value.type() == Type::Integer &&
        (value.integer() > kLargestExactInteger || value.integer() < -kLargestExactInteger))
      return JsonObject().add("integer", value.to_string()).text();
    return shell::json_value(value);
  }

  std::string text(std::string_view bytes) {
    const std::string_view kept = first_bytes(bytes, cell_bytes_);
    has_invalid_text = has_invalid_text || !shell::is_utf8(kept);
    if (kept.size() == bytes.size()) return shell::json_value(bytes);
    has_cut_value = true;
    return JsonObject().add("text", kept).add("bytes", bytes.size()).text();
  }

  std::string blob(std::string_view bytes) {
    const std::string_view kept = bytes.substr(0, cell_bytes_ / 2);
    const std::string literal = shell::sql_literal(ValueView::blob(kept));  // X'...'
    JsonObject object;
    object.add("blob", std::string_view(literal).substr(2, 2 * kept.size()));
    if (kept.size() == bytes.size()) return object.text();
    has_cut_value = true;
    return object.add("bytes", bytes.size()).text();
  }

  /// A compound SELECT can bring any blob into a column that is declared to hold vectors.
  std::string vector(std::string_view bytes) {
    constexpr size_t kShownOfCutVector = 4;
    if (bytes.size() % sizeof(float) != 0) return blob(bytes);
    const size_t dimensions = bytes.size() / sizeof(float);
    std::vector<std::string> numbers;
    size_t size = 0;
    while (numbers.size() < dimensions && size <= cell_bytes_) {
      float number = 0;
      std::memcpy(&number, bytes.data() + numbers.size() * sizeof number, sizeof number);
      if (!std::isfinite(number)) return blob(bytes);
      std::array<char, 32> digits{};
      numbers.emplace_back(digits.data(),
                           std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
      size += numbers.back().size() + 1;
    }
    if (size <= cell_bytes_) return json_array(numbers);
    has_cut_value = true;
    // Part of a vector is of no use, except to show what it is.
    numbers.resize(std::min(numbers.size() - 1, kShownOfCutVector));
    return JsonObject().add_json("vector", json_array(numbers)).add("dimensions", dimensions).text();
  }

  size_t cell_bytes_;
};

[[noreturn]] void fail_too_wide(const RowLimits& limits) {
  throw ToolError("not even one row fits the limit of " + std::to_string(limits.total_bytes) +
                  " bytes; select fewer columns");
}

}  // namespace

JsonObject read_rows(Statement& statement, const RowLimits& limits) {
  std::vector<std::string> names;
  std::vector<bool> holds_vectors;
  for (size_t i = 0; i < statement.column_count(); ++i) {
    names.push_back(shortened(statement.column_name(i), kMostColumnNameBytes));
    holds_vectors.push_back(is_vector_type(statement.column_origin(i).declared_type));
  }
  JsonObject result;
  size_t size = result.add_texts("columns", names).text().size() + kReservedBytes;
  if (size > limits.total_bytes) fail_too_wide(limits);

  std::vector<std::string> rows;
  std::string passed_limit;
  bool has_cut_value = false;
  bool has_invalid_text = false;
  size_t cell_bytes = limits.cell_bytes;
  while (statement.step() && (!limits.is_wanted || limits.is_wanted(statement))) {
    if (rows.size() == limits.rows) {
      passed_limit = "row limit";
      break;
    }
    RowText row(statement, holds_vectors, cell_bytes);
    // Shorter values are better than no row at all.
    while (rows.empty() && size + row.json.size() > limits.total_bytes) {
      if (cell_bytes == 0) fail_too_wide(limits);
      cell_bytes = cell_bytes * 3 / 4;
      row = RowText(statement, holds_vectors, cell_bytes);
    }
    if (size + row.json.size() > limits.total_bytes) {
      passed_limit = "limit of " + std::to_string(limits.total_bytes) + " bytes";
      break;
    }
    size += row.json.size() + 1;
    has_cut_value = has_cut_value || row.has_cut_value;
    has_invalid_text = has_invalid_text || row.has_invalid_text;
    rows.push_back(std::move(row.json));
  }

  std::vector<std::string> notices;
  if (!passed_limit.empty()) {
    notices.push_back("There are more rows than these " + std::to_string(rows.size()) + ", which reach the " +
                      passed_limit + ". " + std::string(limits.advice));
  }
  if (has_cut_value) {
    notices.push_back("Values over " + std::to_string(cell_bytes) +
                      " bytes are cut, and shown with their whole size. The query tool gives more with "
                      "max_cell_bytes or substr().");
  }
  if (has_invalid_text)
    notices.emplace_back("Bytes that are not UTF-8 are shown as Latin-1. hex() is exact.");
  result.add_json("rows", json_array(rows)).add_flag("truncated", has_cut_value || !passed_limit.empty());
  if (!notices.empty()) result.add_texts("notices", notices);
  return result;
}

bool is_vector_type(std::string_view type) {
  constexpr std::string_view kWord = "vector";
  return shell::equal_ignoring_case(type.substr(0, kWord.size()), kWord);
}

}  // namespace skerry::mcp
