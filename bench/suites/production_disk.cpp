// The bad-disk scenario.

#include "harness/disk_faults.h"
#include "harness/histogram.h"
#include "suites/oltp_tables.h"
#include "suites/production_checks.h"
#include "suites/production_scenarios.h"

namespace skerry::bench::production {
namespace {

constexpr uint64_t kMinOperations = 50;
/// An engine that meets no failure in this many commits is not using the calls that are intercepted.
constexpr uint64_t kMaxUnharmedOperations = 5'000;
constexpr int kMaxAttempts = 200;
constexpr double kMaxSlowdown = 2;

/// An application that reads a row and then updates it. After a failure it tries again, and after a second
/// in a row it opens the database anew.
class Client {
 public:
  /// Without `faults`, no error is forgiven.
  Client(Fixture& fixture, const DiskFaults* faults) : fixture_(fixture), faults_(faults) {}

  void read_and_update(int64_t id) {
    const Clock::time_point start = Clock::now();
    Table& table = fixture_.table();
    persist([&] { reader_->read(id); });
    table.update(id);
    // A commit that reported failure may yet have been stored, so this is safe to repeat.
    persist([&] { update_->run({table.cell(id, oltp::kPayload), id}, {}); });
    latencies.add(elapsed_ns(start));
  }

  Histogram latencies;
  uint64_t errors = 0;
  uint64_t reopenings = 0;

 private:
  template <typename Work>
  void persist(Work work) {
    for (int attempt = 1;; ++attempt) {
      try {
        if (!update_) {
          reader_.emplace(fixture_.driver(), fixture_.table());
          update_.emplace(fixture_.driver(), "UPDATE items SET payload = ? WHERE id = ?");
        }
        work();
        return;
      } catch (const WrongAnswer&) {
        throw;
      } catch (const std::runtime_error&) {
        // Any kind of error will do, since SQLite reports a failed read as corruption.
        if (faults_ == nullptr || faults_->failed() == 0 || attempt == kMaxAttempts) throw;
        ++errors;
      }
      if (attempt == 1) continue;
      reader_.reset();
      update_.reset();
      fixture_.close();
      ++reopenings;
    }
  }

  Fixture& fixture_;
  const DiskFaults* faults_;
  std::optional<RowReader> reader_;
  std::optional<Query> update_;
};

/// Runs one client on a freshly opened database, closes it, and returns the median time of an operation.
double run_phase(Fixture& fixture, const DiskFaults* faults, Outcome& outcome) {
  const std::string name = faults != nullptr ? "faulty" : "quiet";
  Random random = Random(fixture.options().seed).fork(name);
  std::optional<Client> client(std::in_place, fixture, faults);
  const Clock::time_point start = Clock::now();
  const auto is_unharmed = [&] {
    return faults != nullptr && (faults->failed() == 0 || faults->delayed() == 0);
  };
  while (client->latencies.count() < kMinOperations || Clock::now() - start < fixture.options().phase_time ||
         is_unharmed()) {
    client->read_and_update(fixture.table().random_id(random));
    if (client->latencies.count() == kMaxUnharmedOperations && is_unharmed()) {
      throw std::runtime_error("the faults did not reach its storage calls");
    }
  }
  const double median_ns = client->latencies.percentile(0.5);
  outcome.details.push_back({name + "_operations", static_cast<double>(client->latencies.count())});
  outcome.details.push_back({name + "_p50_ns", median_ns});
  outcome.details.push_back({name + "_p99_ns", client->latencies.percentile(0.99)});
  if (faults != nullptr) {
    outcome.details.push_back({"delayed_calls", static_cast<double>(faults->delayed())});
    outcome.details.push_back({"failed_calls", static_cast<double>(faults->failed())});
    outcome.details.push_back({"reported_errors", static_cast<double>(client->errors)});
    outcome.details.push_back({"reopenings", static_cast<double>(client->reopenings)});
  }
  client.reset();
  fixture.close();
  return median_ns;
}

}  // namespace

Outcome bad_disk(Fixture& fixture) {
  Outcome outcome;
  const double quiet_ns = run_phase(fixture, nullptr, outcome);
  {
    const DiskFaults faults(fixture.folder(), {.slow_share = 0.05,
                                               .delay = std::chrono::milliseconds(10),
                                               .failing_share = 0.01,
                                               .seed = fixture.options().seed});
    require_at_most(outcome, "p50_ratio", run_phase(fixture, &faults, outcome) / quiet_ns, kMaxSlowdown);
  }
  fixture.verify();
  check_integrity(fixture.driver());
  return outcome;
}

}  // namespace skerry::bench::production
