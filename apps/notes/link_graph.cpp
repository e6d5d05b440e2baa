#include "notes/link_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "notes/text.h"

namespace skerry::notes {
namespace {

using Kind = WrittenLink::Kind;

// A note's links are one blob. Each is a word of its name's key, its passage, its kind and a flag for a
// folder, which then follows with a zero byte. The other direction is a text index with a term for each key,
// which takes a third of the space that an ordinary index would.
struct StoredLink {
  Name name;
  Kind kind;
  uint32_t passage;
  /// One of WrittenLink::parts, which follow their whole. It is stored as a further kind.
  bool is_part = false;

  static constexpr unsigned kPartKind = 3;

  void append_to(std::string& list) const {
    const uint64_t word = static_cast<uint64_t>(name.key) << 9 | passage << 3 |
                          (is_part ? kPartKind : static_cast<unsigned>(kind)) << 1 |
                          (name.folder.empty() ? 0 : 1);
    list.append(reinterpret_cast<const char*>(&word), sizeof word);
    if (!name.folder.empty()) list.append(name.folder) += '\0';
  }

  static std::optional<StoredLink> take_from(std::string_view& list) {
    uint64_t word = 0;
    if (list.size() < sizeof word) return std::nullopt;
    std::memcpy(&word, list.data(), sizeof word);
    list.remove_prefix(sizeof word);
    const std::string_view folder = (word & 1) != 0 ? list.substr(0, list.find('\0')) : "";
    list.remove_prefix(std::min(folder.size() + (word & 1), list.size()));
    const bool is_part = (word >> 1 & 3) == kPartKind;
    return StoredLink{{static_cast<int64_t>(word >> 9), std::string(folder)},
                      is_part ? Kind::Supersedes : static_cast<Kind>(word >> 1 & 3),
                      static_cast<uint32_t>(word >> 3 & Edge::kLastPassage),
                      is_part};
  }
};

std::string term_of(int64_t key, bool supersedes) {
  return fmt::format("{}{:x} ", supersedes ? "s" : "", key);
}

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
  std::string list;
  std::string terms;
  const auto add_link = [&](const StoredLink& link) {
    link.append_to(list);
    terms += term_of(link.name.key, false);
    if (link.kind == Kind::Supersedes) terms += term_of(link.name.key, true);
  };
  for (const WrittenLink& link : note.links) {
    const Name name(link.target);
    if (name.folder.find('\0') != std::string::npos ||
        (!written.emplace(name.key, name.folder, link.kind).second && link.parts.empty()))
      continue;
    const uint32_t passage = std::min(link.passage, Edge::kLastPassage);
    add_link({name, link.kind, passage});
    for (const std::string& part : link.parts) add_link({Name(part), link.kind, passage, true});
  }
  if (!list.empty()) store.run("INSERT INTO links VALUES (?, ?, ?)", id, ValueView::blob(list), terms);
}

void erase_names_and_links(Store& store, NoteId id) {
  store.run("DELETE FROM names WHERE id BETWEEN ? AND ?", NameIds::first(id), NameIds::last(id));
  store.run("DELETE FROM links WHERE id = ?", id);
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

std::vector<NoteId> LinkGraph::successors_of_foreign(LinkGraph& home, NoteId note) {
  const std::set<int64_t> keys = home.keys_of(note);
  std::string terms;
  for (const int64_t key : keys) terms += term_of(key, true);
  std::vector<NoteId> sources;
  const auto add_source = [&](const Statement& row) {
    const NoteId source = row.column(0).to_integer();
    each_link(source, row.column(1).has_bytes() ? row.column(1).bytes() : "", [&](const StoredLink& link) {
      if (link.kind == Kind::Supersedes && keys.contains(link.name.key) &&
          !resolve(source, link.name, link.kind) && home.resolve(0, link.name, link.kind) == note)
        sources.push_back(source);
    });
  };
  store_.each("SELECT id, list FROM links WHERE fts_match(links, ?)", add_source, terms);
  return sources;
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

template <typename Visit>
void LinkGraph::each_link(NoteId source, std::string_view list, const Visit& visit) {
  Name whole(0, "");
  while (std::optional<StoredLink> link = StoredLink::take_from(list)) {
    if (!link->is_part || !resolve(source, whole, link->kind)) visit(*link);
    if (!link->is_part) whole = std::move(link->name);
  }
}

std::vector<Edge> LinkGraph::links(NoteId note, int64_t most) {
  std::vector<Edge> edges;
  const std::string list = store_.value("SELECT list FROM links WHERE id = ?", note).view().to_string();
  each_link(note, list, [&](const StoredLink& link) {
    if (most-- <= 0) return;
    const std::optional<NoteId> target = resolve(note, link.name, link.kind);
    if (target && *target != note) edges.push_back({*target, link.kind, link.passage});
  });
  return edges;
}

std::set<int64_t> LinkGraph::keys_of(NoteId note) {
  std::set<int64_t> keys;
  store_.each(
      "SELECT name FROM names WHERE id BETWEEN ? AND ?",
      [&](const Statement& row) { keys.insert(row.column(0).to_integer()); }, NameIds::first(note),
      NameIds::last(note));
  return keys;
}

std::vector<Edge> LinkGraph::backlinks(NoteId note, int64_t most) {
  const std::set<int64_t> keys = keys_of(note);
  std::string terms;
  for (const int64_t key : keys) terms += term_of(key, false);
  std::vector<Edge> edges;
  const auto add_edges = [&](const Statement& row) {
    const NoteId source = row.column(0).to_integer();
    if (source == note || !row.column(1).has_bytes()) return;
    each_link(source, row.column(1).bytes(), [&](const StoredLink& link) {
      if (keys.contains(link.name.key) && resolve(source, link.name, link.kind) == note)
        edges.push_back({source, link.kind, link.passage});
    });
  };
  store_.each("SELECT id, list FROM links WHERE fts_match(links, ?) LIMIT ?", add_edges, terms, most);
  return edges;
}

std::vector<Edge> LinkGraph::successors(NoteId note) {
  std::vector<Edge> edges;
  for (const int64_t key : keys_of(note)) {
    // Thousands of notes may share a name, so its links are resolved once for all of them.
    const bool is_new = !successors_.contains(key);
    auto& by_target = successors_[key];
    const auto add_edges = [&](const Statement& row) {
      const NoteId source = row.column(0).to_integer();
      each_link(source, row.column(1).has_bytes() ? row.column(1).bytes() : "", [&](const StoredLink& link) {
        if (link.kind != Kind::Supersedes || link.name.key != key) return;
        if (const std::optional<NoteId> target = resolve(source, link.name, link.kind))
          by_target[*target].push_back({source, link.kind, link.passage});
      });
    };
    if (is_new)
      store_.each("SELECT id, list FROM links WHERE fts_match(links, ?)", add_edges, term_of(key, true));
    std::ranges::copy(by_target[note], std::back_inserter(edges));
  }
  std::ranges::sort(edges, {}, &Edge::note);
  return edges;
}

}  // namespace skerry::notes
