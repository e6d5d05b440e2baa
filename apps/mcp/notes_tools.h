#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "mcp/arguments.h"
#include "mcp/settings.h"
#include "notes/collection.h"

namespace skerry::mcp {

/// What the tools for notes do. Each returns a JSON object.
class NotesTools {
 public:
  explicit NotesTools(const Settings& settings)
      : settings_(settings), folder_(settings.path), path_(std::filesystem::absolute(settings.path)) {}

  std::string search(const Arguments& arguments);
  std::string read(const Arguments& arguments);
  std::string links(const Arguments& arguments);
  std::string propose(const Arguments& arguments);

 private:
  /// A restore or a fresh clone puts another folder at the path, and then that one is served.
  void follow_path();
  /// Opened at the first need, so that the server answers at once whatever the state of the index.
  notes::Collection& collection();

  Settings settings_;
  notes::Folder folder_;
  /// As it was given, so that it may be a symbolic link that changes.
  std::string path_;
  std::optional<notes::Collection> collection_;
};

}  // namespace skerry::mcp
