#include "shard/overhead.h"

#ifdef SKERRY_HAS_LIBPQ
#include <libpq-fe.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "harness/process_tree.h"
#include "harness/random.h"
#include "suites/production_checks.h"

namespace skerry::bench::sharding {
namespace {

constexpr size_t kShards = 4;
/// The two sides take turns this often, so that the machine's moods meet both.
constexpr size_t kOperationsPerTurn = 16;
/// Each round has new connections, so that no one server process decides the result.
constexpr int kRoundsPerRepetition = 3;

/// Keeps this thread on one core, and the server on the others or on the same. Left to the system, a
/// connection whose process shares the client's core differs from one that does not by more than the router
/// costs.
class Seating {
 public:
  explicit Seating(bool shares_core) {
    sched_getaffinity(0, sizeof allowed_, &allowed_);
    int first = 0;
    while (CPU_ISSET(first, &allowed_) == 0) ++first;
    cpu_set_t client{};
    CPU_SET(first, &client);
    cpu_set_t others = allowed_;
    CPU_CLR(first, &others);
    seat(client, shares_core || CPU_COUNT(&others) == 0 ? client : others);
  }
  Seating(const Seating&) = delete;
  Seating& operator=(const Seating&) = delete;
  ~Seating() { seat(allowed_, allowed_); }

 private:
  static void seat(const cpu_set_t& client, const cpu_set_t& server) {
    for (const pid_t process : tree_of(getpid()))
      sched_setaffinity(process, sizeof(cpu_set_t), process == getpid() ? &client : &server);
  }

  cpu_set_t allowed_{};
};

struct Account {
  std::string name;
  int64_t balance = 0;
};

/// What a program without a router would do at best: one open connection to each shard, prepared statements,
/// and knowing for free where each key is.
class Direct {
 public:
  Direct(const Bed& bed, std::span<const size_t> places) : places_(places) {
    for (const shard::ShardConfig& one : bed.config.shards) {
      const shard::Endpoint& at = one.endpoint;
      const std::string address =
          fmt::format("host={} port={} user={} password={} dbname={} sslmode=disable gssencmode=disable",
                      at.host, at.port, at.user, at.password, at.database);
      PGconn* server = servers_.emplace_back(PQconnectdb(address.c_str()), PQfinish).get();
      for (const auto& [name, sql] : {std::pair("read", kReadAccount), std::pair("credit", kCredit)}) {
        std::string text = sql;
        text.replace(text.find('?'), 1, "$1");
        checked(server, PQprepare(server, name, text.c_str(), 0, nullptr));
      }
    }
  }

  Account read(int64_t id) {
    const Reply reply = run("read", id);
    expect_equal(PQntuples(reply.get()), 1, "the number of rows read directly");
    return {{PQgetvalue(reply.get(), 0, 0), static_cast<size_t>(PQgetlength(reply.get(), 0, 0))},
            number_in(PQgetvalue(reply.get(), 0, 1))};
  }
  int64_t credit(int64_t id) { return number_in(PQcmdTuples(run("credit", id).get())); }

 private:
  using Reply = std::unique_ptr<PGresult, decltype(&PQclear)>;

  static int64_t number_in(const char* text) {
    int64_t number = -1;
    std::from_chars(text, text + std::strlen(text), number);
    return number;
  }

  static Reply checked(PGconn* server, PGresult* result) {
    Reply reply(result, PQclear);
    const ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK)
      throw std::runtime_error(PQerrorMessage(server));
    return reply;
  }

  Reply run(const char* statement, int64_t id) {
    PGconn* server = servers_[places_[id]].get();
    const std::string text = std::to_string(id);
    const char* const values[] = {text.c_str()};
    return checked(server, PQexecPrepared(server, statement, 1, values, nullptr, nullptr, 0));
  }

  std::span<const size_t> places_;
  std::vector<std::unique_ptr<PGconn, decltype(&PQfinish)>> servers_;
};

struct Routed {
  Account read(int64_t id) {
    const shard::Result result = router.read(id, {kReadAccount, id});
    expect_equal(result.size(), 1, "the number of rows read through the router");
    return {result.at(0, 0).to_string(), result.at(0, 1).to_integer()};
  }
  int64_t credit(int64_t id) { return router.write(id, {kCredit, id}).changes; }

  Router router;
};

class Contest {
 public:
  Contest(const Bed& bed, const RunOptions& options, Access access)
      : bed_(bed),
        reads_(access == Access::Read || access == Access::ReadOnOneCore),
        random_(options.seed),
        balances_(options.is_quick ? 2'000 : 10'000) {
    Router router = bed.router();
    add_accounts(router, 0, std::ssize(balances_));
    places_.resize(balances_.size());
    for (size_t place = 0; place < bed.size(); ++place) {
      const shard::Result ids = bed.ask(place, "SELECT id FROM accounts");
      for (size_t row = 0; row < ids.size(); ++row) places_.at(ids.at(row).to_integer()) = place;
      bed.ask(place, "ANALYZE");
    }
    for (int64_t id = 0; id < std::ssize(balances_); ++id) keys_.emplace_back(id);
  }

  /// Nanoseconds for each operation: direct, and routed.
  std::pair<double, double> run_round(std::chrono::duration<double> length) {
    constexpr int kWarmUpTurns = 16;
    Direct direct(bed_, places_);
    Routed routed{bed_.router()};
    routed.router.locate(keys_);
    double direct_ns = 0;
    double routed_ns = 0;
    for (int turn = 0; turn < kWarmUpTurns; ++turn) {
      take_turn(direct);
      take_turn(routed);
    }
    double operations = 0;
    for (const Clock::time_point start = Clock::now(); Clock::now() - start < length;) {
      // Each side follows itself as often as the other.
      direct_ns += take_turn(direct);
      routed_ns += take_turn(routed);
      routed_ns += take_turn(routed);
      direct_ns += take_turn(direct);
      operations += 2 * kOperationsPerTurn;
    }
    return {direct_ns / operations, routed_ns / operations};
  }

  void check_balances() const {
    size_t rows = 0;
    for (size_t place = 0; place < bed_.size(); ++place) {
      const shard::Result found = bed_.ask(place, "SELECT id, balance FROM accounts");
      for (size_t row = 0; row < found.size(); ++row, ++rows)
        expect_equal(found.at(row, 1).to_integer(), balances_.at(found.at(row).to_integer()), "a balance");
    }
    expect_equal(rows, balances_.size(), "the number of accounts");
  }

 private:
  template <typename Side>
  double take_turn(Side& side) {
    std::array<int64_t, kOperationsPerTurn> ids{};
    std::array<Account, kOperationsPerTurn> accounts;
    for (int64_t& id : ids) id = random_.below(std::ssize(balances_));
    int64_t changes = 0;
    const Clock::time_point start = Clock::now();
    for (size_t i = 0; i < ids.size(); ++i) {
      if (reads_)
        accounts[i] = side.read(ids[i]);
      else
        changes += side.credit(ids[i]);
    }
    const double time_ns = elapsed_ns(start);
    if (!reads_) {
      expect_equal(changes, ids.size(), "the number of rows changed");
      for (const int64_t id : ids) ++balances_[id];
      return time_ns;
    }
    for (size_t i = 0; i < ids.size(); ++i) {
      expect_equal(accounts[i].name, account_name(ids[i]), "a name");
      expect_equal(accounts[i].balance, balances_[ids[i]], "a balance");
    }
    return time_ns;
  }

  const Bed& bed_;
  bool reads_;
  Random random_;
  std::vector<int64_t> balances_;
  std::vector<size_t> places_;
  std::vector<shard::Key> keys_;
};

double median_of(std::vector<double>& values) {
  std::ranges::sort(values);
  return percentile(values, 0.5);
}

}  // namespace

Outcome measure_overhead(Servers& servers, const RunOptions& options, shard::Placement placement,
                         Access access, std::optional<double> most_ratio) {
  Bed bed(servers, {.backend = "postgresql", .placement = placement, .shards = kShards});
  bed.set_up();
  for (size_t place = 0; place < bed.size(); ++place) {
    bed.change(place, fmt::format("ALTER DATABASE {} SET synchronous_commit = {}",
                                  bed.config.shards[place].endpoint.database,
                                  access == Access::UnsyncedWrite ? "off" : "on"));
  }
  Contest contest(bed, options, access);
  const Seating seating(access == Access::ReadOnOneCore);
  std::vector<double> direct_ns;
  std::vector<double> routed_ns;
  std::vector<double> ratios;
  const int rounds = options.repetitions * (options.is_quick ? 1 : kRoundsPerRepetition);
  for (int round = 0; round < rounds; ++round) {
    const auto [direct, routed] =
        contest.run_round(options.repetition_budget * (options.is_quick ? 1 : 0.15));
    direct_ns.push_back(direct);
    routed_ns.push_back(routed);
    ratios.push_back(routed / direct);
  }
  contest.check_balances();
  Outcome outcome{.details = {{"direct_ns", median_of(direct_ns)}, {"routed_ns", median_of(routed_ns)}}};
  production::require_at_most(outcome, "cost_ratio", median_of(ratios), most_ratio.value_or(INFINITY));
  outcome.details.push_back({"lowest_ratio", ratios.front()});
  outcome.details.push_back({"highest_ratio", ratios.back()});
  return outcome;
}

}  // namespace skerry::bench::sharding
#else
namespace skerry::bench::sharding {

Outcome measure_overhead(Servers& /*servers*/, const RunOptions& /*options*/, shard::Placement /*placement*/,
                         Access /*access*/, std::optional<double> /*most_ratio*/) {
  throw Unavailable("libpq was not found at build time");
}

}  // namespace skerry::bench::sharding
#endif
