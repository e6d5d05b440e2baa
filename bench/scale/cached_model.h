#pragma once

#include <filesystem>
#include <unordered_map>

#include "drivers/child_process.h"
#include "notes/model.h"

namespace skerry::bench::scale {

/// Keeps a model's vectors in a file, by the hash of their text. It is for indexing, never for questions.
/// The file is only appended to, so processes may share it, and a kill loses one call's vectors at most.
class CachedModel final : public notes::Model {
 public:
  /// The file lies in `folder`, and is named after the model's fingerprint.
  CachedModel(std::shared_ptr<notes::Model> model, const std::filesystem::path& folder);

  std::string fingerprint() const override { return model_->fingerprint(); }
  size_t dimensions() const override { return model_->dimensions(); }
  std::vector<float> embed(std::span<const std::string> texts) override;

  /// Embeds and stores those that the file lacks.
  void store(std::span<const std::string> texts);
  /// The texts that went through the model.
  size_t misses() const { return misses_; }

 private:
  size_t record_bytes() const { return sizeof(uint64_t) + dimensions() * sizeof(float); }
  void read_at(void* bytes, size_t size, size_t offset) const;
  /// Takes in the whole records that were appended since the last call.
  void catch_up();
  void append(const std::string& records);

  std::shared_ptr<notes::Model> model_;
  std::string path_;
  Descriptor file_;
  size_t known_bytes_ = 0;
  /// Of each record, which is a hash and then a vector.
  std::unordered_map<uint64_t, size_t> offsets_;
  size_t misses_ = 0;
};

}  // namespace skerry::bench::scale
