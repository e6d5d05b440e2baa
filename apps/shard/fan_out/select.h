#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/tokens.h"

namespace skerry::shard {

struct SelectItem {
  Tokens expression;
  /// The alias, or the name of a plain column. Otherwise empty.
  std::string name;

  bool is_star() const { return expression.back().is("*"); }
};

struct OrderTerm {
  Tokens expression;
  bool is_descending = false;
  /// Nothing for the dialect's default.
  std::optional<bool> has_nulls_first{};
};

/// The clauses of a plain SELECT.
struct Select {
  /// Throws for clauses whose answers cannot be merged.
  Select(Tokens statement, std::span<const Value> parameters);

  /// The item that a term of ORDER BY or GROUP BY names by its place or its alias.
  const SelectItem* item_named_by(Tokens term) const;

  bool is_distinct = false;
  Tokens item_list;
  std::vector<SelectItem> items;
  /// FROM and WHERE, with those words.
  Tokens source;
  /// From FROM to just before ORDER BY.
  Tokens body;
  std::vector<Tokens> groups;
  Tokens having;
  /// With the words ORDER BY.
  Tokens order_clause;
  std::vector<OrderTerm> order;
  std::optional<int64_t> limit;
  int64_t offset = 0;
};

}  // namespace skerry::shard
