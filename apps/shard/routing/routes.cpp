#include "routing/routes.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "parallel.h"

namespace skerry::shard {
namespace {

/// Lays the shares end to end, and gives the member at this fraction of them.
size_t member_at(const std::vector<Member>& members, double fraction) {
  double rest = 0;
  for (const Member& member : members) rest += member.share() * fraction;
  size_t chosen = 0;
  for (size_t i = 0; i < members.size() && rest >= 0; ++i) {
    if (members[i].share() != 0) chosen = i;
    rest -= members[i].share();
  }
  return chosen;
}

}  // namespace

void Routes::in_latest_view(const std::function<void()>& work) {
  for (;;) {
    if (std::shared_ptr<View> latest = cluster_.view(); latest != view_) {
      view_ = std::move(latest);
      std::ranges::fill(routes_, std::nullopt);
    }
    try {
      return work();
    } catch (const ShardError& error) {
      if (error.fault() != Fault::Stale || !patience_.wait()) throw;
      cluster_.reload(true);
    }
  }
}

void Routes::look_up() {
  in_latest_view([this] { look_up_in_view(); });
}

void Routes::look_up_in_view() {
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (!routes_[i]) routes_[i] = view_->routes.find(keys_[i]);
    if (!routes_[i] && view_->is_hashed()) routes_[i] = Route{view_->topology.base_home(keys_[i]), 0};
  }
  const std::vector<size_t> missing = unplaced();
  if (missing.empty()) return;
  try {
    ask_directory(missing);
  } catch (const ShardError& error) {
    if (error.fault() != Fault::Unavailable && error.fault() != Fault::DirectoryLost) throw;
    ask_shards(missing);
  }
}

void Routes::place(const WriteOptions& options, std::optional<size_t> shard) {
  in_latest_view([&] {
    look_up_in_view();
    for (size_t i = 0; view_->has_old_generation && i < keys_.size(); ++i) {
      if (routes_[i] && view_->is_displaced(keys_[i], *routes_[i])) settle(i);
    }
    const std::vector<size_t> missing = unplaced();
    if (missing.empty()) return;
    const Topology& topology = view_->topology;
    Request request;
    std::unordered_map<std::string_view, size_t> chosen;
    for (const size_t i : missing) {
      if (!chosen.emplace(keys_[i].text(), i).second) continue;
      const Member& member = topology.members[shard ? *shard : choose_shard(keys_[i], options, turn_++)];
      request.claims.push_back(
          {fields::kKey + keys_[i].text(), Claim{member.name, topology.first_epoch()}.to_text()});
    }
    // Routers that race may take the same turn, which only a rebalance would notice.
    if (topology.placement == Placement::RoundRobin && !shard)
      request.writes.push_back({fields::kTurn, std::to_string(turn_)});
    ask_directory(missing, std::move(request));
    if (!unplaced().empty()) fail(Fault::Stale, "the directory changed while a key was being placed");
  });
}

size_t Routes::choose_shard(const Key& key, const WriteOptions& options, int64_t turn) const {
  const Topology& topology = view_->topology;
  if (topology.placement == Placement::Random)
    return member_at(topology.members, static_cast<double>(random_bits() >> 11) * 0x1p-53);
  if (topology.placement == Placement::RoundRobin) {
    double total = 0;
    double least = INFINITY;
    for (const Member& member : topology.members) {
      total += member.share();
      if (member.share() != 0) least = std::min(least, member.share());
    }
    const int64_t turns = std::llround(total / least);
    return member_at(topology.members,
                     (static_cast<double>(turn % turns) + 0.5) / static_cast<double>(turns));
  }
  const std::string& region = options.region.empty() ? cluster_.config.default_region : options.region;
  if (region.empty())
    fail(Fault::Misuse, "a new key needs a region, or the configuration a `default_region`");
  const std::optional<size_t> home = topology.home_in(key, region);
  if (!home) fail(Fault::Misuse, "no shard takes new keys in the region " + region);
  return *home;
}

std::vector<size_t> Routes::unplaced() const {
  std::vector<size_t> positions;
  for (size_t i = 0; i < routes_.size(); ++i) {
    if (!routes_[i]) positions.push_back(i);
  }
  return positions;
}

std::vector<Key> Routes::keys_at(std::span<const size_t> positions) const {
  std::vector<Key> keys;
  for (const size_t i : positions) keys.push_back(keys_[i]);
  return keys;
}

std::map<size_t, std::vector<size_t>> Routes::by_shard() const {
  std::map<size_t, std::vector<size_t>> groups;
  for (size_t i = 0; i < routes_.size(); ++i) {
    if (routes_[i]) groups[routes_[i]->shard].push_back(i);
  }
  return groups;
}

bool Routes::learn(size_t position, Route route) {
  if (routes_[position] && routes_[position]->epoch >= route.epoch) return false;
  routes_[position] = route;
  view_->routes.put(keys_[position], route);
  return true;
}

bool Routes::follow(size_t position, const KeyRecord& record) {
  const Route old = *routes_[position];
  if (record.epoch <= old.epoch) return false;
  if (record.moved_to.empty()) return learn(position, {old.shard, record.epoch});
  Trace::count(&Trace::Counts::redirects);
  // A shard that this view lacks belongs to a later generation, which the fence will show.
  const std::optional<size_t> next = view_->topology.find(record.moved_to);
  return !next || learn(position, {*next, record.epoch});
}

void Routes::ask_directory(std::span<const size_t> positions, Request request) {
  for (const size_t i : positions) request.reads.push_back(fields::kKey + keys_[i].text());
  request.reads.emplace_back(fields::kTurn);
  const Reply reply = cluster_.directory.apply_in(view_->topology, std::move(request));
  if (!reply.is_applied) fail(Fault::Stale, "the topology has changed");
  turn_ = parse_integer(reply.values.back()).value_or(0);
  for (size_t i = 0; i < positions.size(); ++i) {
    if (const std::optional<Claim> claim = Claim::parse(reply.values[i]))
      learn(positions[i], view_->route_of(*claim));
  }
}

void Routes::ask_shards(std::span<const size_t> positions) {
  const std::vector<Key> keys = keys_at(positions);
  std::vector<std::vector<KeyRecord>> answers(view_->shards.size());
  const Failures failures = try_in_parallel(answers.size(), [&](size_t shard) {
    answers[shard] = view_->shards[shard]->records(keys);
    if (cluster_.align(*view_, shard)) fail(Fault::Stale, "the topology has changed");
  });
  std::unordered_map<std::string, Route> best;
  for (size_t shard = 0; shard < answers.size(); ++shard) {
    for (const KeyRecord& record : answers[shard]) {
      Route& route = best[record.key.text()];
      if (record.epoch > route.epoch)
        route = record.moved_to.empty() ? Route{shard, record.epoch}
                                        : view_->route_of({record.moved_to, record.epoch});
    }
  }
  for (const size_t i : positions) {
    if (const auto found = best.find(keys_[i].text()); found != best.end()) learn(i, found->second);
  }
  if (!unplaced().empty()) throw_any(failures);
}

bool Routes::ask_owner(size_t shard, std::span<const size_t> positions) {
  std::unordered_map<std::string, KeyRecord> records;
  for (KeyRecord& record : view_->shards[shard]->records(keys_at(positions)))
    records.emplace(record.key.text(), record);
  if (cluster_.align(*view_, shard)) return true;
  bool has_changed = false;
  for (const size_t i : positions) {
    if (const auto found = records.find(keys_[i].text()); found != records.end())
      has_changed |= follow(i, found->second);
  }
  return has_changed;
}

void Routes::confirm() {
  for (bool is_confirmed = false; !is_confirmed;) {
    look_up();
    is_confirmed = true;
    for (const auto& [shard, positions] : by_shard()) {
      try {
        if (!ask_owner(shard, positions)) continue;
        if (!patience_.wait()) fail(Fault::Stale, "a key kept moving");
      } catch (const ShardError& error) {
        recover_from(error, positions);
      }
      is_confirmed = false;
    }
  }
}

void Routes::recover_from(const ShardError& error, std::span<const size_t> positions) {
  const size_t shard = routes_[positions[0]]->shard;
  bool can_retry = error.fault() == Fault::Contention || error.fault() == Fault::Stale;
  if (error.fault() == Fault::Stale) ask_owner(shard, positions);
  if (error.fault() == Fault::Unavailable || error.fault() == Fault::Config) {
    // The shard that is down may be one that the keys have left.
    try {
      ask_directory(positions);
      can_retry = std::ranges::any_of(positions, [&](size_t i) { return routes_[i]->shard != shard; });
    } catch (const ShardError& lookup) {
      can_retry = lookup.fault() == Fault::Stale && cluster_.reload(false) != view_;
    }
  }
  if (!can_retry || !patience_.wait()) throw error;
}

/// After a change of topology, a key with rows stays at its base home until it is moved, and any other goes
/// to its new home at once. So the keys that a rebalance must move only get fewer.
void Routes::settle(size_t position) {
  const Key& key = keys_[position];
  const size_t place = routes_[position]->shard;
  Shard& shard = *view_->shards[place];
  const std::vector<Table> tables = view_->schema()->sharded_tables(cluster_.config, shard.name());
  Steps steps;
  append_key_locks(steps, cluster_.dialect, {&key, 1});
  const size_t first = steps.size();
  steps.emplace_back("SELECT fence FROM skerry_state");
  steps.emplace_back(Shard::select_records({&key, 1}));
  std::ranges::move(probe_rows(tables, {&key, 1}, cluster_.dialect), std::back_inserter(steps));
  Session session;
  try {
    session = shard.borrow(Role::Writer);
  } catch (const ShardError& error) {
    recover_from(error, {&position, 1});
    fail(Fault::Stale, "the key has moved");
  }
  const std::vector<Result> results = session->run(steps, Begin::Write);
  if (results[first].at(0).to_integer() != view_->fences[place]) {
    session.reset();
    cluster_.align(*view_, place);
    fail(Fault::Stale, "the topology has changed");
  }
  KeyRecord record{key, view_->topology.first_epoch()};
  if (!results[first + 1].empty()) {
    record = Shard::record_in(results[first + 1].row(0));
  } else {
    if (!has_any_row(std::span(results).subspan(first + 2)))
      record.moved_to = view_->shards[view_->topology.home(key)]->name();
    session->run(Steps{put_records(cluster_.dialect, {&record, 1})}, Begin::None, End::Commit);
  }
  follow(position, record);
}

}  // namespace skerry::shard
