#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "skerry/database.h"

namespace skerry::shell {

struct ImportOptions {
  /// Without one the file is read with commas, and refused if it seems to use something else.
  std::optional<char> separator;
  /// Lines to pass over first. Giving it, even as 0, says that what follows is no header of an existing
  /// table.
  std::optional<size_t> skip;
};

/// Loads every record of a CSV file into `table`, or throws and changes nothing. A missing table is created,
/// with TEXT columns named by the first record.
void import_csv(Connection& connection, const std::string& path, const std::string& table,
                const ImportOptions& options);

}  // namespace skerry::shell
