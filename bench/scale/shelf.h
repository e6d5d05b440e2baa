#pragma once

#include <map>

#include "drivers/child_process.h"
#include "scale/corpus.h"

namespace skerry::bench::scale {

/// Runs `work` in a child process, so that its threads and memory do not stay. Throws what it throws, as
/// search::Unavailable or else std::runtime_error. The caller must have no threads.
void run_apart(const std::function<void()>& work);

/// Puts the vectors of all its passages into the cache, and tells of its progress on standard error.
void cache_vectors(const Corpus& corpus);

/// Gets the corpora of one run ready, before anything is timed. From the first on it keeps other runs out,
/// since indexes lie among the notes.
class Shelf {
 public:
  /// The corpus lasts as long as the shelf.
  const Corpus& generated(size_t notes, size_t parts, Embedding embedding, uint64_t seed);
  const Corpus& judged(const std::filesystem::path& set_folder, Embedding embedding);

  /// Tells the indexes that this run built from older ones.
  const std::string& run_name() const { return run_name_; }

 private:
  void lock();
  const Corpus& stock(Corpus corpus, const std::function<void(const Corpus&)>& write);

  Descriptor lock_;
  std::string run_name_;
  std::map<std::filesystem::path, Corpus> corpora_;
};

}  // namespace skerry::bench::scale
