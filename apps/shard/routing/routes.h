// Invariants of ownership:
// 1. A key has one owner. Its record with the highest epoch, on any shard, names it. Without any record it is
// the
//    base home under hashing, and otherwise what the directory says.
// 2. A shard gives up a key only by a tombstone with a higher epoch, written under the key's lock, and only
// once
//    the next owner has the rows.
// 3. So a route is right unless its own shard has a record with a higher epoch, or another generation.
// Records
//    are dropped only after a change of generation, at which routers forget their routes.

#pragma once

#include <map>
#include <span>
#include <vector>

#include "cluster.h"
#include "patience.h"

namespace skerry::shard {

/// The positions of all keys, when there is one.
inline constexpr size_t kOnlyKey[] = {0};

/// The routes of some keys during one call.
class Routes {
 public:
  Routes(Cluster& cluster, std::span<const Key> keys)
      : cluster_(cluster), keys_(keys), routes_(keys.size()), patience_(cluster.config.timeout) {}

  /// Takes the latest view, and looks up the keys that have no route in it. Writes nothing.
  void look_up();
  /// The same, and gives a place to each key that has none. A new key goes to `shard` if that is given.
  void place(const WriteOptions& options, std::optional<size_t> shard = {});
  /// Follows tombstones until each shard confirms its keys.
  void confirm();

  /// Learns from the failure of these keys on their shard, or throws it if another try cannot help.
  void recover_from(const ShardError& error, std::span<const size_t> positions);
  /// Learns from a record of the key's shard. False if the route stands.
  bool follow(size_t position, const KeyRecord& record);

  View& view() const { return *view_; }
  std::shared_ptr<View> shared_view() const { return view_; }
  const std::optional<Route>& operator[](size_t position) const { return routes_[position]; }
  /// The positions of the keys that have a route, by shard.
  std::map<size_t, std::vector<size_t>> by_shard() const;
  /// The shard for a new key that is not known yet.
  size_t choose_shard(const Key& key, const WriteOptions& options, int64_t turn) const;

 private:
  /// Repeats `work` until it gets through in one generation.
  void in_latest_view(const std::function<void()>& work);
  void look_up_in_view();
  std::vector<size_t> unplaced() const;
  void ask_directory(std::span<const size_t> positions, Request request = {});
  void ask_shards(std::span<const size_t> positions);
  bool ask_owner(size_t shard, std::span<const size_t> positions);
  void settle(size_t position);
  bool learn(size_t position, Route route);
  std::vector<Key> keys_at(std::span<const size_t> positions) const;

  Cluster& cluster_;
  std::span<const Key> keys_;
  std::shared_ptr<View> view_;
  std::vector<std::optional<Route>> routes_;
  Patience patience_;
  int64_t turn_ = 0;
};

}  // namespace skerry::shard
