#pragma once

#include <optional>

#include "embed/file_bytes.h"
#include "embed/model_files.h"
#include "embed/module_entries.h"

namespace skerry::embed {

/// A model's ONNX file, ready to run. Failures name the file. Thread-safe.
///
/// Parsing and optimizing the graph take most of the time of loading. So in Skerry's own cache, the result is
/// kept in a file beside it, which is made anew whenever it is stale or damaged.
class Weights {
 public:
  explicit Weights(const ModelFiles& files);

  const std::string& path() const { return path_; }
  /// Of the ONNX file's bytes.
  uint64_t checksum() const { return checksum_; }
  /// See Network::run().
  Activations run(std::span<const int64_t> tokens, size_t texts) const;

 private:
  FileBytes read_graph() const;
  void open_graph();
  bool open_optimized(const std::string& path, uint64_t source);
  void write_optimized(const std::string& path, uint64_t source) const;

  const OnnxEntry& onnx_;
  std::string path_;
  uint64_t checksum_ = 0;
  /// The network may point into these bytes.
  std::optional<FileBytes> optimized_;
  std::unique_ptr<Network> network_;
};

}  // namespace skerry::embed
