#pragma once

// How the target of a link finds its file.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "notes/note.h"

namespace skerry::notes {

/// A path, alias or title, taken apart at its last slash and folded.
struct Name {
  explicit Name(std::string_view text);
  Name(int64_t own_key, std::string own_folder) : key(own_key), folder(std::move(own_folder)) {}

  /// A hash of the last part, without a note's ending.
  int64_t key;
  /// With its closing slash, or empty.
  std::string folder;
};

/// A link takes the first of these that fits.
enum class NameKind : uint8_t { File, Alias, Title };

/// All that is known by one key.
class Namesakes {
 public:
  void add(int64_t id, NameKind kind, const std::string& folder);

  /// `source_folder` is that of the note that holds the link, folded. `excluded` is never the result.
  std::optional<int64_t> resolve(const std::string& source_folder, const std::string& written_folder,
                                 WrittenLink::Kind kind, int64_t excluded = 0) const;

 private:
  struct Candidate {
    int64_t id;
    NameKind kind;
    size_t depth;

    auto rank() const { return std::tuple(kind, depth, id); }
  };
  /// The best two, so that one may be excluded.
  using Best = std::vector<Candidate>;
  using ByFolder = std::unordered_map<std::string, Best>;

  static void offer(Best& best, const Candidate& candidate);

  ByFolder by_whole_folder_;
  /// Under each ending of the folder, down to the empty one.
  ByFolder by_ending_;
};

}  // namespace skerry::notes
