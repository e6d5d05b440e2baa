#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "skerry/shard/config.h"
#include "skerry/shard/sql.h"

namespace skerry::shard {

struct Member {
  std::string name;
  std::string region{};
  double weight = 1;
  bool is_draining = false;
  /// Its share in the oldest generation that a row may still need. 0 if it had none.
  double base_weight = 0;
  /// The generation in which it joined.
  int64_t since = 0;
  /// It came with rows, and not all their keys are registered yet.
  bool is_adopting = false;

  double share() const { return is_draining ? 0 : weight; }
  bool operator==(const Member&) const = default;
};

/// What all routers must agree on. It holds no address or password.
struct Topology {
  static Topology parse(const std::string& json);
  std::string to_json() const;

  std::optional<size_t> find(std::string_view name) const;
  /// Where rendezvous hashing puts the key now, among the shards of a region if one is given.
  std::optional<size_t> home_in(const Key& key, std::string_view region) const;
  size_t home(const Key& key) const { return *home_in(key, {}); }
  /// Where it did in the oldest generation.
  size_t base_home(const Key& key) const;
  bool has_old_generation() const;
  void prune();

  /// Above every epoch of an earlier generation, so that a record can be dropped without its epoch coming
  /// back.
  int64_t first_epoch() const { return generation << 32; }
  /// What a shard holds for its guard to compare. It tells clusters, shards and generations apart.
  int64_t fence_of(const std::string& shard) const;
  /// The same for the directory.
  std::string stamp() const { return cluster + ' ' + std::to_string(generation); }
  bool operator==(const Topology&) const = default;

  std::string cluster;
  int64_t generation = 0;
  Placement placement = Placement::Hash;
  int64_t read_lease_ms = 0;
  std::vector<Member> members;
};

}  // namespace skerry::shard
