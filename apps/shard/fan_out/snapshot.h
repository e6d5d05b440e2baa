// While a key moves, snapshots of two shards can both hold its rows, or neither. So the target adds the
// move's mark to its ledger in the transaction that adds the rows, and the source subtracts it in the one
// that deletes them. Snapshots whose ledgers add up to zero hold each row once.

#pragma once

#include "cluster.h"
#include "key.h"

namespace skerry::shard {

inline constexpr int64_t kLedgerModulus = int64_t{1} << 61;

inline int64_t mark_of(int64_t move) {
  return static_cast<int64_t>(hash_of(std::to_string(move)) % (kLedgerModulus - 1)) + 1;
}

/// Each shard's answer, from such snapshots.
std::vector<Result> query_one_cut(Cluster& cluster, const Sql& sql);

}  // namespace skerry::shard
