#pragma once

#include <mutex>
#include <optional>

#include "shard/bed.h"

namespace skerry::bench::sharding {

/// What one operation may ask of others.
struct Calls {
  int directory;
  int round_trips;
};

/// Runs the scenarios of one cluster, and gathers their times, counts and failures.
class Probe {
 public:
  explicit Probe(int repeats) : repeats_(repeats) {}

  /// How often an operation is run, unless it is long.
  int repeats() const { return repeats_; }
  /// Its calls are counted.
  Router router(const Bed& bed) { return Router(bed.cluster({}, observer_)); }

  /// A failure is noted under the name, and the next scenario still runs.
  void scenario(const std::string& name, const std::function<void()>& work);
  /// Times `operation(0)` and so on for the current scenario. Each must make exactly these calls.
  void measure(int times, std::optional<Calls> calls, const std::function<void(int)>& operation);
  /// The two in one.
  void path(const std::string& name, int times, Calls calls, const std::function<void(int)>& operation) {
    scenario(name, [&] { measure(times, calls, operation); });
  }
  /// The same for one piece of maintenance, which the router does not trace by itself.
  void measure_admin(const std::function<void()>& operation, std::optional<Calls> calls = {});

  Outcome finish();

 private:
  void add(const shard::Timing& timing);

  int repeats_;
  std::mutex mutex_;
  shard::Timing sum_;
  shard::Observer observer_ = [this](const shard::Timing& timing) { add(timing); };
  std::string scenario_;
  double scenarios_ = 0;
  Outcome outcome_;
};

}  // namespace skerry::bench::sharding
