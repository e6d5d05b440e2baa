#pragma once

// Settles what a search is on, from the schema and whatever the call has named. Where that leaves a choice,
// the error lists it.

#include <string>
#include <vector>

#include "skerry/database.h"

namespace skerry::mcp {

struct SearchNeeds {
  bool text = false;
  bool vectors = false;
};

struct TextTarget {
  /// The first argument of fts_match().
  std::string sql;
  /// Not under an index with content=false, which has no snippets.
  bool is_stored;
};

class SearchedTable {
 public:
  /// With an empty name, the one table that meets the needs.
  static SearchedTable find(Connection& connection, const std::string& name, SearchNeeds needs);

  // All of these give SQL, and take an empty argument for the default.
  /// What follows FROM.
  std::string source() const;
  /// Those named, or else all but the vectors, and the row id if there is no other key.
  std::vector<std::string> result_columns(const std::vector<std::string>& named) const;
  TextTarget text_target(const std::string& column) const;
  /// The vector column and an operator, which the other operand is to follow.
  std::string distance_from(const std::string& column, const std::string& metric) const;

 private:
  struct Column {
    std::string name;
    bool is_key;
    bool holds_vectors;
    bool has_text_index = false;
    bool is_stored = true;
    /// Of its vector indexes.
    std::vector<std::string> metrics{};
  };
  using Test = bool (*)(const Column&);

  SearchedTable(Connection& connection, std::string name);
  std::string alias() const;
  void add_index(std::string_view sql);
  std::vector<std::string> names_where(Test test) const;
  const Column& column_where(Test test, const std::string& name, std::string_view kind) const;

  std::string name_;
  std::vector<Column> columns_;
  size_t text_indexes_ = 0;
};

}  // namespace skerry::mcp
