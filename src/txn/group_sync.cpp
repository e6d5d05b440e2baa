#include "txn/group_sync.h"

#include <algorithm>
#include <thread>

#include "io/process.h"

namespace skerry::txn {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::nanoseconds kLongestGathering = std::chrono::milliseconds(1);
constexpr std::chrono::milliseconds kLeaderPatience{50};

// Those whom the last sync released are about to commit again. Starting without them would leave two groups
// taking turns, each half the size.
void lead(GroupSync& group, const std::function<void()>& sync) {
  const uint32_t served = group.commits_served.load();
  const auto deadline =
      Clock::now() + std::min(std::chrono::nanoseconds(group.last_sync_ns.load() / 2), kLongestGathering);
  while (group.commits.load() - served < group.recent_committers.load() && Clock::now() < deadline)
    std::this_thread::yield();

  const uint32_t covered = group.commits.load();
  const auto start = Clock::now();
  sync();
  group.last_sync_ns.store(std::chrono::nanoseconds(Clock::now() - start).count());
  group.recent_committers.store(group.commits.load() - served);
  group.commits_served.store(covered);
}

}  // namespace

void sync_in_group(Control& control, storage::LogPosition position, const std::function<void()>& sync) {
  GroupSync& group = control->group_sync;
  auto waiting_since = Clock::now();
  for (bool suspects_leader = false;;) {
    const uint32_t round = group.round.load();
    if (control->visible.load() >= position) return;
    if (suspects_leader ? control.lock(group.leader, std::chrono::milliseconds(0))
                        : control.try_lock(group.leader)) {
      const std::unique_ptr<GroupSync, void (*)(GroupSync*)> ending(&group, [](GroupSync* ended) {
        Control::unlock(ended->leader);
        ++ended->round;
        if (ended->has_sleepers.exchange(0) != 0) io::wake_all(ended->round);
      });
      if (control->visible.load() < position) lead(group, sync);
      return;
    }
    group.has_sleepers.store(1);
    io::wait_on(group.round, round, kLivenessInterval);
    suspects_leader = group.round.load() == round;
    if (!suspects_leader) waiting_since = Clock::now();
    // A leader may be alive but stopped. Anyone can sync without the role, which only saves work.
    if (Clock::now() - waiting_since >
        std::max<std::chrono::nanoseconds>(kLeaderPatience,
                                           std::chrono::nanoseconds(4 * group.last_sync_ns.load()))) {
      sync();
      return;
    }
  }
}

}  // namespace skerry::txn
