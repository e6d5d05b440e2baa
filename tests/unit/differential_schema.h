#pragma once

// Random tables, and the values that fill them.

#include <cstdint>
#include <string>
#include <vector>

#include "sqlite_oracle.h"

namespace skerry::test {

// The generators draw random numbers inside calls of join(), whose braces fix the order of evaluation. A seed
// therefore means the same under every compiler.
inline std::string join(std::initializer_list<std::string_view> pieces) {
  std::string text;
  for (const std::string_view piece : pieces) text += piece;
  return text;
}

inline void append_item(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

class Dice : public RandomValues {
 public:
  using RandomValues::RandomValues;

  std::string number(int64_t low, int64_t high) { return std::to_string(between(low, high)); }
  std::string word(std::initializer_list<const char*> choices) { return pick(choices); }
  std::string maybe(int64_t count, const std::string& text) { return one_in(count) ? text : ""; }
  template <typename T>
  const T& element(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  /// A literal of any type.
  std::string literal() {
    // Older releases differ in how they turn long reals into text and back.
    if (one_in(8) && has_current_sqlite()) {
      return word({"9223372036854775807", "-9223372036854775808", "9007199254740993", "9007199254740992.0",
                   "4294967296", "-2147483649", "1e300", "-1e300", "1e-300", "9.3e18", "0.1", "1e999",
                   "'9223372036854775808'"});
    }
    if (one_in(2)) return number(-2, 9);
    return word({"NULL", "NULL", "1.0",   "2.0", "2.5",   "-0.25",       "''",    "'a'",
                 "'A'",  "'a '", "'b'",   "'B'", "'ab'",  "'1'",         "'2.0'", "' 3'",
                 "'4x'", "'é'",  "x'61'", "x''", "x'31'", "'2021-03-04'"});
  }

  /// The literal that `formula` gives for the row number `i`.
  std::string evaluate(const std::string& formula, int64_t i) {
    return calculator_.query("SELECT quote(" + formula + ") FROM (SELECT ?1 AS i)", {i}).to_string();
  }

 private:
  SqliteOracle calculator_;
};

struct ColumnModel {
  std::string name;
  /// The values of a bulk load, in terms of the row number `i`. Empty for a column of a subquery.
  std::string formula;
  /// Whether values that compare equal are identical, unlike 1 and 1.0, or 'a' and 'A' under NOCASE. Where
  /// they are not, SQL leaves open which one a group, a DISTINCT or a min() returns.
  bool has_one_spelling = false;
  /// Whether its values are small multiples of a quarter, which add up exactly in any order.
  bool is_summable = false;
  /// Whether it belongs to a unique or foreign key, so that the order in which rows change can matter.
  bool is_key = false;
  /// Whether it is unique on its own.
  bool is_unique = false;
};

struct TableModel {
  std::string name;
  std::vector<ColumnModel> columns;
  /// How many rows the first load offers.
  int64_t rows = 0;
  bool has_id = false;
  /// Whether a constraint has an ON CONFLICT clause.
  bool resolves_conflicts = false;
  std::string definition;
};

using SchemaModel = std::vector<TableModel>;

/// The first table has `first_rows` rows if that is not 0.
SchemaModel random_schema(Dice& dice, int64_t first_rows);
std::string random_index(Dice& dice, TableModel& table, const std::string& name);
/// Inserts the rows numbered `first` to `last`.
std::string bulk_load(const TableModel& table, int64_t first, int64_t last);

}  // namespace skerry::test
