#include <fmt/format.h>

#include <algorithm>

#include "admin/batches.h"
#include "admin/census.h"
#include "admin/operations.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

class Pruning {
 public:
  explicit Pruning(Maintenance& maintenance)
      : maintenance_(maintenance),
        view_(maintenance.topology(), 0),
        census_(Census::of_cluster(maintenance)) {}

  bool run() {
    for (const std::string& problem : census_.strange_rows) maintenance_.add_problem(problem);
    bool is_in_place = true;
    size_t spare_records = 0;
    census_.for_each([&](const KeyFacts& facts) {
      const std::optional<Route> owner = facts.owner(view_);
      for (const size_t shard : facts.shards_with_rows) {
        if (!owner || shard != owner->shard)
          maintenance_.add_problem(
              fmt::format("key {} has rows on shard {}, which does not own it. Delete them there, and write "
                          "them under their own key",
                          facts.key.text(), maintenance_.name(shard)));
      }
      if (!owner) return;
      const bool stays =
          facts.is_pinned_at(*owner) || !view_.is_hashed() || owner->shard == view_.topology.home(facts.key);
      is_in_place = is_in_place && stays && !view_.topology.members[owner->shard].is_draining;
      spare_records += std::ranges::count_if(
          facts.records, [&](const KeyFacts::Record& record) { return is_spare(facts, record); });
    });
    if (maintenance_.report.problem_count != 0) return true;
    if (!is_in_place) return false;
    if (!view_.has_old_generation && spare_records == 0) return true;

    point_to_owners();
    Topology next = view_.topology;
    next.prune();
    maintenance_.change_topology(std::move(next));
    // Tombstones go first, so that at any moment a key's latest record names its owner.
    delete_spare_records(true);
    maintenance_.step_done("prune");
    delete_spare_records(false);
    maintenance_.report.actions.push_back(fmt::format("Pruned the generations before {}, and {} records",
                                                      maintenance_.topology().generation, spare_records));
    return true;
  }

 private:
  /// Whether hashing alone will find the key.
  bool is_at_home(const KeyFacts& facts, Route owner) const {
    return view_.is_hashed() && owner.shard == view_.topology.home(facts.key) && !facts.is_pinned_at(owner);
  }

  bool is_spare(const KeyFacts& facts, const KeyFacts::Record& record) const {
    const std::optional<Route> owner = facts.owner(view_);
    if (!owner) return false;
    if (record.shard == owner->shard) return is_at_home(facts, *owner);
    return !view_.is_hashed() || record.shard != view_.topology.home(facts.key);
  }

  void point_to_owners() {
    Batches<size_t, KeyRecord> records([&](size_t shard, const std::vector<KeyRecord>& batch) {
      maintenance_.commit(shard, {put_records(maintenance_.cluster.dialect, batch)});
    });
    Batches<int, Field> entries(
        [&](int, const std::vector<Field>& batch) { maintenance_.lease.write({.writes = batch}); });
    census_.for_each([&](const KeyFacts& facts) {
      const std::optional<Route> owner = facts.owner(view_);
      if (!owner) return;
      const Claim claim{maintenance_.name(owner->shard), owner->epoch};
      const bool needs_entry = !is_at_home(facts, *owner);
      if (needs_entry ? facts.entry != claim : facts.entry.has_value())
        entries.add(0, {fields::kKey + facts.key.text(), needs_entry ? claim.to_text() : ""});
      if (facts.records.empty()) return;
      const KeyFacts::Record* own = facts.record_on(owner->shard);
      if (own == nullptr || own->epoch < owner->epoch) records.add(owner->shard, {facts.key, owner->epoch});
      if (const size_t home = view_.topology.home(facts.key); view_.is_hashed() && home != owner->shard)
        records.add(home, {facts.key, owner->epoch, claim.shard});
    });
    records.flush();
    entries.flush();
  }

  void delete_spare_records(bool of_others) {
    Batches<size_t, Key> keys([&](size_t shard, const std::vector<Key>& batch) {
      maintenance_.commit(shard, {Sql("DELETE FROM skerry_keys WHERE epoch < ? AND shard_key IN ",
                                      maintenance_.topology().first_epoch()) +
                                  tuple_of(batch)});
    });
    census_.for_each([&](const KeyFacts& facts) {
      const std::optional<Route> owner = facts.owner(view_);
      if (!owner || facts.records.empty()) return;
      if (!of_others && is_at_home(facts, *owner)) keys.add(owner->shard, facts.key);
      for (const KeyFacts::Record& record : facts.records) {
        if (of_others && record.shard != owner->shard && is_spare(facts, record))
          keys.add(record.shard, facts.key);
      }
    });
    keys.flush();
  }

  Maintenance& maintenance_;
  /// Of the generation in which the census was taken.
  View view_;
  Census census_;
};

}  // namespace

bool prune(Maintenance& maintenance) { return Pruning(maintenance).run(); }

}  // namespace skerry::shard
