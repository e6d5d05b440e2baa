#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace skerry::embed {

/// A whole file in memory. It is read into huge pages, since page faults would take longer than the reading.
class FileBytes {
 public:
  /// Throws ErrorCode::InputFile unless it is a regular file of at most `most_bytes`.
  FileBytes(const std::string& path, size_t most_bytes);

  std::string_view view() const { return {memory_.get(), size_}; }

 private:
  struct Unmap {
    size_t size;
    void operator()(char* memory) const;
  };

  std::unique_ptr<char, Unmap> memory_{nullptr, {0}};
  size_t size_ = 0;
};

}  // namespace skerry::embed
