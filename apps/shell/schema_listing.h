#pragma once

#include <string>
#include <vector>

#include "output.h"
#include "skerry/database.h"

namespace skerry::shell {

// Each pattern selects tables by name, as LIKE does.

void print_tables(Connection& connection, const std::string& pattern, Output& output);
void print_indexes(Connection& connection, const std::string& pattern, Output& output);
void print_schema(Connection& connection, const std::string& pattern, Output& output);
/// Prints a script that recreates the tables, from one snapshot.
void print_dump(Connection& connection, const std::vector<std::string>& patterns, Output& output);

}  // namespace skerry::shell
