#pragma once

#include <filesystem>
#include <utility>
#include <vector>

#include "report/comparison.h"
#include "report/environment.h"

namespace skerry::bench {

/// A run's results.json. It is replaced whole after each case, so an interrupted run keeps what it finished.
class ResultsFile {
 public:
  /// Writes the file at once, so that a bad path is found before anything is timed.
  ResultsFile(std::filesystem::path path, Environment environment);

  void add(std::span<const Record> records, const Comparison& comparison);

 private:
  void write() const;

  std::filesystem::path path_;
  Environment environment_;
  std::vector<std::pair<Record, Comparison>> entries_;
};

}  // namespace skerry::bench
