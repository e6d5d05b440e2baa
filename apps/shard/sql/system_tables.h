// The router's tables on each shard, and the statements on them that differ by dialect.

#pragma once

#include <span>
#include <string>

#include "drivers/connection.h"
#include "sql/tokens.h"

namespace skerry::shard {

/// Safe to repeat.
Steps create_system_tables(Dialect dialect);

/// What a router believes as it writes.
struct Guard {
  const Key& key;
  int64_t epoch;
  int64_t fence;
};
/// Shares the key's lock until the transaction ends, and then fails with Fault::Stale if the shard has
/// another fence or a later epoch of the key. Otherwise it records an epoch that is new to the shard.
void append_guard(Steps& steps, Dialect dialect, const Guard& guard);

/// These wait for guarded writes to end, and keep out new ones. An embedded shard has only one writer anyway.
void append_key_locks(Steps& steps, Dialect dialect, std::span<const Key> keys);
void append_all_locks(Steps& steps, Dialect dialect);

/// A shard's word on a key.
struct KeyRecord {
  Key key;
  int64_t epoch;
  /// Empty if the key is here. Otherwise this is a tombstone.
  std::string moved_to{};
  bool is_pinned = false;
};
/// Replaces none with a later epoch.
Sql put_records(Dialect dialect, std::span<const KeyRecord> records);
Sql raise_ceiling(Dialect dialect, const std::string& counter, int64_t ceiling);
Sql put_alias(Dialect dialect, const std::string& alias, const Key& key);

}  // namespace skerry::shard
