#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "admin/batches.h"
#include "admin/census.h"
#include "admin/move.h"
#include "admin/operations.h"
#include "routing/routes.h"

namespace skerry::shard {
namespace {

/// Writers wait for a cutover, so the number of keys in a move is adjusted to make it about this long.
constexpr std::chrono::milliseconds kMoveTime{100};
constexpr size_t kMostKeysPerMove = 512;
constexpr int kMostPasses = 20;

/// For the placements with a directory: levels the numbers of keys by weight, within each region under
/// `region`.
class Leveller {
 public:
  Leveller(const View& view, Census& census) : members_(view.topology.members), loads_(members_.size()) {
    by_region_ = view.topology.placement == Placement::Region;
    census.for_each([&](const KeyFacts& facts) {
      const std::optional<Route> owner = facts.owner(view);
      if (!owner) return;
      ++loads_[owner->shard].keys;
      if (!facts.is_pinned_at(*owner) || members_[owner->shard].is_draining) ++loads_[owner->shard].movable;
    });
    for (size_t place = 0; place < members_.size(); ++place) {
      double keys = 0;
      double shares = 0;
      for (size_t other = 0; other < members_.size(); ++other) {
        if (!are_peers(place, other)) continue;
        keys += static_cast<double>(loads_[other].keys);
        shares += members_[other].share();
      }
      if (shares == 0 && keys != 0)
        fail_at(members_[place].name, Fault::Config, "no other shard of its region can take its keys");
      loads_[place].due = shares == 0 ? 0 : keys * members_[place].share() / shares;
      loads_[place].surplus =
          std::max<int64_t>(0, loads_[place].keys - static_cast<int64_t>(std::ceil(loads_[place].due)));
    }
  }

  /// For each movable key in turn. Those that leave are spread evenly over the order of the keys.
  size_t destination(size_t place) {
    Load& load = loads_[place];
    load.carry += load.surplus;
    if (load.carry < load.movable) return place;
    load.carry -= load.movable;
    std::optional<size_t> best;
    for (size_t other = 0; other < members_.size(); ++other) {
      if (are_peers(place, other) && !members_[other].is_draining &&
          (!best || loads_[other].lack() > loads_[*best].lack()))
        best = other;
    }
    --load.keys;
    ++loads_[*best].keys;
    return *best;
  }

 private:
  struct Load {
    double lack() const { return due - static_cast<double>(keys); }

    int64_t keys = 0;
    int64_t movable = 0;
    double due = 0;
    int64_t surplus = 0;
    int64_t carry = 0;
  };

  bool are_peers(size_t left, size_t right) const {
    return !by_region_ || members_[left].region == members_[right].region;
  }

  const std::vector<Member>& members_;
  std::vector<Load> loads_;
  bool by_region_ = false;
};

class Pass {
 public:
  explicit Pass(Maintenance& maintenance) : maintenance_(maintenance) { batches_.size = 16; }

  void run() {
    Census census = Census::of_cluster(maintenance_);
    maintenance_.report.keys_seen = 0;
    census.for_each([&](const KeyFacts&) { ++maintenance_.report.keys_seen; });
    for_each_move(census, [&](const KeyFacts&, Route, size_t) { ++total_; });
    for_each_move(census, [&](const KeyFacts& facts, Route owner, size_t target) {
      batches_.add({owner.shard, target}, {facts.key, owner.epoch});
    });
    batches_.flush();
  }

 private:
  using Shards = std::pair<size_t, size_t>;

  void for_each_move(Census& census, const std::function<void(const KeyFacts&, Route, size_t)>& visit) {
    const View& view = maintenance_.view();
    std::optional<Leveller> leveller;
    if (!view.is_hashed()) leveller.emplace(view, census);
    census.for_each([&](const KeyFacts& facts) {
      const std::optional<Route> owner = facts.owner(view);
      if (!owner || (facts.is_pinned_at(*owner) && !view.topology.members[owner->shard].is_draining)) return;
      const size_t target = leveller ? leveller->destination(owner->shard) : view.topology.home(facts.key);
      if (target != owner->shard) visit(facts, *owner, target);
    });
  }

  /// A key that cannot move is singled out by halving, and does not hold up the others.
  void send(const Shards& shards, std::span<const Owned> keys) {
    const Move move = move_of(shards.first, shards.second, keys);
    try {
      maintenance_.await_readers();
      const Clock::time_point start = Clock::now();
      run_move(maintenance_, move);
      const bool is_quick = Clock::now() - start < kMoveTime;
      batches_.size = std::clamp<size_t>(
          is_quick ? std::max(batches_.size, 2 * keys.size()) : keys.size() * 3 / 4, 4, kMostKeysPerMove);
    } catch (const ShardError& error) {
      const Fault fault = error.fault();
      if (fault != Fault::Stale && fault != Fault::Constraint && fault != Fault::Inconsistent) throw;
      if (keys.size() > 1) {
        send(shards, keys.first(keys.size() / 2));
        return send(shards, keys.subspan(keys.size() / 2));
      }
      if (fault != Fault::Stale)
        maintenance_.add_problem("key " + keys[0].first.text() + " was not moved: " + error.what());
    }
    maintenance_.show({"Moving keys", done_ += keys.size(), total_});
  }

  Maintenance& maintenance_;
  Batches<Shards, Owned> batches_{
      [this](const Shards& shards, const std::vector<Owned>& keys) { send(shards, keys); }};
  size_t total_ = 0;
  size_t done_ = 0;
};

}  // namespace

void move_key(Maintenance& maintenance, const Key& key, const std::string& shard) {
  const size_t target = maintenance.place_of(shard);
  if (maintenance.topology().members[target].is_draining)
    fail_at(shard, Fault::Misuse, "it is draining, and takes no keys");
  for (Patience patience(maintenance.cluster.config.timeout);;) {
    Routes routes(maintenance.cluster, {&key, 1});
    routes.confirm();
    if (&routes.view() != &maintenance.view())
      fail(Fault::LeaseLost, "another process has changed the topology");
    if (!routes[0]) fail(Fault::Misuse, "key " + key.text() + " has never been written");
    const Route owner = *routes[0];
    try {
      if (owner.shard != target)
        return run_move(maintenance, {owner.shard, target, {key}, {owner.epoch}, true});
      return pin(maintenance, key, owner);
    } catch (const ShardError& error) {
      if (error.fault() != Fault::Stale || !patience.wait()) throw;
    }
  }
}

void rebalance_keys(Maintenance& maintenance) {
  maintenance.require_all();
  for (size_t place = 1; place < maintenance.size(); ++place) maintenance.require_same_schema(0, place);
  for (int pass = 0; pass < kMostPasses; ++pass) {
    Pass(maintenance).run();
    if (maintenance.report.problem_count != 0 || prune(maintenance)) return;
  }
  maintenance.add_problem("writers kept changing where keys are; run rebalance again");
}

}  // namespace skerry::shard
