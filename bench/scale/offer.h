#pragma once

#include "harness/driver.h"
#include "notes/search.h"
#include "scale/corpus.h"

/// What an engine must provide to take part in the `scale` suite.
namespace skerry::bench::scale {

struct Site {
  const Corpus& corpus;
  /// For an index that does not lie among the notes.
  std::filesystem::path own_folder;
  uint64_t memory_bytes;
  /// The index is larger than that memory, so it may not be mapped.
  bool is_limited;
  /// The engine's, for the terms of the job.
  std::vector<std::string> settings;
};

struct Reply {
  /// Each has a path. Its passage may be missing until add_passages().
  std::vector<notes::Hit> hits;
  /// Without the embedding of the question.
  double search_ns = 0;
};

/// An index that is open, as in a process that lives long.
class Contender {
 public:
  virtual ~Contender() = default;

  /// Throws NotApplicable for a method that it lacks.
  virtual Reply ask(const notes::Question& question) = 0;
  /// For the latest reply.
  virtual void add_passages(Reply& /*reply*/) {}
  /// How it answers by this method, for the record.
  virtual std::string recipe(const notes::Method& method) const = 0;
};

/// The forms in which an engine may store its index, if it has a choice.
enum class Layout : uint8_t { Plain, WithText, ByteVectors };

struct Offer {
  using Model = std::shared_ptr<notes::Model>;

  /// The folders of its index.
  std::function<std::vector<std::filesystem::path>(const Site&)> index_folders = {};
  /// Builds the index, in folders that are not there.
  std::function<void(const Site&, const Model&)> index = {};
  /// Then, off the clock: finds its fastest set-up for the questions.
  std::function<void(const Site&, const Model&)> tune = {};
  std::function<uint64_t(const Site&, Layout)> stored_bytes = {};
  std::function<std::unique_ptr<Contender>(const Site&, const Model&)> open = {};
  /// A program that prints the paths of the notes that it finds, given a question and one word of it.
  std::function<std::vector<std::string>(const std::string& folder, const std::string& question,
                                         const std::string& word)>
      command = {};
  /// The k that suits its fusion, where that is not being swept.
  double fusion_constant = notes::Method().fusion_constant;
  /// It is more than an index: it embeds, abstains, knows of successors and edits, and joins folders.
  bool is_whole_product = false;
};

std::shared_ptr<const Offer> skerry_offer(const std::string& shell);
/// FTS5, with the sqlite-vec library at this path.
std::shared_ptr<const Offer> sqlite_offer(const std::string& extension);

}  // namespace skerry::bench::scale
