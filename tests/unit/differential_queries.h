#pragma once

// Random expressions and queries, all of which have exactly one right answer.

#include <string>
#include <vector>

#include "differential_schema.h"

namespace skerry::test {

/// In its text, a literal in braces is to be bound as a parameter.
struct GeneratedQuery {
  std::string sql;
  bool is_ordered = false;
  /// Whether a result may be any of several values that compare equal.
  bool has_lookalikes = false;
};

/// The columns that an expression may read, under their qualified names.
using Scope = std::vector<ColumnModel>;

Scope scope_of(const TableModel& table, const std::string& alias);

class QueryGenerator {
 public:
  QueryGenerator(Dice& dice, const SchemaModel& schema) : dice_(dice), schema_(schema) {}

  GeneratedQuery query();
  /// `nesting` is how many levels of subqueries may follow.
  std::string condition(const Scope& scope, int depth, int nesting);
  std::string value(const Scope& scope, int depth, int nesting);
  /// A query whose rows come in one order only.
  std::string ordered_select(size_t width);
  /// A literal or parameter that the column is likely to hold.
  std::string sample(const ColumnModel& column);

 private:
  struct Select {
    std::string sql;
    bool has_lookalikes = false;
  };
  struct Source {
    std::string sql;
    Scope scope;
  };

  std::string comparison();
  std::string simple_condition(const Scope& scope);
  std::string link(const Scope& left, const Scope& right);
  std::string subquery_condition(const Scope& scope, int nesting);
  std::string scalar_subquery(const Scope& scope, int nesting);
  ColumnModel term(const Scope& scope, bool needs_one_spelling, int nesting);
  ColumnModel aggregate(const Scope& scope, bool needs_one_spelling);
  std::string direction();
  std::string total_order(size_t width);
  std::string limit();

  Source table_source();
  Source derived_source(const Scope& outer, int nesting);
  Source from_where(const Scope& outer, int nesting);
  Select select(size_t width, bool is_inner, int nesting, const Scope& outer = {});
  Select compound(size_t width, int nesting);
  GeneratedQuery ordered_scan();
  GeneratedQuery scan_in_habitual_order();
  std::string common_table();

  Dice& dice_;
  const SchemaModel& schema_;
  std::vector<TableModel> common_tables_;
  int aliases_ = 0;
};

}  // namespace skerry::test
