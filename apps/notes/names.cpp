#include "notes/names.h"

#include <algorithm>

#include "notes/text.h"

namespace skerry::notes {
namespace {

/// Without "." and "..". Nothing if it leads out of the collection.
std::optional<std::string> normalized(std::string_view folder) {
  std::string result;
  for (const std::string_view part : split(folder, "/")) {
    if (part == "..") {
      if (result.empty()) return std::nullopt;
      result.pop_back();
      result.resize(result.rfind('/') + 1);
    } else if (!part.empty() && part != ".") {
      result.append(part) += '/';
    }
  }
  return result;
}

}  // namespace

// Seven bytes keep a million names apart.
Name::Name(std::string_view text)
    : key(static_cast<int64_t>(hash_of(folded(trim(name_of(text)))) >> 9)),
      folder(folded(text.substr(0, text.rfind('/') + 1))) {}

void Namesakes::offer(Best& best, const Candidate& candidate) {
  if (std::ranges::any_of(best, [&](const Candidate& other) { return other.id == candidate.id; })) return;
  best.insert(std::ranges::upper_bound(best, candidate.rank(), {}, &Candidate::rank), candidate);
  if (best.size() > 2) best.pop_back();
}

void Namesakes::add(int64_t id, NameKind kind, const std::string& folder) {
  const Candidate candidate{id, kind, static_cast<size_t>(std::ranges::count(folder, '/'))};
  if (kind != NameKind::File) return offer(by_ending_[folder], candidate);
  offer(by_whole_folder_[folder], candidate);
  for (size_t start = 0; start < folder.size(); start = folder.find('/', start) + 1)
    offer(by_ending_[folder.substr(start)], candidate);
  offer(by_ending_[""], candidate);
}

std::optional<int64_t> Namesakes::resolve(const std::string& source_folder, const std::string& written_folder,
                                          WrittenLink::Kind kind, int64_t excluded) const {
  const auto find = [&](const ByFolder& map,
                        const std::optional<std::string>& folder) -> std::optional<int64_t> {
    const auto best = folder ? map.find(*folder) : map.end();
    if (best == map.end()) return std::nullopt;
    for (const Candidate& candidate : best->second) {
      const bool suits = kind != WrittenLink::Kind::Markdown || candidate.kind == NameKind::File;
      if (candidate.id != excluded && suits) return candidate.id;
    }
    return std::nullopt;
  };
  if (written_folder.starts_with('/')) return find(by_whole_folder_, normalized(written_folder));
  const std::optional<int64_t> relative = find(by_whole_folder_, normalized(source_folder + written_folder));
  if (written_folder.starts_with("./") || written_folder.starts_with("../")) return relative;

  // Obsidian writes a wikilink to the root's note of a shared name without a folder.
  const std::optional<int64_t> from_root = find(by_whole_folder_, written_folder);
  if (relative && (kind == WrittenLink::Kind::Markdown || !from_root)) return relative;
  return from_root ? from_root : find(by_ending_, written_folder);
}

}  // namespace skerry::notes
