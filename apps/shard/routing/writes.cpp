#include <algorithm>

#include "parallel.h"
#include "routing/keyed.h"
#include "routing/routes.h"

namespace skerry::shard {
namespace {

class KeyedWrites {
 public:
  KeyedWrites(Cluster& cluster, std::span<const Key> keys, std::span<const Sql* const> statements)
      : cluster_(cluster),
        keys_(keys),
        statements_(statements),
        routes_(cluster, keys),
        results_(keys.size()),
        states_(keys.size()) {}

  std::vector<Result> run(const WriteOptions& options) {
    try {
      while (std::ranges::count(states_, State::Waiting) != 0) attempt(options);
    } catch (const ShardError& error) {
      errors_.push_back(error);
    }
    if (errors_.empty()) return std::move(results_);
    std::vector<bool> committed;
    for (const State state : states_) committed.push_back(state == State::Committed);
    throw BatchError(combine(errors_), std::move(committed));
  }

 private:
  enum class State : uint8_t { Waiting, Committed, Failed };
  using Group = std::vector<size_t>;

  void attempt(const WriteOptions& options) {
    routes_.place(options);
    std::vector<Group> groups;
    for (auto& [shard, group] : routes_.by_shard()) {
      std::erase_if(group, [&](size_t i) { return states_[i] != State::Waiting; });
      if (!group.empty()) groups.push_back(std::move(group));
    }
    const Failures failures = try_in_parallel(groups.size(), [&](size_t number) { commit(groups[number]); });
    for (size_t number = 0; number < groups.size(); ++number) {
      try {
        if (failures[number]) routes_.recover_from(*failures[number], groups[number]);
      } catch (const ShardError& error) {
        errors_.push_back(error);
        for (const size_t i : groups[number]) states_[i] = State::Failed;
      }
    }
  }

  void commit(const Group& group) {
    const size_t place = routes_[group[0]]->shard;
    Steps steps;
    steps.reserve(2 * group.size() + 1);
    if (cluster_.controls.guards_writes) {
      for (const size_t i : in_lock_order(group))
        append_guard(steps, cluster_.dialect, {keys_[i], routes_[i]->epoch, routes_.view().fences[place]});
    }
    const size_t first = steps.size();
    for (const size_t i : group) steps.emplace_back(statements_[i]);
    Shard& shard = *routes_.view().shards[place];
    std::vector<Result> results = shard.borrow(Role::Writer)->run(steps, Begin::Write, End::Commit);
    for (size_t number = 0; number < group.size(); ++number) {
      results_[group[number]] = std::move(results[first + number]);
      results_[group[number]].shard = shard.name();
      states_[group[number]] = State::Committed;
    }
  }

  /// Each key once.
  Group in_lock_order(Group group) const {
    const auto order = [&](size_t i) {
      return std::pair(slot_of(keys_[i]), std::string_view(keys_[i].text()));
    };
    std::ranges::sort(group, {}, order);
    group.erase(std::ranges::unique(group, {}, order).begin(), group.end());
    return group;
  }

  Cluster& cluster_;
  std::span<const Key> keys_;
  std::span<const Sql* const> statements_;
  Routes routes_;
  std::vector<Result> results_;
  std::vector<State> states_;
  std::vector<ShardError> errors_;
};

}  // namespace

std::vector<Result> write_keys(Cluster& cluster, std::span<const Key> keys,
                               std::span<const Sql* const> statements, const WriteOptions& options) {
  for (const Sql* sql : statements) check_routable(cluster, *sql);
  return KeyedWrites(cluster, keys, statements).run(options);
}

}  // namespace skerry::shard
