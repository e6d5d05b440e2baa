#include "notes/link_graph.h"

#include <set>

#include "notes/text.h"

namespace skerry::notes {
namespace {

using Kind = WrittenLink::Kind;

/// The columns id, name, folder, kind and passage.
struct LinkRow {
  explicit LinkRow(const Statement& row)
      : source(LinkIds::note_of(row.column(0).to_integer())),
        name(row.column(1).to_integer(), row.column(2).to_string()),
        kind(static_cast<Kind>(row.column(3).to_integer())),
        passage(static_cast<uint32_t>(row.column(4).to_integer())) {}

  NoteId source;
  Name name;
  Kind kind;
  uint32_t passage;
};

}  // namespace

void write_names_and_links(Store& store, NoteId id, const std::string& path, const Note& note) {
  const Name file(path);
  size_t names = 0;
  const auto add_name = [&](const Name& name, NameKind kind) {
    const bool is_redundant = kind != NameKind::File && name.key == file.key && name.folder.empty();
    if (is_redundant || names == NameIds::kMost) return;
    store.run("INSERT INTO names VALUES (?, ?, ?, ?)", NameIds::of(id, names++), name.key, name.folder,
              static_cast<int>(kind));
  };
  add_name(file, NameKind::File);
  add_name(Name(note.title), NameKind::Title);
  for (const std::string& alias : note.aliases) add_name(Name(alias), NameKind::Alias);

  std::set<std::tuple<int64_t, std::string, Kind>> written;
  for (const WrittenLink& link : note.links) {
    const Name name(link.target);
    if (written.size() == LinkIds::kMost || !written.emplace(name.key, name.folder, link.kind).second)
      continue;
    store.run("INSERT INTO links VALUES (?, ?, ?, ?, ?)", LinkIds::of(id, written.size() - 1), name.key,
              name.folder, static_cast<int>(link.kind), link.passage);
  }
}

void erase_names_and_links(Store& store, NoteId id) {
  store.run("DELETE FROM names WHERE id BETWEEN ? AND ?", NameIds::first(id), NameIds::last(id));
  store.run("DELETE FROM links WHERE id BETWEEN ? AND ?", LinkIds::first(id), LinkIds::last(id));
}

const NoteRow& LinkGraph::row(NoteId note) {
  const auto [place, is_new] = rows_.try_emplace(note);
  NoteRow& known = place->second;
  const auto read = [&](const Statement& row) {
    known = {row.column(0).to_string(), row.column(1).to_string(),  row.column(2).to_string(),
             row.column(3).to_string(), row.column(4).to_integer(), row.column(5).to_integer() != 0};
    if (known.title.empty()) known.title = as_utf8(name_of(known.path));
  };
  if (is_new)
    store_.each("SELECT path, title, date, tags, digest, is_generated FROM notes WHERE id = ?", read, note);
  return known;
}

const Namesakes& LinkGraph::namesakes(int64_t key) {
  const auto [place, is_new] = namesakes_.try_emplace(key);
  Namesakes& known = place->second;
  const auto add = [&](const Statement& row) {
    known.add(NameIds::note_of(row.column(0).to_integer()), static_cast<NameKind>(row.column(1).to_integer()),
              row.column(2).to_string());
  };
  if (is_new) store_.each("SELECT id, kind, folder FROM names WHERE name = ?", add, key);
  return known;
}

std::optional<NoteId> LinkGraph::resolve(NoteId source, const Name& name, Kind kind) {
  return namesakes(name.key).resolve(source != 0 ? Name(row(source).path).folder : "", name.folder, kind,
                                     kind == Kind::Supersedes ? source : 0);
}

std::vector<Edge> LinkGraph::links(NoteId note, int64_t most) {
  std::vector<Edge> edges;
  const auto add = [&](const Statement& row) {
    const LinkRow link(row);
    const std::optional<NoteId> target = resolve(note, link.name, link.kind);
    if (target && *target != note) edges.push_back({*target, link.kind, link.passage});
  };
  store_.each("SELECT id, name, folder, kind, passage FROM links WHERE id BETWEEN ? AND ? LIMIT ?", add,
              LinkIds::first(note), LinkIds::last(note), most);
  return edges;
}

std::vector<Edge> LinkGraph::edges_to(NoteId note, Kind least_kind, int64_t most) {
  std::set<int64_t> keys;
  store_.each(
      "SELECT name FROM names WHERE id BETWEEN ? AND ?",
      [&](const Statement& row) { keys.insert(row.column(0).to_integer()); }, NameIds::first(note),
      NameIds::last(note));
  std::vector<Edge> edges;
  const auto add = [&](const Statement& row) {
    const LinkRow link(row);
    if (link.source != note && resolve(link.source, link.name, link.kind) == note)
      edges.push_back({link.source, link.kind, link.passage});
  };
  for (const int64_t key : keys) {
    store_.each("SELECT id, name, folder, kind, passage FROM links WHERE name = ? AND kind >= ? LIMIT ?", add,
                key, static_cast<int>(least_kind), most);
  }
  return edges;
}

std::vector<Edge> LinkGraph::backlinks(NoteId note, int64_t most) { return edges_to(note, Kind::Wiki, most); }

std::vector<Edge> LinkGraph::successors(NoteId note) { return edges_to(note, Kind::Supersedes, INT64_MAX); }

}  // namespace skerry::notes
