#include <algorithm>

#include "admin/batches.h"
#include "admin/census.h"
#include "admin/move.h"
#include "admin/operations.h"
#include "routing/keyed.h"

namespace skerry::shard {
namespace {

/// Keys that the directory lacks are claimed as a router would. One that a router has just placed elsewhere
/// is left for the next pass.
void claim(Maintenance& maintenance, size_t place, const std::vector<Key>& keys) {
  const Claim own{maintenance.name(place), maintenance.topology().first_epoch()};
  Request request;
  for (const Key& key : keys) {
    request.claims.push_back({fields::kKey + key.text(), own.to_text()});
    request.reads.push_back(fields::kKey + key.text());
  }
  const Reply reply = maintenance.lease.write(std::move(request));
  std::vector<KeyRecord> records;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (reply.values[i] == own.to_text()) records.push_back({keys[i], own.epoch});
  }
  if (!records.empty()) maintenance.commit(place, {put_records(maintenance.cluster.dialect, records)});
  if (records.size() != keys.size()) fail(Fault::Stale, "a key was placed while it was being adopted");
}

void adopt_once(Maintenance& maintenance) {
  const auto report_conflict = [&](const Key& key, size_t owner, size_t newcomer) {
    maintenance.add_problem("key " + key.text() + " has rows on its owner " + maintenance.name(owner) +
                            ", so those on " + maintenance.name(newcomer) + " were not adopted");
  };
  Batches<size_t, Key> unplaced(
      [&](size_t place, const std::vector<Key>& keys) { claim(maintenance, place, keys); });
  Batches<std::pair<size_t, size_t>, Owned> owned(
      [&](const std::pair<size_t, size_t>& shards, const std::vector<Owned>& keys) {
        for (const Key& key : reassign(maintenance, move_of(shards.first, shards.second, keys)))
          report_conflict(key, shards.first, shards.second);
      });
  size_t adopted = 0;
  Census::of_cluster(maintenance).for_each([&](const KeyFacts& facts) {
    const auto place = std::ranges::find_if(facts.shards_with_rows, [&](size_t shard) {
      return maintenance.topology().members[shard].is_adopting;
    });
    if (place == facts.shards_with_rows.end()) return;
    if (++adopted % 1024 == 0) maintenance.show({"Adopting keys", adopted});
    const std::optional<Route> owner = facts.owner(maintenance.view());
    if (!owner)
      unplaced.add(*place, facts.key);
    else if (owner->shard != *place)
      owned.add({owner->shard, *place}, {facts.key, owner->epoch});
    else if (owner->epoch != 0 && facts.record_on(*place) == nullptr)
      publish(maintenance, *place, std::vector<KeyRecord>{{facts.key, owner->epoch}});
  });
  unplaced.flush();
  owned.flush();
  maintenance.report.keys_adopted = adopted;
}

/// Past the ids that the rows brought.
void raise_counter(Maintenance& maintenance, Field counter) {
  const std::string table = counter.name.substr(sizeof fields::kCounter - 1);
  if (maintenance.schema(0).find(table) == nullptr) return;
  const int64_t greatest = std::min(greatest_id(maintenance.view(), table), INT64_MAX - 1);
  while (!counter.value.empty()) {
    const Counter now = Counter::parse(counter.value);
    if (now.next > greatest) return;
    const Field raised{counter.name, Counter{greatest + 1, now.ceiling}.to_text()};
    counter.value =
        maintenance.lease.write({.expected = {counter}, .writes = {raised}, .reads = {counter.name}})
            .values[0];
  }
}

}  // namespace

void adopt_rows(Maintenance& maintenance) {
  if (std::ranges::none_of(maintenance.topology().members, &Member::is_adopting)) return;
  for (int attempts_left = 10;; --attempts_left) {
    try {
      adopt_once(maintenance);
      break;
    } catch (const ShardError& error) {
      if (error.fault() != Fault::Stale || attempts_left == 1) throw;
    }
  }
  maintenance.step_done("adopt");
  maintenance.cluster.directory.scan(fields::kCounter, [&](const std::vector<Field>& counters) {
    for (const Field& counter : counters) raise_counter(maintenance, counter);
  });
  Topology next = maintenance.topology();
  for (Member& member : next.members) member.is_adopting = false;
  maintenance.change_topology(std::move(next));
}

}  // namespace skerry::shard
