#pragma once

// A statement's rows as a result of bounded size.

#include <functional>
#include <string>
#include <string_view>

#include "mcp/json_text.h"
#include "skerry/statement.h"

namespace skerry::mcp {

struct RowLimits {
  size_t rows;
  size_t cell_bytes;
  size_t total_bytes;
  /// What the agent can do about rows that were left out.
  std::string_view advice;
  /// The result ends before the first row for which this is false.
  std::function<bool(const Statement&)> is_wanted{};
};

/// Steps as far as the limits allow. The object has `columns`, `rows`, `truncated`, and any `notices`.
JsonObject read_rows(Statement& statement, const RowLimits& limits);

/// Whether a column of this declared type holds vectors.
bool is_vector_type(std::string_view type);

}  // namespace skerry::mcp
