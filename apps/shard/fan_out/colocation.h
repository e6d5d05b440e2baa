// A shard can answer for its own rows only if the statement never pairs rows of different keys.

#pragma once

#include <string>
#include <vector>

#include "sql/tokens.h"

namespace skerry::shard {

struct TableUse {
  std::string table;
  /// The alias, or else the table's name.
  std::string label;
  /// Empty for a shared table or a function.
  std::string key_column;
  /// An outer join may give NULL for its columns.
  bool is_optional = false;
};

[[noreturn]] void refuse_fan_out(const std::string& what);

/// The tables of the outermost SELECT, UPDATE or DELETE. Throws unless the shards' answers together are the
/// whole.
std::vector<TableUse> check_colocation(Tokens statement, const Config& config);

/// The table whose key column the expression is, or null.
const TableUse* table_keyed_by(Tokens expression, const std::vector<TableUse>& tables);
bool is_subquery(Tokens tokens, size_t position);

}  // namespace skerry::shard
