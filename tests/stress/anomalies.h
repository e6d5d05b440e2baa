#pragma once

// Judges a history of transactions by what they read and wrote, with no knowledge of the engine.
//
// A transaction only ever adds its own id to an object, so each value names its writer. The final contents of
// a list give the order of its writes. A group is the unordered set of the rows that match a predicate.

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace skerry::stress {

struct Object {
  /// A name is a unique key, which only one transaction may take.
  enum class Kind : uint8_t { List, Group, Name };

  Kind kind = Kind::List;
  int64_t number = 0;

  auto operator<=>(const Object&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The ids of the writers. Those of a group are sorted.
using Contents = std::vector<int64_t>;

/// A committed transaction. Its reads came before its writes.
struct Committed {
  int64_t id = 0;
  std::vector<std::pair<Object, Contents>> reads;
  std::vector<Object> writes;
};

/// Throws, naming the anomaly, unless some serial order of `history` explains its reads and `final_contents`.
void require_serializable(const std::vector<Committed>& history,
                          const std::map<Object, Contents>& final_contents);

}  // namespace skerry::stress
