#include "scale/cached_model.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_set>

#include "search/rows.h"

namespace skerry::bench::scale {

CachedModel::CachedModel(std::shared_ptr<notes::Model> model, const std::filesystem::path& folder)
    : model_(std::move(model)),
      path_(folder / fmt::format("vectors-{:016x}.bin", search::hash_of(model_->fingerprint()))),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644), "cannot open " + path_) {
  catch_up();
}

void CachedModel::read_at(void* bytes, size_t size, size_t offset) const {
  if (pread(file_.get(), bytes, size, static_cast<off_t>(offset)) != static_cast<ssize_t>(size))
    throw std::runtime_error("cannot read " + path_);
}

void CachedModel::catch_up() {
  const uintmax_t size = std::filesystem::file_size(path_);
  for (; known_bytes_ + record_bytes() <= size; known_bytes_ += record_bytes()) {
    uint64_t hash = 0;
    read_at(&hash, sizeof hash, known_bytes_);
    offsets_.emplace(hash, known_bytes_);
  }
}

void CachedModel::append(const std::string& records) {
  // Closing it ends the lock.
  const Descriptor writer(open(path_.c_str(), O_WRONLY | O_CLOEXEC), "cannot open " + path_);
  TEMP_FAILURE_RETRY(flock(writer.get(), LOCK_EX));
  catch_up();
  // This goes over any part of a record that a killed process left.
  if (pwrite(writer.get(), records.data(), records.size(), static_cast<off_t>(known_bytes_)) !=
      std::ssize(records))
    throw std::runtime_error("cannot write " + path_);
  catch_up();
}

void CachedModel::store(std::span<const std::string> texts) {
  std::vector<std::string> missing;
  std::unordered_set<uint64_t> seen;
  for (const std::string& text : texts) {
    const uint64_t hash = search::hash_of(text);
    if (!offsets_.contains(hash) && seen.insert(hash).second) missing.push_back(text);
  }
  if (missing.empty()) return;
  const std::vector<float> vectors = model_->embed(missing);
  misses_ += missing.size();
  std::string records;
  for (size_t i = 0; i < missing.size(); ++i) {
    const uint64_t hash = search::hash_of(missing[i]);
    records.append(reinterpret_cast<const char*>(&hash), sizeof hash);
    records.append(reinterpret_cast<const char*>(&vectors[i * dimensions()]), dimensions() * sizeof(float));
  }
  append(records);
}

std::vector<float> CachedModel::embed(std::span<const std::string> texts) {
  store(texts);
  std::vector<float> vectors(texts.size() * dimensions());
  for (size_t i = 0; i < texts.size(); ++i) {
    read_at(&vectors[i * dimensions()], dimensions() * sizeof(float),
            offsets_.at(search::hash_of(texts[i])) + sizeof(uint64_t));
  }
  return vectors;
}

}  // namespace skerry::bench::scale
