#include "sql/system_tables.h"

#include <fmt/format.h>

#include <set>

#include "key.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

/// The first half of each of PostgreSQL's advisory locks: "Skry".
constexpr int32_t kLockClass = 0x536B7279;

constexpr std::string_view kTables[] = {
    R"(skerry_state(one INTEGER PRIMARY KEY, name {text} NOT NULL, generation BIGINT NOT NULL, fence BIGINT
         NOT NULL,
         lease BIGINT NOT NULL, is_moving INTEGER NOT NULL, version BIGINT NOT NULL, ledger BIGINT NOT NULL,
         topology {text} NOT NULL))",
    R"(skerry_keys(shard_key {key} PRIMARY KEY, epoch BIGINT NOT NULL, moved_to {key},
         is_pinned INTEGER NOT NULL{tombstone_index}))",
    "skerry_aliases(alias {key} PRIMARY KEY, shard_key {key} NOT NULL{alias_index})",
    R"(skerry_moves(id BIGINT PRIMARY KEY, source {text} NOT NULL, target {text} NOT NULL, step {text} NOT
         NULL,
         epoch BIGINT NOT NULL, is_pinned INTEGER NOT NULL, shard_keys {text} NOT NULL))",
    "skerry_counters(name {key} PRIMARY KEY, ceiling BIGINT NOT NULL)",
    "skerry_schema(number BIGINT PRIMARY KEY, statement {text} NOT NULL)"};

// Each statement of the function takes a new snapshot, so the check sees whatever held the lock before.
constexpr std::string_view kPostgresqlGuard = R"(
CREATE OR REPLACE FUNCTION skerry_guard(the_key text, slot int, the_epoch bigint, the_fence bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE known bigint;
BEGIN
  IF pg_advisory_xact_lock_shared({}, slot) IS NOT NULL THEN
    SELECT (SELECT epoch FROM skerry_keys WHERE shard_key = the_key) INTO known FROM skerry_state WHERE fence = the_fence;
  END IF;
  IF NOT FOUND OR known > the_epoch THEN
    RAISE check_violation USING MESSAGE = 'stale route';
  ELSIF the_epoch > coalesce(known, 0) THEN
    INSERT INTO skerry_keys VALUES (the_key, the_epoch, NULL, 0) ON CONFLICT (shard_key)
      DO UPDATE SET epoch = the_epoch, moved_to = NULL, is_pinned = 0 WHERE skerry_keys.epoch < the_epoch;
  END IF;
END $$)";

// MySQL's named locks outlive a transaction, so rows stand in for them.
constexpr char kMysqlGuard[] = R"(
CREATE PROCEDURE IF NOT EXISTS skerry_guard(the_key VARBINARY(320), the_slot INT, the_epoch BIGINT, the_fence BIGINT)
SQL SECURITY INVOKER BEGIN
  DECLARE known, locked BIGINT;
  SELECT slot INTO locked FROM skerry_locks WHERE slot = the_slot LOCK IN SHARE MODE;
  SELECT coalesce(k.epoch, 0) INTO known FROM skerry_state AS s LEFT JOIN skerry_keys AS k ON k.shard_key = the_key
    WHERE s.fence = the_fence;
  IF locked IS NULL OR known IS NULL OR known > the_epoch THEN
    SIGNAL SQLSTATE '23000' SET MESSAGE_TEXT = 'stale route';
  ELSEIF the_epoch > known THEN
    INSERT INTO skerry_keys VALUES (the_key, the_epoch, NULL, 0) ON DUPLICATE KEY UPDATE
      moved_to = IF(epoch < the_epoch, NULL, moved_to), is_pinned = IF(epoch < the_epoch, 0, is_pinned),
      epoch = greatest(epoch, the_epoch);
  END IF;
END)";

}  // namespace

Steps create_system_tables(Dialect dialect) {
  const bool is_mysql = dialect == Dialect::Mysql;
  const char* key = is_mysql                         ? "VARBINARY(320)"
                    : dialect == Dialect::Postgresql ? R"(TEXT COLLATE "C")"
                                                     : "TEXT";
  Steps steps;
  const auto add = [&](std::string sql) { steps.push_back(Step(std::move(sql)).once()); };
  for (const std::string_view table : kTables) {
    add("CREATE TABLE IF NOT EXISTS " +
        fmt::format(fmt::runtime(table), fmt::arg("key", key),
                    fmt::arg("text", is_mysql ? "LONGBLOB" : "TEXT"),
                    fmt::arg("tombstone_index", is_mysql ? ", INDEX (moved_to)" : ""),
                    fmt::arg("alias_index", is_mysql ? ", INDEX (shard_key)" : "")) +
        (is_mysql                     ? " ENGINE = InnoDB"
         : dialect == Dialect::Sqlite ? " WITHOUT ROWID"
                                      : ""));
  }
  if (is_mysql) {
    add("CREATE TABLE IF NOT EXISTS skerry_locks(slot INT PRIMARY KEY) ENGINE = InnoDB");
    std::string slots = "INSERT IGNORE INTO skerry_locks VALUES (0)";
    for (int64_t slot = 1; slot < kLockSlots; ++slot) slots += fmt::format(", ({})", slot);
    add(slots);
    add(kMysqlGuard);
    return steps;
  }
  add("CREATE INDEX IF NOT EXISTS skerry_tombstones ON skerry_keys(moved_to) WHERE moved_to IS NOT NULL");
  add("CREATE INDEX IF NOT EXISTS skerry_aliases_by_key ON skerry_aliases(shard_key)");
  if (dialect == Dialect::Postgresql) add(fmt::format(fmt::runtime(kPostgresqlGuard), kLockClass));
  return steps;
}

void append_guard(Steps& steps, Dialect dialect, const Guard& guard) {
  const std::string& key = guard.key.text();
  if (dialect != Dialect::Sqlite) {
    const char* call =
        dialect == Dialect::Mysql ? "CALL skerry_guard(?, ?, ?, ?)" : "SELECT skerry_guard(?, ?, ?, ?)";
    steps.push_back(
        Step({call, key, slot_of(guard.key), guard.epoch, guard.fence}).refusing_with(Fault::Stale));
    return;
  }
  // The NOT NULL constraint raises the error.
  steps.push_back(Step({"UPDATE skerry_state SET fence = NULL WHERE fence <> ? OR "
                        "(SELECT epoch FROM skerry_keys WHERE shard_key = ?) > ?",
                        guard.fence, key, guard.epoch})
                      .refusing_with(Fault::Stale));
  if (guard.epoch == 0) return;
  steps.emplace_back(
      Sql("INSERT INTO skerry_keys VALUES (?, ?, NULL, 0) ON CONFLICT (shard_key) DO UPDATE "
          "SET epoch = excluded.epoch, moved_to = NULL, is_pinned = 0 WHERE epoch < excluded.epoch",
          key, guard.epoch));
}

void append_key_locks(Steps& steps, Dialect dialect, std::span<const Key> keys) {
  if (dialect == Dialect::Sqlite) return;
  // All who take several take them in ascending order, so they cannot deadlock.
  std::set<int64_t> slots;
  for (const Key& key : keys) slots.insert(slot_of(key));
  for (const int64_t slot : slots) {
    steps.emplace_back(dialect == Dialect::Mysql
                           ? Sql("SELECT slot FROM skerry_locks WHERE slot = ? FOR UPDATE", slot)
                           : Sql("SELECT pg_advisory_xact_lock(?::int, ?::int)", kLockClass, slot));
  }
}

void append_all_locks(Steps& steps, Dialect dialect) {
  if (dialect == Dialect::Mysql) steps.emplace_back("SELECT slot FROM skerry_locks ORDER BY slot FOR UPDATE");
  if (dialect != Dialect::Postgresql) return;
  steps.emplace_back(
      Sql("SELECT count(pg_advisory_xact_lock(?::int, slot)) FROM generate_series(0, ?::int) AS slot",
          kLockClass, kLockSlots - 1));
}

Sql put_records(Dialect dialect, std::span<const KeyRecord> records) {
  std::vector<Sql> rows;
  for (const KeyRecord& record : records) {
    rows.emplace_back("(?, ?, ?, ?)", record.key.text(), record.epoch,
                      record.moved_to.empty() ? ValueView() : ValueView(record.moved_to), record.is_pinned);
  }
  return "INSERT INTO skerry_keys VALUES " + join(rows) +
         (dialect == Dialect::Mysql
              ? " ON DUPLICATE KEY UPDATE moved_to = IF(epoch <= VALUES(epoch), VALUES(moved_to), moved_to), "
                "is_pinned = IF(epoch <= VALUES(epoch), VALUES(is_pinned), is_pinned), epoch = "
                "greatest(epoch, VALUES(epoch))"
              : " ON CONFLICT (shard_key) DO UPDATE SET epoch = excluded.epoch, moved_to = "
                "excluded.moved_to, "
                "is_pinned = excluded.is_pinned WHERE skerry_keys.epoch <= excluded.epoch");
}

Sql raise_ceiling(Dialect dialect, const std::string& counter, int64_t ceiling) {
  return Sql("INSERT INTO skerry_counters VALUES (?, ?)", counter, ceiling) +
         (dialect == Dialect::Mysql ? " ON DUPLICATE KEY UPDATE ceiling = greatest(ceiling, VALUES(ceiling))"
                                    : " ON CONFLICT (name) DO UPDATE SET ceiling = excluded.ceiling WHERE "
                                      "skerry_counters.ceiling < excluded.ceiling");
}

Sql put_alias(Dialect dialect, const std::string& alias, const Key& key) {
  // An update that changes nothing still locks the row.
  return Sql("INSERT INTO skerry_aliases VALUES (?, ?)", alias, key.text()) +
         (dialect == Dialect::Mysql
              ? " ON DUPLICATE KEY UPDATE alias = alias"
              : " ON CONFLICT (alias) DO UPDATE SET shard_key = skerry_aliases.shard_key");
}

}  // namespace skerry::shard
