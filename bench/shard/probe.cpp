#include "shard/probe.h"

#include <algorithm>

namespace skerry::bench::sharding {

void Probe::add(const shard::Timing& timing) {
  const std::lock_guard lock(mutex_);
  sum_.directory += timing.directory;
  sum_.placement += timing.placement;
  sum_.prepare += timing.prepare;
  sum_.execute += timing.execute;
  sum_.directory_calls += timing.directory_calls;
  sum_.round_trips += timing.round_trips;
}

void Probe::scenario(const std::string& name, const std::function<void()>& work) {
  scenario_ = name;
  ++scenarios_;
  try {
    work();
  } catch (const std::exception& error) {
    outcome_.message += fmt::format("{}{}: {}", outcome_.message.empty() ? "" : "; ", name, error.what());
  }
}

void Probe::measure(int times, std::optional<Calls> calls, const std::function<void(int)>& operation) {
  std::vector<std::pair<double, shard::Timing>> runs;
  for (int i = 0; i < times; ++i) {
    sum_ = {};
    const Clock::time_point start = Clock::now();
    operation(i);
    runs.emplace_back(elapsed_ns(start), sum_);
    if (!calls) continue;
    expect_equal(sum_.directory_calls, calls->directory, "the number of directory calls");
    expect_equal(sum_.round_trips, calls->round_trips, "the number of round trips");
  }
  // The phases are those of the median run, so that they add up.
  std::ranges::sort(runs, {}, &std::pair<double, shard::Timing>::first);
  const auto& [time_ns, timing] = runs[(runs.size() - 1) / 2];
  outcome_.details.push_back({scenario_ + "_ns", time_ns});
  for (const auto& [part, value] :
       std::initializer_list<std::pair<const char*, int64_t>>{{"directory_ns", timing.directory.count()},
                                                              {"placement_ns", timing.placement.count()},
                                                              {"prepare_ns", timing.prepare.count()},
                                                              {"execute_ns", timing.execute.count()},
                                                              {"directory_calls", timing.directory_calls},
                                                              {"round_trips", timing.round_trips}})
    outcome_.details.push_back({scenario_ + ": " + part, static_cast<double>(value)});
}

void Probe::measure_admin(const std::function<void()>& operation, std::optional<Calls> calls) {
  measure(1, calls, [&](int) {
    const shard::Trace trace(observer_, "maintenance");
    operation();
  });
}

Outcome Probe::finish() {
  if (!outcome_.message.empty()) return {Status::Wrong, outcome_.message};
  outcome_.details.insert(outcome_.details.begin(), {"scenarios", scenarios_});
  return outcome_;
}

}  // namespace skerry::bench::sharding
