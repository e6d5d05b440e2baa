#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/function_ref.h"
#include "catalog/settings.h"

namespace skerry::embed {

class Model;
struct ModelFiles;
struct ModelName;

/// Who wrote the SQL that names a model: the program, or whoever made the database file.
enum class Author : bool { Program, Schema };

/// The models of one connection, which stay loaded until it closes. It decides what SQL may read and
/// download. Thread-safe.
class Models {
 public:
  explicit Models(const catalog::Settings& settings) : settings_(settings) {}

  /// Call while preparing a statement. As for other files, an authorizer that forbids ATTACH forbids folders.
  void ask_authorizer();
  /// `check` may throw to stop a download.
  Model& named(std::string_view text, Author author, FunctionRef<void()> check);

 private:
  struct Loaded {
    std::shared_ptr<Model> model;
    bool is_from_folder;
  };

  Loaded load(const ModelName& name, Author author, FunctionRef<void()> check) const;
  bool may_read_folders() const { return settings_.is_on(Switch::Files) && is_authorized_; }
  void check_folder_allowed(std::string_view place) const;
  ModelFiles fetch(const ModelName& name, Author author, FunctionRef<void()> check) const;

  const catalog::Settings& settings_;
  bool is_authorized_ = false;
  std::mutex mutex_;
  std::map<std::string, Loaded, std::less<>> by_name_;
};

}  // namespace skerry::embed
