#include <cstdio>
#include "notes/folder.h"
#include "notes/note.h"
int main(int argc, char** argv) {
  skerry::notes::Folder folder(argv[1]);
  for (int i = 2; i < argc; ++i) {
    const auto note = skerry::notes::parse_note(argv[i], folder.read(argv[i])->bytes);
    std::printf("## %s | %s | %s | %s\n", argv[i], note.title.c_str(), note.type.c_str(), note.date.c_str());
    for (auto& p : note.problems) std::printf("PROBLEM %u %s\n", p.line, p.message.c_str());
    for (auto& l : note.links) std::printf("L%u:%s ", l.line, l.target.c_str());
    for (size_t p = 0; p < note.passages.size(); ++p) {
      auto t = searched_text(note, p);
      std::printf("\n-- %u %zu/%u [%s] %.200s\n", note.passages[p].first_line, t.body.size(),
                  note.passages[p].size, t.head.c_str(), t.body.c_str());
    }
  }
}
