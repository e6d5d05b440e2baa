#include "shard/races.h"

#include <algorithm>
#include <future>
#include <map>
#include <thread>

#include "admin/move.h"
#include "harness/random.h"
#include "routing/routes.h"

namespace skerry::bench::sharding {
namespace {

using std::chrono::microseconds;

/// A writer is released after one of these. The cutover takes its locks after the second, and has committed
/// at the last.
constexpr std::string_view kGates[] = {"copy", "verify", "copy committed", "cut over"};
constexpr size_t kLockedGate = 2;
constexpr size_t kLastGate = 3;
constexpr size_t kKeysPerMove = 20;
constexpr int64_t kMostDelayUs = 600;
constexpr int64_t kIdsPerKey = 10;
constexpr int64_t kAmount = 100;

/// Amounts, by the id of the order.
using Orders = std::map<int64_t, int64_t>;

struct Racer {
  int64_t key;
  /// A position among the kinds.
  size_t kind;
  size_t gate;
  microseconds delay;
  Orders expected;
  Sql write = {};
  Clock::time_point start = {};
  Clock::time_point end = {};
  std::string shard = {};
};

/// Chooses the write, and applies it to the model.
void plan_write(Racer& racer, WriteKind kind, shard::Engine engine, bool upsert_inserts) {
  const bool inserts = kind == WriteKind::Insert || (kind == WriteKind::Upsert && upsert_inserts);
  const int64_t id = racer.key * kIdsPerKey + (inserts ? 2 : 0);
  if (kind == WriteKind::Delete) {
    racer.write = {"DELETE FROM orders WHERE id = ?", id};
    racer.expected.erase(id);
    return;
  }
  ++racer.expected[id];
  racer.write = kind == WriteKind::Update ? Sql("UPDATE orders SET amount = amount + 1 WHERE id = ?", id)
                                          : new_order(id, racer.key, 1);
  if (kind != WriteKind::Upsert) return;
  racer.write.text += engine == shard::Engine::Mysql
                          ? " ON DUPLICATE KEY UPDATE amount = amount + 1"
                          : " ON CONFLICT (id) DO UPDATE SET amount = orders.amount + 1";
}

void judge(const Orders& expected, const Orders& on_source, const Orders& on_target, Tally& tally) {
  for (const auto& [id, amount] : expected) {
    const auto found = on_target.find(id);
    if (found == on_target.end() || found->second < amount)
      ++tally.lost;
    else if (found->second > amount || on_source.contains(id))
      ++tally.doubled;
  }
  for (const Orders* orders : {&on_source, &on_target}) {
    for (const auto& order : *orders) tally.resurrected += expected.contains(order.first) ? 0 : 1;
  }
}

class Track {
 public:
  Track(const Bed& bed, std::span<const WriteKind> kinds, int64_t first_key, bool is_guarded)
      : tallies(kinds.size()),
        bed_(bed),
        kinds_(kinds),
        next_key_(first_key),
        random_(first_key),
        writers_(bed.cluster({.guards_writes = is_guarded})),
        movers_(bed.cluster({.after_step = [this](std::string_view step) { open_gate(step); }})),
        maintenance_(*movers_, {}, bed.config.timeout) {
    for (size_t place = 0; place < 2; ++place) direct_.push_back(connect(bed.config.shards[place].endpoint));
  }

  void race(size_t keys, size_t source) {
    const shard::Move move = line_up(keys, source);
    gates_ = {};
    opened_ = {};
    std::vector<std::shared_future<void>> signals;
    for (std::promise<void>& gate : gates_) signals.push_back(gate.get_future().share());
    std::vector<std::future<void>> threads;
    for (Racer& racer : racers_) {
      threads.push_back(std::async(std::launch::async, [this, &racer, signal = signals[racer.gate]] {
        signal.get();
        std::this_thread::sleep_for(racer.delay);
        racer.start = Clock::now();
        racer.shard = Router(writers_).write(racer.key, racer.write).shard;
        racer.end = Clock::now();
      }));
    }
    try {
      shard::run_move(maintenance_, move);
    } catch (const std::exception&) {
      // Broken promises end the threads that still wait.
      gates_ = {};
      throw;
    }
    gates_ = {};
    for (std::future<void>& thread : threads) thread.get();
    score(move);
  }

  std::vector<Tally> tallies;

 private:
  /// Gives new keys their rows on the source. The writers then have the route that is about to be stale.
  shard::Move line_up(size_t keys, size_t source) {
    shard::Move move{source, 1 - source};
    std::vector<shard::Write> rows;
    racers_.clear();
    for (; racers_.size() < keys; ++next_key_, ++number_) {
      const int64_t id = next_key_ * kIdsPerKey;
      Racer& racer = racers_.emplace_back(Racer{next_key_,
                                                number_ % kinds_.size(),
                                                number_ / kinds_.size() % std::size(kGates),
                                                microseconds(random_.below(kMostDelayUs)),
                                                {{id, kAmount}, {id + 1, kAmount}}});
      for (const auto& [order, amount] : racer.expected)
        rows.push_back({racer.key, new_order(order, racer.key, amount)});
      plan_write(racer, kinds_[racer.kind], bed_.engine(), random_.below(2) == 0);
      move.keys.emplace_back(racer.key);
    }
    shard::Routes routes(*writers_, move.keys);
    routes.place({}, source);
    for (size_t i = 0; i < keys; ++i) move.epochs.push_back(routes[i].value().epoch);
    // The guard also records a new key on its shard, so the control's rows get one too.
    Router(movers_).batch(rows);
    return move;
  }

  void open_gate(std::string_view step) {
    const auto gate = static_cast<size_t>(std::ranges::find(kGates, step) - std::begin(kGates));
    // A move that meets a deadlock starts again.
    if (gate == std::size(kGates) || opened_[gate] != Clock::time_point()) return;
    opened_[gate] = Clock::now();
    gates_[gate].set_value();
    // Some writers then start before the next step, and some during it.
    std::this_thread::sleep_for(microseconds(kMostDelayUs / 2));
  }

  /// By key. They are deleted too, since the control leaves strays.
  std::map<int64_t, Orders> take_orders(size_t place) {
    const int64_t first = racers_.front().key;
    const int64_t last = racers_.back().key;
    const shard::Steps steps{
        Sql("SELECT account, id, amount FROM orders WHERE account BETWEEN ? AND ?", first, last),
        Sql("DELETE FROM orders WHERE account BETWEEN ? AND ?", first, last)};
    const shard::Result rows = direct_[place]->run(steps, shard::Begin::Write, shard::End::Commit)[0];
    std::map<int64_t, Orders> orders;
    for (size_t row = 0; row < rows.size(); ++row)
      orders[rows.at(row).to_integer()][rows.at(row, 1).to_integer()] = rows.at(row, 2).to_integer();
    return orders;
  }

  void score(const shard::Move& move) {
    std::map<int64_t, Orders> on_source = take_orders(move.source);
    std::map<int64_t, Orders> on_target = take_orders(move.target);
    for (const Racer& racer : racers_) {
      Tally& tally = tallies[racer.kind];
      ++tally.races;
      if (racer.shard == bed_.name(move.source)) ++tally.on_source;
      if (racer.start < opened_[kLastGate] && racer.end > opened_[kLockedGate]) ++tally.overlapping;
      judge(racer.expected, on_source[racer.key], on_target[racer.key], tally);
    }
  }

  const Bed& bed_;
  std::span<const WriteKind> kinds_;
  int64_t next_key_;
  size_t number_ = 0;
  Random random_;
  std::vector<Racer> racers_;
  std::array<std::promise<void>, std::size(kGates)> gates_;
  std::array<Clock::time_point, std::size(kGates)> opened_{};
  std::shared_ptr<shard::Cluster> writers_;
  std::shared_ptr<shard::Cluster> movers_;
  shard::Maintenance maintenance_;
  std::vector<std::unique_ptr<shard::Connection>> direct_;
};

struct Readings {
  double reads = 0;
  double misses = 0;
};

/// Reads without pause while the account moves to and fro.
Readings read_during_moves(const Bed& bed, int64_t account, int moves, bool is_checked) {
  Router mover = bed.router();
  Router reader = bed.router({.checks_reads = is_checked});
  add_accounts(mover, account, 1);
  const size_t home = bed.holder_of(account);
  std::atomic<int64_t> reads = 0;
  std::atomic<bool> is_over = false;
  std::future<int> misses = std::async(std::launch::async, [&] {
    int count = 0;
    for (; !is_over; ++reads) count += reader.read(account, {kReadAccount, account}).size() == 1 ? 0 : 1;
    return count;
  });
  // So many reads earn a lease, and show whether the route was mended.
  const auto let_read = [&] {
    constexpr int64_t kReads = 100;
    for (const int64_t goal = reads + kReads; reads < goal;) {
      if (misses.wait_for(microseconds(kMostDelayUs)) == std::future_status::ready) return;
    }
  };
  try {
    let_read();
    for (int move = 1; move <= moves; ++move) {
      Admin(mover).move(account, bed.name((home + move) % 2));
      let_read();
    }
  } catch (const std::exception&) {
    is_over = true;
    throw;
  }
  is_over = true;
  const int missed = misses.get();
  return {static_cast<double>(reads), static_cast<double>(missed)};
}

}  // namespace

std::string_view name_of(WriteKind kind) {
  constexpr std::string_view kNames[] = {"insert", "update", "upsert", "delete"};
  return kNames[static_cast<size_t>(kind)];
}

void Tally::expect_no_violations() const {
  expect(violations() == 0, fmt::format("{} races left {} rows lost, {} doubled and {} resurrected", races,
                                        lost, doubled, resurrected));
}

std::vector<Tally> race_cutovers(const Bed& bed, std::span<const WriteKind> kinds, int races_per_kind,
                                 int64_t first_key, bool is_guarded) {
  Track track(bed, kinds, first_key, is_guarded);
  const size_t races = kinds.size() * races_per_kind;
  for (size_t done = 0; done < races; done += kKeysPerMove)
    track.race(std::min(kKeysPerMove, races - done), done / kKeysPerMove % 2);
  return track.tallies;
}

Outcome check_write_races(Servers& servers, const RunOptions& options, const std::string& backend,
                          WriteKind kind) {
  const int races = options.is_quick ? 60 : options.is_full ? 10'000 : 1'000;
  const int control_races = std::max<int>(races / 10, kKeysPerMove);
  Bed bed(servers, {backend});
  bed.config.read_lease = {};
  // No writer waits for a connection in place of a lock.
  bed.config.pool_size = kKeysPerMove;
  bed.set_up();
  const Tally tally = race_cutovers(bed, {&kind, 1}, races, 1, true)[0];
  tally.expect_no_violations();
  expect(tally.overlapping != 0 && tally.on_source != 0 && tally.on_source != tally.races,
         "the writes did not fall before, into and after the cutovers");
  bed.verify();
  const Tally control = race_cutovers(bed, {&kind, 1}, control_races, 1 + races, false)[0];
  expect(control.violations() != 0, "the control shows no violation");
  Outcome outcome;
  for (const auto& [name, count] : {std::pair("races", tally.races),
                                    {"on_the_source", tally.on_source},
                                    {"overlapping", tally.overlapping},
                                    {"violations", tally.violations()},
                                    {"control_races", control.races},
                                    {"control_violations", control.violations()}})
    outcome.details.push_back({name, static_cast<double>(count)});
  return outcome;
}

Outcome check_read_races(Servers& servers, const RunOptions& options, const std::string& backend) {
  const int moves = options.is_quick ? 1 : options.is_full ? 50 : 4;
  Bed bed(servers, {backend});
  bed.set_up();
  const Readings checked = read_during_moves(bed, 1, moves, true);
  expect(checked.misses == 0, fmt::format("{} of {} reads missed their row", checked.misses, checked.reads));
  const Readings control = read_during_moves(bed, 2, 1, false);
  expect(control.misses != 0, "the control shows no violation");
  return {.details = {{"moves", static_cast<double>(moves)},
                      {"reads", checked.reads},
                      {"violations", checked.misses},
                      {"control_violations", control.misses}}};
}

}  // namespace skerry::bench::sharding
