#pragma once

// The real SQLite library as the judge of what a value or function should be, and values to try on both.

#include <sqlite3.h>

#include <cmath>
#include <cstdio>
#include <initializer_list>
#include <map>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/arena.h"
#include "skerry/value.h"

namespace skerry::test {

/// Older releases print reals with 15 digits, and lack or differ in some functions.
inline bool has_current_sqlite() { return sqlite3_libversion_number() >= 3'054'000; }

/// A value's type and exact contents, for comparing and for failure messages.
inline std::string describe(ValueView value) {
  char text[32];
  if (value.is_null()) return "NULL";
  if (value.type() == Type::Integer) return std::to_string(value.integer());
  if (value.type() == Type::Real) {
    std::snprintf(text, sizeof text, "real %.17g", value.real() == 0 ? 0.0 : value.real());
    return text;
  }
  std::string result = value.type() == Type::Text ? "'" : "blob '";
  for (const char c : value.bytes()) {
    std::snprintf(text, sizeof text, c >= ' ' && c <= '~' ? "%c" : "\\x%02x", static_cast<uint8_t>(c));
    result += text;
  }
  return result + "'";
}

inline std::string describe(std::span<const ValueView> values) {
  std::string result;
  for (const ValueView value : values) result.append(result.empty() ? "" : ", ").append(describe(value));
  return result;
}

class SqliteOracle {
 public:
  SqliteOracle() {
    sqlite3_open(":memory:", &database_);
    // In a build with ICU, this puts SQLite's own LIKE back.
    query("PRAGMA case_sensitive_like = OFF");
  }
  SqliteOracle(const SqliteOracle&) = delete;
  SqliteOracle& operator=(const SqliteOracle&) = delete;
  ~SqliteOracle() {
    for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(database_);
  }

  /// The first value of the first row, valid until the next call. Throws Error if the statement fails to run.
  ValueView query(const std::string& sql, std::span<const ValueView> parameters = {}) {
    sqlite3_stmt*& statement = statements_[sql];
    if (statement == nullptr &&
        sqlite3_prepare_v2(database_, sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
      throw std::invalid_argument(sql + ": " + sqlite3_errmsg(database_));
    }
    for (size_t i = 0; i < parameters.size(); ++i) bind(statement, static_cast<int>(i) + 1, parameters[i]);
    result_.assign(sqlite3_step(statement) == SQLITE_ROW ? first_column(statement) : ValueView());
    if (sqlite3_reset(statement) != SQLITE_OK) throw Error(ErrorCode::Sql, sqlite3_errmsg(database_));
    return result_;
  }
  ValueView query(const std::string& sql, std::initializer_list<ValueView> parameters) {
    return query(sql, std::span(parameters));
  }

 private:
  static void bind(sqlite3_stmt* statement, int index, ValueView value) {
    const std::string bytes(value.has_bytes() ? value.bytes() : "");
    const auto size = static_cast<int>(bytes.size());
    switch (value.type()) {
      case Type::Null:
        sqlite3_bind_null(statement, index);
        break;
      case Type::Integer:
        sqlite3_bind_int64(statement, index, value.integer());
        break;
      case Type::Real:
        sqlite3_bind_double(statement, index, value.real());
        break;
      case Type::Text:
        sqlite3_bind_text(statement, index, bytes.data(), size, SQLITE_TRANSIENT);
        break;
      case Type::Blob:
        sqlite3_bind_blob(statement, index, bytes.data(), size, SQLITE_TRANSIENT);
        break;
    }
  }

  static ValueView first_column(sqlite3_stmt* statement) {
    const int type = sqlite3_column_type(statement, 0);
    if (type == SQLITE_NULL) return {};
    if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, 0);
    if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, 0);
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, 0));
    return {type == SQLITE_TEXT ? Type::Text : Type::Blob,
            {bytes, static_cast<size_t>(sqlite3_column_bytes(statement, 0))}};
  }

  sqlite3* database_ = nullptr;
  std::map<std::string, sqlite3_stmt*> statements_;
  Value result_;
};

/// Seeded values that lean towards the edges. Their bytes live as long as this object.
class RandomValues {
 public:
  explicit RandomValues(uint64_t seed) : engine_(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }
  std::string_view keep(const std::string& text) { return arena_.copy(text); }

  /// Up to `most` of the pieces, joined.
  std::string_view text_of(std::initializer_list<std::string_view> pieces, int64_t most) {
    std::string text;
    for (int64_t count = between(0, most); count > 0; --count) text += pick(pieces);
    return keep(text);
  }

  int64_t integer() {
    if (one_in(2)) return between(-12, 12);
    if (one_in(4))
      return pick<int64_t>({INT64_MIN, INT64_MIN + 1, INT64_MAX, (int64_t{1} << 53) + 1, int64_t{1} << 32});
    return static_cast<int64_t>(engine_()) >> between(0, 60);
  }

  double real() {
    if (one_in(8))
      return pick<double>({0.0, 0.5, -2.5, 0x1p63, -0x1p63, 0x1p53, 0x1p51, 5e-324, HUGE_VAL, -HUGE_VAL});
    if (one_in(2))
      return static_cast<double>(between(-99'999, 99'999)) / pick<double>({1, 8, 10, 100, 1000, 1e7});
    return std::ldexp(static_cast<double>(static_cast<int64_t>(engine_())),
                      static_cast<int>(one_in(4) ? between(-1130, 960) : between(-90, 10)));
  }

  std::string_view numeric_text() {
    if (one_in(4)) {
      return pick<std::string_view>({"9223372036854775807", "9223372036854775808", "-9223372036854775808",
                                     "-9223372036854775809", "9007199254740993.0", "2251799813685248.0",
                                     "1e999", "0x10", "00000000000000000000000012", "inf", "nan", "-.5e1",
                                     "1e18"});
    }
    return text_of({"0", "1", "5", "27", "9", ".", "e", "-", "+", " ", "\t", "x"}, 6);
  }

  std::string_view text() {
    return text_of({"a", "b", "A", "B", "ab", " ", "'", "\"", "é", "É", "€", "😀", "7", "F0", "plain words"},
                   6);
  }

  ValueView any() {
    switch (between(0, 9)) {
      case 0:
        return {};
      case 1:
      case 2:
        return integer();
      case 3:
      case 4:
        return real();
      case 5:
      case 6:
        return numeric_text();
      case 7:
        return ValueView::blob(one_in(2) ? text() : numeric_text());
      default:
        return text();
    }
  }

 private:
  std::mt19937_64 engine_;
  Arena arena_;
};

}  // namespace skerry::test
