#pragma once

#include <optional>
#include <string>

#include "mcp/arguments.h"
#include "mcp/settings.h"
#include "notes/collection.h"

namespace skerry::mcp {

/// What the tools for notes do. Each returns a JSON object.
class NotesTools {
 public:
  explicit NotesTools(const Settings& settings) : settings_(settings), folder_(settings.path) {}

  std::string search(const Arguments& arguments);
  std::string read(const Arguments& arguments);
  std::string links(const Arguments& arguments);
  std::string propose(const Arguments& arguments);

 private:
  /// Opened at the first need, so that the server answers at once whatever the state of the index.
  notes::Collection& collection();

  Settings settings_;
  notes::Folder folder_;
  std::optional<notes::Collection> collection_;
};

}  // namespace skerry::mcp
