#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace skerry::runner {

/// A statement or query of a sqllogictest file.
struct LogicRecord {
  enum class Kind : uint8_t { StatementOk, StatementError, Query };
  enum class Sort : uint8_t { None, Rows, Values };

  Kind kind = Kind::Query;
  size_t line = 0;
  std::string sql;
  /// A letter for each column: I, R or T.
  std::string types;
  Sort sort = Sort::None;
  /// Queries with the same label must give the same result.
  std::string label;
  /// A line for each value, or the one line "N values hashing to MD5".
  std::vector<std::string> expected;
};

/// The records that apply to the engine "sqlite", up to any `halt`. Throws on a malformed file.
std::vector<LogicRecord> read_logic_records(const std::string& path);

}  // namespace skerry::runner
