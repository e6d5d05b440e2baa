#pragma once

// What the checks of skerry-stress have in common.

#include <cstdint>
#include <map>
#include <random>
#include <string>

#include "io/file_system.h"
#include "skerry/skerry.h"
#include "txn/engine.h"

namespace skerry::stress {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t word() { return engine_(); }
  int64_t below(uint64_t limit) { return static_cast<int64_t>(word() % limit); }
  bool one_in(uint64_t times) { return below(times) == 0; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

/// The trials that one seed stands for.
struct Run {
  uint64_t seed = 0;
  size_t trials = 0;
  /// The fault to plant, which the check must then report. Empty for none.
  std::string control;
};

/// A check ends a run at its first failed trial, by throwing.
struct Tally {
  size_t passed = 0;
  /// What the trials covered, by label.
  std::map<std::string, size_t> counts;
};

void check_crashes(const Run& run, Tally& tally);
void check_bits(const Run& run, Tally& tally);
void check_history(const Run& run, Tally& tally);
void check_kills(const Run& run, Tally& tally);

/// Sizes at which a few rows fill a log generation, and a few dozen are too many for the log.
txn::EngineOptions small_sizes(Random& random);

Connection connect(std::shared_ptr<io::FileSystem> files, const std::string& path,
                   const txn::EngineOptions& options);

/// To a real file that others use too.
Connection connect_shared(const std::string& path, const txn::EngineOptions& options, bool is_full);

/// Whether the transaction has only lost a race.
bool is_retryable(const Error& error);

void roll_back_if_open(Connection& connection);

}  // namespace skerry::stress
