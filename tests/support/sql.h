#pragma once

// Running SQL in tests, with no test framework.

#include <optional>
#include <stdexcept>
#include <string>

#include "skerry/skerry.h"

namespace skerry::test {

/// The remaining rows, with '|' between values and ' ' between rows.
inline std::string rows_of(Statement& statement) {
  std::string text;
  for (bool is_first = true; statement.step(); is_first = false) {
    for (size_t i = 0; i < statement.column_count(); ++i) {
      text += i != 0 ? "|" : is_first ? "" : " ";
      text += statement.column(i).is_null() ? "NULL" : statement.column(i).to_string();
    }
  }
  return text;
}

inline std::string rows_of(Connection& connection, std::string_view sql) {
  Statement statement = connection.prepare(sql);
  return rows_of(statement);
}

/// Inserts `values`, which may use `i`, for each i from `first` to `last`.
inline std::string insert_series(const std::string& table, int64_t first, int64_t last,
                                 const std::string& values) {
  return "WITH RECURSIVE series(i) AS (SELECT " + std::to_string(first) +
         " UNION ALL SELECT i + 1 FROM series WHERE i < " + std::to_string(last) + ") INSERT INTO " + table +
         " SELECT " + values + " FROM series";
}

template <typename Work>
std::optional<Error> error_from(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

inline void require_rows(Connection& connection, const std::string& sql, const std::string& expected) {
  const std::string rows = rows_of(connection, sql);
  if (rows != expected) throw std::runtime_error(sql + " gave " + rows + " instead of " + expected);
}

}  // namespace skerry::test
