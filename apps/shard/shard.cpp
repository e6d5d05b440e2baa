#include "shard.h"

#include "sql/text.h"

namespace skerry::shard {
namespace {

constexpr size_t kKeysPerQuery = 512;

}  // namespace

Shard::Shard(std::string name, const ShardConfig* own, const Config& config)
    : name_(std::move(name)), own_(own), config_(config) {}

Pool<Connection> Shard::pool_for(Role role) {
  // Routers borrow a mover's session too, beside the holder of the lease.
  const size_t size = role == Role::Migrator                          ? 0
                      : role == Role::Mover && config_.pool_size != 0 ? 4
                                                                      : config_.pool_size;
  return {size, config_.timeout, [this, role] { return connect(role, false); }};
}

std::unique_ptr<Connection> Shard::connect(Role role, bool creates) const {
  if (own_ == nullptr) fail_at(name_, Fault::Config, "the cluster has it, but this configuration does not");
  return open_connection(
      {name_, own_->endpoint, role, config_.timeout * (role >= Role::Mover ? 10 : 1), creates});
}

Session Shard::borrow(Role role) {
  const InPhase phase(&Timing::prepare);
  Session session = pools_[static_cast<size_t>(role)].borrow();
  if (session == nullptr) fail_at(name_, Fault::Busy, "all connections of the pool stayed in use");
  return session;
}

std::unique_ptr<Connection> Shard::create() { return connect(Role::Mover, true); }

ShardState Shard::state() {
  const Result row = read(Sql("SELECT name, topology, lease FROM skerry_state"));
  if (row.empty()) fail_at(name_, Fault::NotSetUp, "the router's tables are not set up; run init");
  ShardState state{row.at(0, 0).to_string(), std::nullopt, row.at(0, 2).to_integer()};
  if (const std::string json = row.at(0, 1).to_string(); !json.empty())
    state.topology = Topology::parse(json);
  return state;
}

KeyRecord Shard::record_in(std::span<const Value> row) {
  return {row[0].view().to_string(), row[1].view().to_integer(), row[2].view().to_string(),
          row[3].view().to_integer() != 0};
}

Sql Shard::select_records(std::span<const Key> keys) {
  return Sql(kSelectRecords) + " WHERE shard_key IN " + tuple_of(keys);
}

std::vector<KeyRecord> Shard::records(std::span<const Key> keys) {
  std::vector<KeyRecord> records;
  Steps steps;
  for (size_t start = 0; start < keys.size(); start += kKeysPerQuery)
    steps.emplace_back(select_records(keys.subspan(start, std::min(kKeysPerQuery, keys.size() - start))));
  if (steps.empty()) return records;
  for (const Result& rows : borrow(Role::Reader)->run(steps)) {
    for (size_t row = 0; row < rows.size(); ++row) records.push_back(record_in(rows.row(row)));
  }
  return records;
}

void Shard::raise_fence(const Topology& topology) {
  Steps steps;
  append_all_locks(steps, dialect());
  // No move is open at a change of topology, so every ledger can start afresh.
  steps.emplace_back(Sql(
      "UPDATE skerry_state SET generation = ?, fence = ?, topology = ?, ledger = 0, version = version + 1 "
      "WHERE generation < ? AND name = ?",
      topology.generation, topology.fence_of(name_), topology.to_json(), topology.generation, name_));
  borrow(Role::Mover)->run(steps, Begin::Write, End::Commit);
}

}  // namespace skerry::shard
