// Builds statements from parts, with each value bound and each name quoted.

#pragma once

#include <span>
#include <string>

#include "sql/tokens.h"

namespace skerry::shard {

Sql& operator+=(Sql& sql, const Sql& more);
inline Sql operator+(Sql sql, const Sql& more) {
  sql += more;
  return sql;
}
Sql join(std::span<const Sql> parts, std::string_view separator = ", ");
/// As in "(?, ?)".
Sql tuple_of(std::span<const Value> values);
Sql tuple_of(std::span<const Key> keys);

std::string quoted_name(std::string_view name, Dialect dialect);

/// The tokens as text without comments, and those of `parameters` that they use.
Sql render(Tokens tokens, std::span<const Value> parameters);

}  // namespace skerry::shard
