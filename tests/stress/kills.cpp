// Real processes on a real file, killed at random.
//
// Each writer numbers its commits. A commit raises the writer's counter, adds a row to its ledger and moves
// money, so that a lost or partial one shows in any later snapshot.

#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <thread>

#include "runner/scratch_folder.h"
#include "stress/check.h"
#include "support/child.h"
#include "support/sql.h"

namespace skerry::stress {
namespace {

constexpr size_t kWriters = 3;
/// The last process only reads.
constexpr size_t kProcesses = kWriters + 1;
constexpr int64_t kAccounts = 100;
constexpr int64_t kLedgerRows = 20;

/// Memory that all the processes share, and that no kill can lose.
struct Board {
  /// For each writer, the newest commit that returned or that anyone has read, and the newest begun.
  std::array<std::atomic<int64_t>, kWriters> acknowledged{};
  std::array<std::atomic<int64_t>, kWriters> attempted{};
  std::atomic<int64_t> commits{0};
  /// String literals, whose addresses a fork keeps.
  std::array<std::atomic<const char*>, kProcesses> activity{};

  void acknowledge(size_t writer, int64_t number) {
    int64_t known = acknowledged[writer];
    while (known < number && !acknowledged[writer].compare_exchange_weak(known, number)) {
    }
  }
};

std::shared_ptr<Board> map_board() {
  void* memory = ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return {new (memory) Board, [](Board* board) { ::munmap(board, sizeof(Board)); }};
}

void create_tables(Connection connection) {
  connection.execute(
      "CREATE TABLE counter(writer INTEGER PRIMARY KEY, number);"
      "CREATE TABLE ledger(writer, number, note, UNIQUE (writer, number));"
      "CREATE TABLE account(id INTEGER PRIMARY KEY, balance, moves); CREATE INDEX by_balance ON "
      "account(balance);" +
      test::insert_series("counter", 0, kWriters - 1, "i, 0") + ";" +
      test::insert_series("account", 0, kAccounts - 1, "i, 0, 0"));
}

/// `oldest` was acknowledged before the snapshot was taken.
int64_t read_counter(Connection& connection, const Board& board, size_t writer, int64_t oldest) {
  const int64_t number = std::stoll(
      test::rows_of(connection, fmt::format("SELECT number FROM counter WHERE writer = {}", writer)));
  if (number < oldest)
    throw std::runtime_error(
        fmt::format("lost commit: writer {} is at {}, after {} was acknowledged", writer, number, oldest));
  if (number > board.attempted[writer])
    throw std::runtime_error(fmt::format("writer {} never made commit {}", writer, number));
  return number;
}

void audit(Connection& connection, Board& board) {
  std::array<int64_t, kWriters> oldest{};
  std::ranges::copy(board.acknowledged, oldest.begin());
  const Transaction transaction(connection);
  int64_t moves = 0;
  for (size_t writer = 0; writer < kWriters; ++writer) {
    const int64_t number = read_counter(connection, board, writer, oldest[writer]);
    const int64_t rows = std::min(number, kLedgerRows);
    test::require_rows(
        connection,
        fmt::format("SELECT count(*), coalesce(sum(number), 0) FROM ledger WHERE writer = {}", writer),
        fmt::format("{}|{}", rows, rows * (2 * number - rows + 1) / 2));
    board.acknowledge(writer, number);
    moves += number;
  }
  test::require_rows(connection, "SELECT sum(balance), sum(moves) FROM account", fmt::format("0|{}", moves));
}

void commit_one(Connection& connection, Board& board, size_t writer, Random& random) {
  const bool is_bulk = random.one_in(20);
  board.activity[writer] = is_bulk ? "in a bulk transaction" : "in a small transaction";
  const int64_t oldest = board.acknowledged[writer];
  connection.execute(random.pick({"BEGIN CONCURRENT", "BEGIN IMMEDIATE", "BEGIN"}));
  const int64_t number = read_counter(connection, board, writer, oldest) + 1;
  board.attempted[writer] = std::max(board.attempted[writer].load(), number);
  const int64_t amount = random.below(100);
  connection.execute("UPDATE counter SET number = ? WHERE writer = ?", number, writer);
  connection.execute("INSERT INTO ledger VALUES (?, ?, zeroblob(?))", writer, number,
                     is_bulk ? 40'000 : amount);
  connection.execute("DELETE FROM ledger WHERE writer = ? AND number = ?", writer, number - kLedgerRows);
  connection.execute("UPDATE account SET balance = balance - ?, moves = moves + 1 WHERE id = ?", amount,
                     random.below(kAccounts));
  connection.execute("UPDATE account SET balance = balance + ? WHERE id = ?", amount,
                     random.below(kAccounts));
  connection.execute("COMMIT");
  board.acknowledge(writer, number);
  ++board.commits;
}

void take_step(Connection& connection, Board& board, size_t process, Random& random) {
  if (process >= kWriters || random.one_in(10)) {
    board.activity[process] = "while reading";
    audit(connection, board);
    if (process >= kWriters) std::this_thread::sleep_for(std::chrono::microseconds(random.below(1000)));
  } else if (random.one_in(25)) {
    const bool vacuums = random.one_in(2);
    board.activity[process] = vacuums ? "in VACUUM" : "in a checkpoint";
    connection.execute(vacuums ? "VACUUM" : "PRAGMA wal_checkpoint");
  } else {
    try {
      commit_one(connection, board, process, random);
    } catch (const Error& error) {
      if (!is_retryable(error)) throw;
      roll_back_if_open(connection);
    }
  }
}

class Crowd {
 public:
  explicit Crowd(uint64_t seed) : random_(seed), options_(small_sizes(random_)) {
    create_tables(connect_shared(path_, options_, true));
  }

  void start_missing() {
    for (size_t process = 0; process < kProcesses; ++process) {
      if (children_[process]) continue;
      board_->activity[process] = "while opening";
      const uint64_t seed = random_.word();
      children_[process] = std::make_unique<test::Child>([&](test::Child& /*self*/) { live(process, seed); });
    }
  }

  /// The deadline is there only to turn a hang into a failure.
  void await_commits(int64_t count) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    for (const int64_t wanted = board_->commits + count; board_->commits < wanted;) {
      for (const auto& child : children_) {
        if (child && child->has_ended()) throw std::runtime_error("a process failed by itself");
      }
      if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("the survivors are blocked");
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  /// Returns what the process was doing.
  const char* kill(size_t process) {
    if (!std::exchange(children_[process], nullptr)->kill())
      throw std::runtime_error("a process failed by itself");
    return board_->activity[process];
  }
  void kill_the_rest() {
    for (size_t process = 0; process < kProcesses; ++process) {
      if (children_[process]) kill(process);
    }
  }

  void remove_log() const { std::filesystem::remove(path_ + "-log"); }

  void verify() const {
    Connection connection = connect_shared(path_, options_, true);
    audit(connection, *board_);
    test::require_rows(connection, "PRAGMA integrity_check", "ok");
  }

  int64_t commits() const { return board_->commits; }

 private:
  [[noreturn]] void live(size_t process, uint64_t seed) const {
    for (Random random(seed);;) {
      board_->activity[process] = "while opening";
      Connection connection = connect_shared(path_, options_, random.one_in(2));
      while (!random.one_in(40)) take_step(connection, *board_, process, random);
      board_->activity[process] = "while closing";
    }
  }

  Random random_;
  txn::EngineOptions options_;
  runner::ScratchFolder folder_;
  std::string path_ = folder_.path() / "db";
  std::shared_ptr<Board> board_ = map_board();
  std::array<std::unique_ptr<test::Child>, kProcesses> children_;
};

}  // namespace

void check_kills(const Run& run, Tally& tally) {
  Random random(run.seed);
  Crowd crowd(random.word());
  for (size_t kill = 1; kill <= run.trials; ++kill) {
    crowd.start_missing();
    if (!random.one_in(5)) crowd.await_commits(1 + random.below(20));
    std::this_thread::sleep_for(std::chrono::microseconds(random.below(5000)));
    ++tally.counts[fmt::format("killed {}", crowd.kill(random.below(kProcesses)))];
    const bool is_last = kill == run.trials;
    if (is_last || !run.control.empty() || random.one_in(6)) {
      // The next to open the file recovers it: either this process, or the new ones, who may be killed at it.
      crowd.kill_the_rest();
      ++tally.counts["kills that took all the others too"];
      if (!run.control.empty()) crowd.remove_log();
      if (is_last || !run.control.empty() || random.one_in(2)) crowd.verify();
    } else {
      // More than those that were under way, and before a newcomer can repair anything.
      crowd.await_commits(kWriters + 1);
    }
    ++tally.passed;
  }
  tally.counts["commits acknowledged"] += crowd.commits();
}

}  // namespace skerry::stress
