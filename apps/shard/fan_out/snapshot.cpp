#include "fan_out/snapshot.h"

#include <fmt/format.h>

#include "admin/recovery.h"
#include "parallel.h"
#include "patience.h"

namespace skerry::shard {
namespace {

/// A cutover's two commits are nearer than this, unless the mover has died between them.
constexpr std::chrono::milliseconds kStuck{100};

class Cut {
 public:
  Cut(Cluster& cluster, const Sql& sql) : cluster_(cluster), sql_(sql) {}

  /// With `is_hopeful` it takes one round trip. Otherwise the query runs only once the snapshots are known to
  /// fit.
  std::optional<std::vector<Result>> attempt(bool is_hopeful) {
    const size_t count = view_->shards.size();
    std::vector<Session> sessions(count);
    Failures failures(count);
    // In order, so that two queries cannot each hold a connection that the other waits for.
    for (size_t shard = 0; shard < count; ++shard)
      failures[shard] = try_in_parallel(
          1, [&](size_t) { sessions[shard] = view_->shards[shard]->borrow(Role::Reader); })[0];
    throw_any(failures);

    std::vector<Result> states(count);
    std::vector<Result> results(count);
    const auto ask = [&](size_t shard, bool opens, bool queries) {
      std::vector<Value> values;
      const RowSink keep = [&](std::span<const Value> row) {
        if (++rows_ > cluster_.config.max_rows)
          fail(Fault::TooBig,
               fmt::format("the shards gave more than `max_rows`, which is {}", cluster_.config.max_rows));
        values.insert(values.end(), row.begin(), row.end());
      };
      Steps steps;
      if (opens) steps.emplace_back("SELECT fence, ledger FROM skerry_state");
      if (queries) steps.push_back(Step(&sql_).into(keep));
      std::vector<Result> answers = sessions[shard]->run(steps, opens ? Begin::Snapshot : Begin::None,
                                                         queries ? End::Commit : End::None);
      if (opens) states[shard] = std::move(answers.front());
      if (!queries) return;
      results[shard] = std::move(answers.back());
      results[shard].values = std::move(values);
      results[shard].shard = view_->shards[shard]->name();
    };
    in_parallel(count, [&](size_t shard) { ask(shard, true, is_hopeful); });

    int64_t ledger = 0;
    for (size_t shard = 0; shard < count; ++shard) {
      if (states[shard].empty() || states[shard].at(0, 0).to_integer() != view_->fences[shard]) {
        sessions.clear();
        cluster_.align(*view_, shard);
        return std::nullopt;
      }
      ledger = (ledger + states[shard].at(0, 1).to_integer()) % kLedgerModulus;
    }
    if (ledger != 0 && cluster_.controls.checks_ledger) return std::nullopt;
    if (!is_hopeful) in_parallel(count, [&](size_t shard) { ask(shard, false, true); });
    return results;
  }

  /// Whether the failure came from a topology that is out of date, as with a shard that has been removed.
  bool is_outdated() { return cluster_.reload(false) != view_; }

 private:
  Cluster& cluster_;
  const Sql& sql_;
  std::shared_ptr<View> view_ = cluster_.view();
  std::atomic<size_t> rows_ = 0;
};

}  // namespace

std::vector<Result> query_one_cut(Cluster& cluster, const Sql& sql) {
  bool is_first = true;
  for (Patience patience(cluster.config.timeout); patience.wait(); is_first = false) {
    Cut cut(cluster, sql);
    try {
      if (std::optional<std::vector<Result>> results = cut.attempt(is_first)) return std::move(*results);
    } catch (const ShardError& error) {
      const bool may_pass = error.fault() == Fault::Unavailable || error.fault() == Fault::Config;
      if (error.fault() != Fault::Contention && !(may_pass && cut.is_outdated())) throw;
    }
    if (patience.waited() > kStuck) settle_abandoned_moves(cluster);
  }
  fail(Fault::Busy, "a move stayed half done, so the shards' rows do not add up; run recover");
}

}  // namespace skerry::shard
