#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "notes/collection.h"
#include "notes/snippets.h"
#include "notes/store.h"
#include "notes/watcher.h"

namespace skerry::notes {

/// Keeps a folder's store in step with its files and its model.
class Index {
 public:
  Index(const std::string& folder, CollectionOptions options)
      : folder_(folder), options_(std::move(options)) {}

  const Folder& folder() const { return folder_; }
  Snippets& snippets() { return snippets_; }
  /// These two need an update() or a refresh() before them.
  Store& store() { return *store_; }
  /// The one whose vectors the store has. Null if it has none, or if it cannot be loaded, which gives a
  /// notice.
  Model* model();

  IndexReport update(const IndexOptions& options);
  void refresh_text();
  /// What a search needs: that, and vectors if few are lacking.
  void refresh();
  /// Makes the next refresh() look at the files, and read this one whatever its stamp.
  void distrust(NoteId note);

  /// Runs `work` again if it fails because the index cannot be used, once that is mended.
  template <typename Work>
  auto with_repair(const Work& work) {
    try {
      return work();
    } catch (const Error& error) {
      if (!repair(error)) throw;
    }
    return work();
  }
  /// False if the index is not at fault.
  bool repair(const Error& error);

  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  void open();
  void choose_language(const std::string& language);
  void choose_model(const std::string& name, const DownloadNotice& on_download);
  IndexReport update_in_place(const IndexOptions& options);
  void replace_store();
  Model& require_model();
  void update_text_from_scan(const IndexOptions& options, IndexReport& report);
  void notice(std::string text);

  Folder folder_;
  CollectionOptions options_;
  std::unique_ptr<Store> store_;
  std::shared_ptr<Model> model_;
  Snippets snippets_;
  Watcher watcher_;
  bool is_current_ = false;
  std::vector<std::string> notices_;
};

}  // namespace skerry::notes
