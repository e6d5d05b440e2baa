#pragma once

#include <span>

#include "shard/bed.h"

namespace skerry::bench::sharding {

enum class WriteKind : uint8_t { Insert, Update, Upsert, Delete };
inline constexpr WriteKind kWriteKinds[] = {WriteKind::Insert, WriteKind::Update, WriteKind::Upsert,
                                            WriteKind::Delete};
std::string_view name_of(WriteKind kind);

/// What came of the races of one kind.
struct Tally {
  int violations() const { return lost + doubled + resurrected; }
  /// Throws WrongAnswer if there are any.
  void expect_no_violations() const;

  int races = 0;
  /// Writes that committed on the source, and so had to be carried along.
  int on_source = 0;
  /// Writes that began before the cutover had committed, and ended after the move took their key's lock.
  int overlapping = 0;
  int lost = 0;
  int doubled = 0;
  int resurrected = 0;
};

/// Makes new keys from `first_key` on, and moves them between the first two shards while a thread for each
/// writes to it through another router. Gives a tally for each kind, and leaves no rows.
std::vector<Tally> race_cutovers(const Bed& bed, std::span<const WriteKind> kinds, int races_per_kind,
                                 int64_t first_key, bool is_guarded);

/// The races of one kind of write, and their control.
Outcome check_write_races(Servers& servers, const RunOptions& options, const std::string& backend,
                          WriteKind kind);
/// A reader with a read lease while its key moves, and the control.
Outcome check_read_races(Servers& servers, const RunOptions& options, const std::string& backend);

}  // namespace skerry::bench::sharding
