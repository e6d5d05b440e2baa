#include "admin/move.h"

#include <algorithm>
#include <map>

#include "admin/rows.h"
#include "fan_out/snapshot.h"

namespace skerry::shard {
namespace {

using Stage = JournalEntry::Stage;

int64_t next_epoch(const Maintenance& maintenance, const Move& move) {
  return std::max(std::ranges::max(move.epochs), maintenance.topology().first_epoch()) + 1;
}

std::vector<KeyRecord> records_of(std::span<const Key> keys, int64_t epoch, const std::string& moved_to,
                                  bool is_pinned) {
  std::vector<KeyRecord> records;
  for (const Key& key : keys) records.push_back({key, epoch, moved_to, is_pinned});
  return records;
}

/// Begins a transaction that holds the keys' locks, and makes sure that the source still has them.
void lock_keys(Connection& source, const Move& move, Dialect dialect) {
  Steps steps = defer_constraints(dialect);
  append_key_locks(steps, dialect, move.keys);
  steps.emplace_back(Shard::select_records(move.keys));
  const Result records = source.run(steps, Begin::Write).back();
  for (size_t row = 0; row < records.size(); ++row) {
    const KeyRecord record = Shard::record_in(records.row(row));
    const int64_t epoch = move.epochs[std::ranges::find(move.keys, record.key) - move.keys.begin()];
    if (record.epoch > epoch && !record.moved_to.empty())
      fail(Fault::Stale, "key " + record.key.text() + " has moved meanwhile");
  }
}

/// From the table `first` on, children first. A foreign key must not take other keys' rows along.
void delete_rows(Connection& connection, std::span<const Table> tables, size_t first,
                 std::span<const Key> keys, Dialect dialect) {
  Steps checks;
  std::vector<std::string> messages;
  Steps deletions;
  for (size_t i = tables.size(); i-- > first;) {
    const Rows rows(tables[i], keys, dialect);
    for (auto& [query, message] : rows.outside_references(tables)) {
      checks.emplace_back(std::move(query));
      messages.push_back(std::move(message));
    }
    deletions.emplace_back(rows.deletion());
  }
  const std::vector<Result> found = checks.empty() ? std::vector<Result>() : connection.run(checks);
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i].empty()) fail(Fault::Inconsistent, messages[i]);
  }
  const size_t count = deletions.size();
  std::ranges::move(probe_rows(tables.subspan(first), keys, dialect), std::back_inserter(deletions));
  const std::vector<Result> results = connection.run(deletions);
  if (has_any_row(std::span(results).subspan(count)))
    fail(Fault::Inconsistent, "rows of the key are left after it was deleted, as by a trigger");
}

void finish(Maintenance& maintenance, JournalEntry& entry) {
  const size_t source = maintenance.place_of(entry.source);
  if (entry.stage == Stage::CutOver) {
    publish(maintenance, maintenance.place_of(entry.target),
            records_of(entry.keys, entry.epoch, "", entry.is_pinned), {entry.deletion()});
    maintenance.commit(source, {entry.reach(Stage::Publish)});
    maintenance.step_done(name_of(entry.stage));
  }
  maintenance.commit(source, {entry.reach(Stage::Retire), trim_journal()});
  maintenance.step_done(name_of(entry.stage));
}

class Mover {
 public:
  Mover(Maintenance& maintenance, const Move& move, JournalEntry& entry)
      : maintenance_(maintenance),
        move_(move),
        entry_(entry),
        dialect_(maintenance.cluster.dialect),
        tables_(maintenance.schema(move.source).sharded_tables(maintenance.cluster.config, entry.source)),
        copied_(tables_.size()) {}

  void run() {
    record(entry_.insertion());
    Steps opening = defer_constraints(dialect_);
    std::ranges::move(probe_rows(tables_, move_.keys, dialect_), std::back_inserter(opening));
    if (has_any_row(target_->run(opening, Begin::Write)))
      fail_at(entry_.target, Fault::Inconsistent, "it has rows of a key that it does not own; see verify");
    source_->run({}, Begin::Snapshot);
    copy(0);
    source_->roll_back();
    record(entry_.reach(Stage::Copy));
    verify(0);
    record(entry_.reach(Stage::Verify));
    cut_over();
  }

 private:
  Rows rows(size_t table) const { return {tables_[table], move_.keys, dialect_}; }

  void record(Sql change) {
    maintenance_.commit(*source_, {std::move(change)});
    maintenance_.step_done(name_of(entry_.stage));
  }

  void copy(size_t first) {
    for (size_t table = first; table < tables_.size(); ++table)
      copied_[table] = rows(table).copy(*source_, *target_);
  }

  void verify(size_t first) {
    for (size_t table = first; table < tables_.size(); ++table) {
      if (rows(table).digest(*target_) == copied_[table]) continue;
      fail_at(entry_.target, Fault::Inconsistent,
              "the rows of " + tables_[table].name +
                  " differ after the copy, as by a trigger or another type of column");
    }
  }

  void cut_over() {
    maintenance_.await_readers();
    lock_keys(*source_, move_, dialect_);
    size_t changed = 0;
    while (changed < tables_.size() && rows(changed).digest(*source_) == copied_[changed]) ++changed;
    if (changed < tables_.size()) {
      delete_rows(*target_, tables_, changed, move_.keys, dialect_);
      copy(changed);
      verify(0);
    }
    delete_rows(*source_, tables_, 0, move_.keys, dialect_);
    maintenance_.commit(*target_, {entry_.insertion()}, mark_of(entry_.id));
    maintenance_.step_done("copy committed");
    maintenance_.commit(*source_,
                        {put_records(dialect_, records_of(move_.keys, entry_.epoch, entry_.target, false)),
                         entry_.reach(Stage::CutOver)},
                        -mark_of(entry_.id));
    maintenance_.step_done(name_of(entry_.stage));
  }

  Maintenance& maintenance_;
  const Move& move_;
  JournalEntry& entry_;
  Dialect dialect_;
  std::vector<Table> tables_;
  std::vector<Digest> copied_;
  Session source_ = maintenance_.shard(move_.source).borrow(Role::Mover);
  Session target_ = maintenance_.shard(move_.target).borrow(Role::Mover);
};

/// True if the move turns out to be done.
bool clean_up(Maintenance& maintenance, const Move& move, int64_t id) {
  try {
    // A commit whose answer was lost may still be on its way.
    maintenance.fence();
    for (JournalEntry& entry : open_entries(maintenance.shard(move.source))) {
      if (entry.id == id) return settle_move(maintenance, std::move(entry));
    }
  } catch (const ShardError& error) {
    // The successor's work is then what the move ran into.
    if (error.fault() == Fault::LeaseLost) throw;
    maintenance.exclude(move.source, error);
    maintenance.exclude(move.target, error);
  }
  return false;
}

}  // namespace

Move move_of(size_t source, size_t target, std::span<const Owned> keys) {
  Move move{source, target};
  for (const auto& [key, epoch] : keys) {
    move.keys.push_back(key);
    move.epochs.push_back(epoch);
  }
  return move;
}

void run_move(Maintenance& maintenance, const Move& move) {
  maintenance.require_same_schema(move.source, move.target);
  maintenance.announce_moves();
  for (int attempts_left = 5;; --attempts_left) {
    JournalEntry entry{maintenance.next_move_id(),
                       maintenance.name(move.source),
                       maintenance.name(move.target),
                       Stage::Claim,
                       next_epoch(maintenance, move),
                       move.is_pinned,
                       move.keys};
    try {
      Mover(maintenance, move, entry).run();
      finish(maintenance, entry);
      break;
    } catch (const ShardError& error) {
      if (error.fault() == Fault::LeaseLost) throw;
      if (clean_up(maintenance, move, entry.id)) break;
      if (error.fault() != Fault::Contention || attempts_left == 1) throw;
    }
  }
  maintenance.report.keys_moved += move.keys.size();
}

std::vector<Key> reassign(Maintenance& maintenance, Move move) {
  const Dialect dialect = maintenance.cluster.dialect;
  const std::vector<Table>& tables = maintenance.sharded_tables();
  maintenance.await_readers();
  const int64_t epoch = next_epoch(maintenance, move);
  std::vector<Key> conflicts;
  {
    const Session source = maintenance.shard(move.source).borrow(Role::Mover);
    lock_keys(*source, move, dialect);
    const auto has_rows = [&](std::span<const Key> keys) {
      return has_any_row(source->run(probe_rows(tables, keys, dialect)));
    };
    if (has_rows(move.keys)) {
      std::ranges::copy_if(move.keys, std::back_inserter(conflicts),
                           [&](const Key& key) { return has_rows({&key, 1}); });
      std::erase_if(move.keys, [&](const Key& key) { return std::ranges::count(conflicts, key) != 0; });
    }
    if (move.keys.empty()) return conflicts;
    maintenance.commit(
        *source, {put_records(dialect, records_of(move.keys, epoch, maintenance.name(move.target), false))});
  }
  publish(maintenance, move.target, records_of(move.keys, epoch, "", false));
  return conflicts;
}

void pin(Maintenance& maintenance, const Key& key, Route owner) {
  const Move move{owner.shard, owner.shard, {key}, {owner.epoch}};
  const std::vector<KeyRecord> records = records_of(move.keys, next_epoch(maintenance, move), "", true);
  {
    const Session session = maintenance.shard(owner.shard).borrow(Role::Mover);
    lock_keys(*session, move, maintenance.cluster.dialect);
    maintenance.commit(*session, {put_records(maintenance.cluster.dialect, records)});
  }
  publish(maintenance, owner.shard, records);
}

void publish(Maintenance& maintenance, size_t owner, std::span<const KeyRecord> records, const Steps& also) {
  const Dialect dialect = maintenance.cluster.dialect;
  Steps steps = also;
  steps.emplace_back(put_records(dialect, records));
  maintenance.commit(owner, steps);
  Request entries;
  std::map<size_t, std::vector<KeyRecord>> pointers;
  for (const KeyRecord& record : records) {
    entries.writes.push_back(
        {fields::kKey + record.key.text(), Claim{maintenance.name(owner), record.epoch}.to_text()});
    const size_t home = maintenance.view().is_hashed() ? maintenance.topology().base_home(record.key) : owner;
    if (home != owner && maintenance.can_use(home))
      pointers[home].push_back({record.key, record.epoch, maintenance.name(owner)});
  }
  // These only shorten the chain of tombstones.
  for (const auto& [home, tombstones] : pointers)
    maintenance.commit(home, {put_records(dialect, tombstones)});
  maintenance.lease.write(std::move(entries));
}

bool settle_move(Maintenance& maintenance, JournalEntry entry) {
  if (entry.stage >= Stage::CutOver) {
    finish(maintenance, entry);
    return true;
  }
  Shard& target = maintenance.shard(maintenance.place_of(entry.target));
  if (std::ranges::count(open_entries(target), entry.id, &JournalEntry::id) != 0) {
    const std::vector<Table>& tables = maintenance.sharded_tables();
    const Session session = target.borrow(Role::Mover);
    session->run(defer_constraints(target.dialect()), Begin::Write);
    delete_rows(*session, tables, 0, entry.keys, target.dialect());
    maintenance.commit(*session, {entry.deletion()}, -mark_of(entry.id));
    maintenance.step_done("copy deleted");
  }
  maintenance.commit(maintenance.place_of(entry.source), {entry.reach(Stage::Undone)});
  return false;
}

}  // namespace skerry::shard
