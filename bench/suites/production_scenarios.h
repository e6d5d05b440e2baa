#pragma once

#include "harness/fixture.h"

/// Each scenario starts from a loaded, closed database. It throws WrongAnswer for lost or wrong data, and
/// returns its figures with any other condition that was not met.
namespace skerry::bench::production {

inline constexpr size_t kWriters = 4;
inline constexpr size_t kClients = 64;
inline constexpr size_t kPacedReaders = 2;

/// On `users`.
Outcome crash(Fixture& fixture);
Outcome writers(Fixture& fixture);
Outcome soak(Fixture& fixture);

/// On `items`.
Outcome bad_disk(Fixture& fixture);
Outcome clients(Fixture& fixture);
Outcome maintenance(Fixture& fixture);

/// even(id, name, payload, owner) and skewed, where five owners have 80% of the rows. `owner` is indexed.
std::vector<Table> owned_tables(int64_t rows, Random random);
Outcome skew(Fixture& fixture);

/// filtered(id, name, payload, email, score), with the last two indexed.
std::vector<Table> filtered_tables(int64_t rows, Random random);
Outcome filters(Fixture& fixture);

}  // namespace skerry::bench::production
