#include "notes/collection.h"

#include <algorithm>
#include <map>

#include "notes/index.h"
#include "notes/link_graph.h"
#include "notes/note_file.h"
#include "notes/scan.h"
#include "notes/text.h"

namespace skerry::notes {
namespace {

using Kind = WrittenLink::Kind;

/// The folders, and the files that are no notes. They are listed at the first need.
class Attachments {
 public:
  explicit Attachments(const Folder& folder) : folder_(folder) {}

  bool has(const std::string& source_path, const WrittenLink& link) {
    if (!std::exchange(is_listed_, true)) list();
    const std::string_view target =
        std::string_view(link.target).substr(0, link.target.find_last_not_of('/') + 1);
    if (target.empty() || target == "." || target == ".." || target.ends_with("/..")) return true;
    // [[Name]] asks for a note, even if a folder has that name.
    const Name name(target);
    const auto fits = [&](const std::unordered_map<int64_t, Namesakes>& entries) {
      const auto found = entries.find(name.key);
      return found != entries.end() &&
             found->second.resolve(Name(source_path).folder, name.folder, link.kind);
    };
    return fits(files_) || (link.kind == Kind::Markdown && !is_note_name(target) && fits(folders_));
  }

  std::vector<Problem> take_problems() {
    if (!std::exchange(is_listed_, true)) list();
    return std::move(problems_);
  }

 private:
  void list() {
    int64_t count = 0;
    const auto add = [&](const std::string& path, EntryKind kind) {
      if (kind == EntryKind::Note) return;
      if (kind == EntryKind::Symlink) problems_.push_back(symlink_problem(path));
      const Name name(path);
      (kind == EntryKind::Folder ? folders_ : files_)[name.key].add(++count, NameKind::File, name.folder);
    };
    walk(folder_, add, problems_);
  }

  const Folder& folder_;
  bool is_listed_ = false;
  std::unordered_map<int64_t, Namesakes> files_;
  std::unordered_map<int64_t, Namesakes> folders_;
  std::vector<Problem> problems_;
};

/// Runs `work(graph)` on a snapshot that agrees with the files.
template <typename Work>
auto with_graph(Index& index, const Work& work) {
  return index.with_repair([&] {
    index.refresh_text();
    const Transaction snapshot(index.store().connection());
    LinkGraph graph(index.store());
    return work(graph);
  });
}

std::optional<NoteId> find_named(Store& store, LinkGraph& graph, std::string_view name) {
  // Names are folded, and two paths may differ only in case.
  const NoteId exact = store.integer(
      "SELECT n.id FROM names JOIN notes AS n ON n.id = names.id / ? WHERE name = ? AND path = ?",
      NameIds::kMost, Name(name).key, name);
  return exact != 0 ? exact : graph.resolve(0, Name(name), Kind::Wiki);
}

NoteId find_note(const Folder& folder, Store& store, LinkGraph& graph, std::string_view note) {
  std::string_view name = folder.relative(trim(note));
  if (name.starts_with("![[")) name.remove_prefix(1);
  if (name.starts_with("[[") && name.ends_with("]]")) name = name.substr(2, name.size() - 4);
  // A name may itself hold the signs that start a label or a heading, as in C#.
  const std::string_view unlabelled = name.substr(0, name.find('|'));
  for (const std::string_view tried :
       {folder.relative(note), name, unlabelled, unlabelled.substr(0, unlabelled.rfind('#')),
        unlabelled.substr(0, unlabelled.find('#'))}) {
    if (const std::optional<NoteId> found = find_named(store, graph, tried)) return *found;
  }
  throw NotesError("no note in " + folder.path() + " has the path, name, alias or title \"" +
                   std::string(note) + '"');
}

/// Gives each of a note's links as the file has them now, with the note that it leads to.
template <typename Visit>
Note follow_links(const Folder& folder, LinkGraph& graph, NoteId id, const Visit& visit) {
  const std::optional<NoteFile> file = NoteFile::read(folder, graph.row(id).path);
  Note note = file ? file->parse() : Note();
  for (const WrittenLink& link : note.links) {
    const std::optional<NoteId> target = graph.resolve(id, Name(link.target), link.kind);
    if (target || link.parts.empty()) {
      visit(link, target);
      continue;
    }
    for (const std::string& part : link.parts)
      visit(WrittenLink{link.kind, part, link.line}, graph.resolve(id, Name(part), link.kind));
  }
  return note;
}

/// Keeps the first of each.
class LinkList {
 public:
  explicit LinkList(std::vector<Link>& links) : links_(links) {}

  void add(Link link) {
    const auto [place, is_new] =
        places_.try_emplace(link.path.empty() ? '/' + link.title : link.path, links_.size());
    if (is_new) {
      links_.push_back(std::move(link));
    } else {
      links_[place->second].supersedes |= link.supersedes;
    }
  }

 private:
  std::vector<Link>& links_;
  std::map<std::string, size_t> places_;
};

}  // namespace

Collection::Collection(const std::string& folder, CollectionOptions options)
    : index_(std::make_unique<Index>(folder, std::move(options))) {}

Collection::~Collection() = default;

const Folder& Collection::folder() const { return index_->folder(); }

IndexReport Collection::index(const IndexOptions& options) {
  return index_->with_repair([&] { return index_->update(options); });
}

std::string Collection::find(const std::string& note) {
  return with_graph(*index_, [&](LinkGraph& graph) {
    return graph.row(find_note(folder(), index_->store(), graph, note)).path;
  });
}

NoteLinks Collection::links(const std::string& note) {
  return with_graph(*index_, [&](LinkGraph& graph) {
    const NoteId id = find_note(folder(), index_->store(), graph, note);
    NoteLinks result{graph.row(id).path, graph.row(id).title, {}, {}};
    const auto link_to = [&](NoteId other, Kind kind) {
      return Link{graph.row(other).path, graph.row(other).title, false, kind == Kind::Supersedes};
    };
    Attachments attachments(folder());
    LinkList links(result.links);
    follow_links(folder(), graph, id, [&](const WrittenLink& link, std::optional<NoteId> target) {
      if (target == id) return;
      links.add(
          target ? link_to(*target, link.kind)
                 : Link{"", link.target, !attachments.has(result.path, link), link.kind == Kind::Supersedes});
    });
    LinkList backlinks(result.backlinks);
    for (const Edge& edge : graph.backlinks(id, INT64_MAX)) backlinks.add(link_to(edge.note, edge.kind));
    std::ranges::sort(result.backlinks, {}, &Link::path);
    return result;
  });
}

Diagnosis Collection::diagnose() {
  return with_graph(*index_, [&](LinkGraph& graph) {
    Attachments attachments(folder());
    Diagnosis diagnosis{{}, attachments.take_problems()};
    index_->store().each("SELECT id, path FROM notes ORDER BY path", [&](const Statement& row) {
      const std::string path = row.column(1).to_string();
      const auto check = [&](const WrittenLink& link, std::optional<NoteId> target) {
        if (!target && !attachments.has(path, link))
          diagnosis.broken_links.push_back({path, link.line, link.target});
      };
      const Note note = follow_links(folder(), graph, row.column(0).to_integer(), check);
      for (const Flaw& flaw : note.problems) diagnosis.problems.push_back({path, flaw.line, flaw.message});
    });
    return diagnosis;
  });
}

}  // namespace skerry::notes
