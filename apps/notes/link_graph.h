#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "notes/names.h"
#include "notes/store.h"

namespace skerry::notes {

void write_names_and_links(Store& store, NoteId id, const std::string& path, const Note& note);
void erase_names_and_links(Store& store, NoteId id);

struct NoteRow {
  std::string path;
  std::string title;
  std::string date;
  std::string tags;
  int64_t digest = 0;
  bool is_generated = false;
};

struct Edge {
  /// It stands for all later ones too.
  static constexpr uint32_t kLastPassage = 63;

  /// At the other end.
  NoteId note;
  WrittenLink::Kind kind;
  /// Of the note that holds the link.
  uint32_t passage;
};

/// The notes of one snapshot, and the links between them. It remembers what it has looked up, and so must not
/// outlast the transaction.
class LinkGraph {
 public:
  explicit LinkGraph(Store& store) : store_(store) {}

  const NoteRow& row(NoteId note);
  /// `source` is 0 for a name that the user gives.
  std::optional<NoteId> resolve(NoteId source, const Name& name, WrittenLink::Kind kind);

  /// The notes here that supersede a note of another collection, by a link that leads nowhere here.
  std::vector<NoteId> successors_of_foreign(LinkGraph& home, NoteId note);

  /// These look at no more than `most` links. A note's links to itself are left out.
  std::vector<Edge> links(NoteId note, int64_t most);
  std::vector<Edge> backlinks(NoteId note, int64_t most);
  /// The notes that supersede it.
  std::vector<Edge> successors(NoteId note);

 private:
  std::set<int64_t> keys_of(NoteId note);
  /// Calls `visit(link)` for those of a stored list that count.
  template <typename Visit>
  void each_link(NoteId source, std::string_view list, const Visit& visit);
  const Namesakes& namesakes(int64_t key);

  Store& store_;
  std::unordered_map<NoteId, NoteRow> rows_;
  std::unordered_map<int64_t, Namesakes> namesakes_;
  /// By a name's key, and then by the note of that name that is superseded.
  std::unordered_map<int64_t, std::unordered_map<NoteId, std::vector<Edge>>> successors_;
};

}  // namespace skerry::notes
