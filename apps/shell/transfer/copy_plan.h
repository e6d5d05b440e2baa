#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "transfer/store.h"

namespace skerry::shell {

/// A table, index, view or trigger to create in the target.
struct Definition {
  std::string type;
  std::string name;
  /// The table or view that it belongs to, or its own name.
  std::string table;
  std::string sql;
  /// For a table: what to read and write of each row, as SQL. That is the row id, if no column holds it, and
  /// each column that is not generated.
  std::vector<std::string> columns = {};

  std::string label() const { return type + " " + name; }
};

/// What a copy of a database consists of.
struct CopyPlan {
  /// In order of creation, which decides the order in which triggers fire.
  std::vector<Definition> definitions;
  bool has_sequences = false;
  bool has_statistics = false;
  /// For the user: each way in which the copy will differ.
  std::vector<std::string> notes;
};

/// Reads the schema. `skipped` names what to leave out. Throws ShellError for what cannot be carried over.
CopyPlan plan_copy(Store& source, const std::vector<std::string>& skipped);

/// Whether this CREATE INDEX has content=false, so that the index alone holds its columns' words.
bool is_contentless_index(std::string_view sql);

/// The quoted names of the columns that take a value in an INSERT.
std::vector<std::string> stored_columns(Store& store, const std::string& table);

}  // namespace skerry::shell
