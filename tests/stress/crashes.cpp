// Crashes on a simulated disk.
//
// A life opens a disk, works on it under injected failures, and closes it. All along, it takes images of what
// a crash would leave. Each image is recovered and compared with the model, and one of them starts the next
// life, so that the leavings of several crashes pile up.

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "stress/model.h"
#include "support/simulated_disk.h"
#include "support/sql.h"

namespace skerry::stress {
namespace {

using test::PowerLoss;
using test::SimulatedDisk;
using Action = SimulatedDisk::Action;
using State = std::shared_ptr<const Model>;

constexpr const char* kFile = "db";
constexpr const char* kLog = "db-log";

constexpr const char* kLogCommit = "during a log commit";
constexpr const char* kCheckpoint = "during a checkpoint";
constexpr const char* kBulkCommit = "during a bulk commit";
constexpr const char* kVacuum = "during VACUUM";
constexpr const char* kClosing = "during closing";
constexpr const char* kCreation = "during creation";
constexpr const char* kRecovery = "during recovery";
constexpr const char* kFailure = "during a statement that failed";
constexpr const char* kRest = "at rest";

/// The states that a crash may leave.
struct Promise {
  /// From the newest that must survive a power loss, to the newest acknowledged.
  std::vector<State> committed;
  /// Commits that are under way, or whose failure left their outcome open.
  std::vector<State> in_doubt;

  const State& newest() const { return committed.back(); }
};

struct Crash {
  std::shared_ptr<SimulatedDisk> disk;
  Promise promise;
  bool is_power_loss = false;
  std::string_view phase;
};

/// What is promised once `crash` has been recovered to `found`. Throws if that state is not allowed.
Promise promise_after(const Crash& crash, const Model& found) {
  const auto is_found = [&](const State& state) { return *state == found; };
  const Promise& before = crash.promise;
  const bool is_allowed =
      std::ranges::any_of(before.in_doubt, is_found) ||
      (crash.is_power_loss ? std::ranges::any_of(before.committed, is_found) : is_found(before.newest()));
  if (!is_allowed) {
    throw std::runtime_error(fmt::format("found {}, which is no allowed state; the last acknowledged is {}",
                                         found.summary(), before.newest()->summary()));
  }
  Promise after;
  if (!crash.is_power_loss) after.committed = before.committed;
  after.committed.push_back(std::make_shared<const Model>(found));
  return after;
}

class Life {
 public:
  /// Adds to `crashes` an image at about one in `rarity` of its syncs, and at fewer of its other changes.
  Life(const Crash& start, const txn::EngineOptions& options, Random& random, uint64_t rarity,
       std::vector<Crash>& crashes)
      : start_(start),
        disk_(start.disk->after_process_crash()),
        options_(options),
        random_(random),
        rarity_(rarity),
        crashes_(crashes),
        promise_(start.promise) {
    disk_->before = [this](Action action, const std::string& path) { observe(action, path); };
  }
  Life(const Life&) = delete;
  Life& operator=(const Life&) = delete;
  ~Life() { disk_->before = nullptr; }

  void recover(bool has_faults) {
    // Until it is known what the power loss took, a further crash may show the same.
    if (start_.is_power_loss) std::ranges::copy(promise_.committed, std::back_inserter(promise_.in_doubt));
    phase_ = disk_->identity(kFile).empty() ? kCreation : disk_->identity(kLog).empty() ? kRest : kRecovery;
    const auto open = [&] { connection_ = connect(disk_, kFile, options_); };
    if (has_faults && random_.one_in(4)) plant_fault();
    if (!attempt(open)) open();
    const Model found = read_model(*connection_);
    test::require_rows(*connection_, "PRAGMA integrity_check", "ok");
    promise_ = promise_after(start_, found);
  }

  void work(int64_t steps) {
    // VACUUM would wait in vain for this thread's own reader.
    connection_->execute("PRAGMA busy_timeout = 0");
    const uint64_t full_in_four = random_.pick({0, 2, 4});
    // Two failures in a row are most likely the engine's refusal to write, which lasts until it is closed.
    for (int failures = 0; steps > 0 && failures < 2; --steps) {
      if (random_.one_in(12)) switch_reader();
      if (random_.one_in(8)) plant_fault();
      const bool has_succeeded = random_.one_in(7) ? maintain() : commit(random_.word() % 4 < full_in_four);
      failures = has_succeeded ? 0 : failures + 1;
      if (!has_succeeded && read_model(*connection_) != *promise_.newest())
        throw std::runtime_error("a failed statement changed the database");
      phase_ = kRest;
      if (random_.one_in(rarity_ * 2)) take_image();
    }
    if (reader_) switch_reader();
  }

  void close() {
    phase_ = kClosing;
    if (random_.one_in(4)) plant_fault();
    connection_.reset();
    disk_->heal();
    phase_ = kRest;
    take_image();
  }

  size_t failures() const { return disk_->failures(); }

 private:
  void observe(Action action, const std::string& path) {
    if (action == Action::Read) return;
    if (phase_ == kBulkCommit || phase_ == kLogCommit || (phase_ == kCheckpoint && has_written_log_)) {
      has_written_log_ |= path == kLog;
      if (has_written_log_ && !path.empty()) phase_ = path == kLog ? kLogCommit : kCheckpoint;
    }
    // These two sync so often that they would crowd out the rest.
    const uint64_t rarity = phase_ == kBulkCommit || phase_ == kVacuum ? rarity_ * 2 : rarity_;
    if (random_.one_in(action == Action::Write ? rarity * 6 : rarity)) take_image();
  }

  void take_image() {
    if (random_.one_in(4)) {
      crashes_.push_back({disk_->after_process_crash(), promise_, false, phase_});
      return;
    }
    using Grain = PowerLoss::Grain;
    const PowerLoss loss{random_.pick({0.0, 0.2, 0.5, 0.8, 0.97}),
                         random_.pick({Grain::Write, Grain::Sector, Grain::Byte}), random_.one_in(2),
                         random_.word()};
    crashes_.push_back({disk_->after_power_loss(loss), promise_, true, phase_});
  }

  void plant_fault() {
    const int64_t successes = random_.below(random_.pick({1, 4, 12}));
    const Action action = random_.pick({Action::Read, Action::Write, Action::Sync});
    if (random_.one_in(4)) {
      disk_->fill_up_after(successes);
    } else {
      disk_->fail_after(action, successes, random_.word());
    }
  }

  /// False if the disk made it fail. Any other failure is thrown.
  template <typename Work>
  bool attempt(const Work& work) {
    const std::optional<Error> error = test::error_from(work);
    disk_->heal();
    if (!error) return true;
    if (disk_->failures() == 0 || (error->code() != ErrorCode::Io && error->code() != ErrorCode::Full))
      throw Error(*error);
    was_full_ = error->code() == ErrorCode::Full;
    if (connection_) roll_back_if_open(*connection_);
    return false;
  }

  bool maintain() {
    has_written_log_ = false;
    phase_ = random_.pick({kVacuum, kCheckpoint});
    return attempt([&] { connection_->execute(phase_ == kVacuum ? "VACUUM" : "PRAGMA wal_checkpoint"); });
  }

  bool commit(bool is_full) {
    const auto next = std::make_shared<Model>(*promise_.newest());
    const std::string script = random_transaction(*next, random_);
    connection_->execute(is_full ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    promise_.in_doubt.push_back(next);
    const size_t first_image = crashes_.size();
    // It counts as a bulk commit unless it turns out to write to the log.
    phase_ = kBulkCommit;
    has_written_log_ = false;
    const bool has_succeeded = attempt([&] { connection_->execute(script); });
    for (Crash& crash : std::span(crashes_).subspan(first_image)) {
      if (crash.phase == kBulkCommit && (has_written_log_ || !has_succeeded))
        crash.phase = has_succeeded ? kCheckpoint : kFailure;
    }
    // A full disk leaves no doubt, and a transaction that changes nothing has nothing to sync.
    if (has_succeeded ? *next == *promise_.newest() : was_full_) {
      promise_.in_doubt.pop_back();
    } else if (has_succeeded) {
      promise_.in_doubt.clear();
      if (is_full) promise_.committed.clear();
      promise_.committed.push_back(next);
    }
    return has_succeeded;
  }

  /// Starts or ends a reader, whose snapshot keeps space from being reused.
  void switch_reader() {
    if (reader_) {
      if (read_model(*reader_) != *reader_state_) throw std::runtime_error("a reader's snapshot changed");
      reader_.reset();
      return;
    }
    reader_ = connect(disk_, kFile, options_);
    reader_->execute("BEGIN; SELECT count(*) FROM sqlite_schema");
    reader_state_ = promise_.newest();
  }

  const Crash& start_;
  std::shared_ptr<SimulatedDisk> disk_;
  txn::EngineOptions options_;
  Random& random_;
  uint64_t rarity_;
  std::vector<Crash>& crashes_;
  Promise promise_;
  std::string_view phase_;
  bool has_written_log_ = false;
  bool was_full_ = false;
  std::optional<Connection> connection_;
  std::optional<Connection> reader_;
  State reader_state_;
};

std::string describe(const Crash& crash) {
  return fmt::format("{} {}", crash.is_power_loss ? "power loss" : "process crash", crash.phase);
}

template <typename Work>
void with_context(const std::string& context, const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    throw std::runtime_error(context + ": " + error.what());
  }
}

}  // namespace

void check_crashes(const Run& run, Tally& tally) {
  Random random(run.seed);
  txn::EngineOptions options = small_sizes(random);
  options.has_background_thread = false;
  Crash start{std::make_shared<SimulatedDisk>(), {{std::make_shared<const Model>()}, {}}, false, kRest};
  if (!run.control.empty()) start.disk->ignore_syncs_of(run.control == "no-log-sync" ? kLog : kFile);

  for (size_t done = 0; done < run.trials;) {
    std::vector<Crash> crashes;
    with_context("while working after a " + describe(start), [&] {
      Life life(start, options, random, 3, crashes);
      life.recover(true);
      life.work(1 + random.below(30));
      life.close();
      tally.counts["failed reads, writes and syncs"] += life.failures();
    });
    // The last is the closed database, which is the one that follows a failed sync most closely.
    const size_t from_life = crashes.size();
    const size_t next = random.one_in(3) ? from_life - 1 : random.below(from_life);
    // Recovering an image can add more.
    for (size_t i = 0; i < crashes.size() && done < run.trials; ++i) {
      const Crash crash = crashes[i];
      with_context(fmt::format("crash {}, a {}", ++done, describe(crash)),
                   [&] { Life(crash, options, random, 25, crashes).recover(false); });
      ++tally.passed;
      ++tally.counts[fmt::format("crashes {}", crash.phase)];
    }
    start = crashes[next];
  }
}

}  // namespace skerry::stress
