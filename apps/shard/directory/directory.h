// The directory decides between routers that want the same new key, alias, id or lease. All else in it is a
// copy of what the shards hold.

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "directory/store.h"
#include "topology.h"

namespace skerry::shard {

namespace fields {
inline constexpr char kTopology[] = "topology";
/// Topology::stamp().
inline constexpr char kStamp[] = "stamp";
/// The store's incarnation in which it was last known to be whole.
inline constexpr char kWhole[] = "whole";
inline constexpr char kHolder[] = "holder";
inline constexpr char kExpiry[] = "expiry";
inline constexpr char kTurn[] = "turn";
/// Prefixes. A key has "EPOCH SHARD", an alias its key, and a counter "NEXT CEILING".
inline constexpr char kKey[] = "k:";
inline constexpr char kAlias[] = "a:";
inline constexpr char kCounter[] = "c:";
}  // namespace fields

/// A shard owns or owned a key in this epoch. Of two such claims, the later epoch is the newer.
struct Claim {
  static std::optional<Claim> parse(const std::string& value);
  std::string to_text() const { return std::to_string(epoch) + ' ' + shard; }

  std::string shard;
  int64_t epoch = 0;
  bool operator==(const Claim&) const = default;
};

/// The ids below `next` have been handed out, and `ceiling` is stored on the shards.
struct Counter {
  /// Zeros for an absent field.
  static Counter parse(const std::string& value);
  std::string to_text() const { return std::to_string(next) + ' ' + std::to_string(ceiling); }

  int64_t next = 0;
  int64_t ceiling = 0;
};

class Directory {
 public:
  explicit Directory(const Config& config);

  Reply apply(const Request& request);
  /// Also requires that the directory is whole and has this topology. Otherwise throws Fault::Stale if it has
  /// a later one, and else Fault::DirectoryLost.
  Reply apply_in(const Topology& topology, Request request);
  void scan(const std::string& prefix, const Store::Page& page) { store_->scan(prefix, page); }

  struct State {
    bool is_current(const Topology& wanted) const { return is_whole && topology == wanted; }

    std::optional<Topology> topology;
    bool is_whole = false;
  };
  State state();

 private:
  std::unique_ptr<Store> store_;
};

}  // namespace skerry::shard
