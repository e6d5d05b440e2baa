#include "embed/file_bytes.h"

#include "base/bytes.h"
#include "base/fail.h"
#include "io/process.h"
#include "io/readable_file.h"

namespace skerry::embed {

FileBytes::FileBytes(const std::string& path, size_t most_bytes) {
  const io::ReadableFile file(path);
  if (!file.size()) fail(ErrorCode::InputFile, "{} is not a regular file", path);
  const size_t size = *file.size();
  if (size > most_bytes) fail(ErrorCode::InputFile, "{} is larger than {} MB", path, most_bytes >> 20);
  const size_t room = round_up(size + 1, size_t{64} << 10);
  memory_ = {static_cast<char*>(io::map_memory(room)), {room}};
  size_ = file.read_at(0, {memory_.get(), size});
}

void FileBytes::Unmap::operator()(char* memory) const { io::unmap_memory(memory, size); }

}  // namespace skerry::embed
