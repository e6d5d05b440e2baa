#include "notes/note_file.h"

#include "notes/text.h"

namespace skerry::notes {

std::optional<NoteFile> NoteFile::read(const Folder& folder, const std::string& path) {
  NoteFile file{path};
  try {
    std::optional<FileContents> contents = folder.read(path);
    if (!contents) return std::nullopt;
    file.bytes = std::move(contents->bytes);
    file.stamp = contents->is_unsettled ? 0 : contents->stamp;
  } catch (const NotesError& error) {
    file.failure = error.what();
  }
  file.digest = static_cast<int64_t>(hash_of(file.bytes));
  return file;
}

Note NoteFile::parse() const {
  Note note = parse_note(path, bytes);
  if (!failure.empty()) note.problems.push_back({0, failure});
  return note;
}

}  // namespace skerry::notes
