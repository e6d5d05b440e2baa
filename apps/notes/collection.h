#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "notes/folder.h"
#include "notes/model.h"

namespace skerry::notes {

class Index;

struct Progress {
  enum class Stage : uint8_t { Reading, Embedding, Packing };

  Stage stage;
  /// In notes. Packing has no count.
  uint64_t done;
  uint64_t total;
};

struct CollectionOptions {
  /// For a process that searches many times: the system tells of changes, so that a search need not look at
  /// every file.
  bool watches = false;
  /// As for PRAGMA memory_limit. Empty for its default.
  std::string memory_limit{};
  ModelLoader load_model = notes::load_model;
  /// For what calls other than index() read and embed.
  std::function<void(const Progress&)> on_progress{};
};

struct IndexOptions {
  /// Nothing keeps the index's model, and an empty name drops it.
  std::optional<std::string> model{};
  /// The stemmer's, or "none". Nothing keeps the index's, which starts as English.
  std::optional<std::string> language{};
  /// Ends with a new file, in which nothing is left of deleted text.
  bool purges = false;
  /// Only a `model` that is named here is ever downloaded.
  DownloadNotice on_download{};
  std::function<void(const Progress&)> on_progress{};
};

struct Problem {
  std::string path;
  /// Zero for the file as a whole.
  uint32_t line = 0;
  std::string message;
};

struct IndexReport {
  uint64_t notes = 0;
  uint64_t passages = 0;
  uint64_t added = 0;
  uint64_t changed = 0;
  uint64_t removed = 0;
  /// Passages that went through the model, and those whose text already had a vector.
  uint64_t embedded = 0;
  uint64_t reused = 0;
  /// Empty for none.
  std::string model;
  /// Of the files that were read in this run.
  std::vector<Problem> problems;
  std::vector<std::string> notices;
};

struct Link {
  /// The note at the other end. Empty if the link is broken or leads to another kind of file.
  std::string path;
  /// That note's, or else the target as it is written.
  std::string title;
  bool is_broken = false;
  /// The note that holds the link supersedes the other.
  bool supersedes = false;
};

struct NoteLinks {
  std::string path;
  std::string title;
  std::vector<Link> links;
  std::vector<Link> backlinks;
};

struct Diagnosis {
  /// The message is the target as it is written.
  std::vector<Problem> broken_links;
  std::vector<Problem> problems;
};

/// A folder of notes and its index. Every call first brings the index up to date with the files, and makes it
/// if there is none. One thread at a time may use it, while other processes use the same folder. Failures are
/// NotesError or skerry::Error.
class Collection {
 public:
  explicit Collection(const std::string& folder, CollectionOptions options = {});
  ~Collection();

  const Folder& folder() const;

  /// Also embeds all that lacks a vector, which other calls do only for a few notes.
  IndexReport index(const IndexOptions& options = {});
  /// The path of the note that has this path, name, alias or title. Throws if none has.
  std::string find(const std::string& note);
  NoteLinks links(const std::string& note);
  Diagnosis diagnose();

  /// For search().
  Index& own_index() { return *index_; }

 private:
  std::unique_ptr<Index> index_;
};

}  // namespace skerry::notes
