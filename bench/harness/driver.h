#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/script.h"
#include "harness/table.h"

namespace skerry::bench {

namespace graph {
struct Offer;
}
namespace scale {
struct Offer;
}
namespace search {
struct Offer;
}

using Clock = std::chrono::steady_clock;

inline double elapsed_ns(Clock::time_point start, Clock::time_point end = Clock::now()) {
  return std::chrono::duration<double, std::nano>(end - start).count();
}

inline constexpr uint64_t kMebibyte = uint64_t{1} << 20;

enum class Durability : uint8_t { Normal, Full };

/// What every engine is given alike.
struct Terms {
  int cores = 1;
  /// A whole number of mebibytes.
  uint64_t memory_bytes = 0;
  Durability durability = Durability::Full;
  /// True when the work is to sort or group whole tables, for which an engine may spend its memory otherwise.
  bool sorts = false;
  /// How many connections share one process's memory, or 0 when the database has only one in all.
  int connections = 0;
  /// True when the queries are in standard SQL, in which LIKE heeds case and octet_length() takes a text.
  bool is_analytic = false;
};

/// Thrown when a transaction lost a race or waited too long for a lock. It is rolled back, and can run again.
struct Busy : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs `work` again for as long as it is Busy, and returns the number of retries.
template <typename Work>
uint64_t retry_while_busy(Work work) {
  for (uint64_t retries = 0;; ++retries) {
    try {
      work();
      return retries;
    } catch (const Busy&) {
      // The driver has rolled back.
    }
  }
}

/// How a client issues operations. Here one operation is a step with all that continue it.
struct Pace {
  /// Operation `i` is due this long times `i` after the call. It does not start sooner, and its latency
  /// counts from then. With 0, each is due when the one before it ends.
  double interval_ns = 0;
  /// Empty, or a place for each operation.
  std::span<double> latencies_ns = {};
};

/// Prepared statements. A whole batch of operations costs one virtual call.
class Program {
 public:
  virtual ~Program() = default;
  /// Runs the operations and reads every value of every row. `latencies_ns` is empty, or has a place for
  /// each operation, which is then timed on its own.
  virtual Answer run(std::span<const Operation> operations, std::span<double> latencies_ns) = 0;
  /// The same at a pace. An operation that is Busy runs again from its first step, and only the rows of its
  /// last attempt count. By default it calls run() for each.
  virtual Answer run_paced(std::span<const Operation> steps, const Pace& pace);
};

/// The loop that all in-process drivers share, so that each pays the same for the harness.
template <typename RunOne>
Answer run_operations(std::span<const Operation> operations, std::span<double> latencies_ns, RunOne run_one) {
  Answer answer;
  if (latencies_ns.empty()) {
    for (const Operation& operation : operations) run_one(operation, answer);
    return answer;
  }
  Clock::time_point start = Clock::now();
  for (size_t i = 0; i < operations.size(); ++i) {
    run_one(operations[i], answer);
    const Clock::time_point end = Clock::now();
    latencies_ns[i] = elapsed_ns(start, end);
    start = end;
  }
  return answer;
}

/// A `Statement` is made from a connection and SQL text, and has `void run(const Operation&, Answer&)`.
template <typename Statement>
class ProgramOf final : public Program {
 public:
  template <typename Connection>
  ProgramOf(Connection& connection, std::span<const std::string> statements) {
    for (const std::string& sql : statements) statements_.emplace_back(connection, sql);
  }

  Answer run(std::span<const Operation> operations, std::span<double> latencies_ns) override {
    return run_operations(operations, latencies_ns, [&](const Operation& operation, Answer& answer) {
      statements_[operation.statement].run(operation, answer);
    });
  }

 private:
  std::vector<Statement> statements_;
};

/// Prepares, runs and destroys a statement for each operation. `prepare(sql)` makes one.
template <typename Prepare>
class OneShotProgram final : public Program {
 public:
  OneShotProgram(std::span<const std::string> statements, Prepare prepare)
      : statements_(statements.begin(), statements.end()), prepare_(prepare) {}

  Answer run(std::span<const Operation> operations, std::span<double> latencies_ns) override {
    return run_operations(operations, latencies_ns, [&](const Operation& operation, Answer& answer) {
      prepare_(statements_[operation.statement]).run(operation, answer);
    });
  }

 private:
  std::vector<std::string> statements_;
  Prepare prepare_;
};

/// Gives a table's rows in turn, each valid until the next call, and then an empty one.
using RowSource = std::function<std::span<const Cell>()>;

struct Elapsed {
  double wall_ns = 0;
  double cpu_ns = 0;
};

/// The rows of a result, in their order.
struct RowList {
  std::vector<RowHash> rows;

  void add(RowHash row) { rows.push_back(row); }
};

/// A Parquet file, or a folder with a level of KEY=VALUE folders for each of the integer `partitions`.
struct ParquetTable {
  std::string name;
  std::string path;
  std::vector<std::string> partitions;
  /// Of a file: each name and SQL type. A date or a time whose type is TEXT is stored as ISO 8601 text.
  std::vector<std::pair<std::string, std::string>> columns;

  /// With no keys or indexes.
  std::string create_sql() const;
};

/// A text as an SQL literal.
std::string sql_literal(std::string_view text);

/// One connection to one database, which closes on destruction. It outlives its programs. Failures throw.
/// Statements have `?` for their parameters.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual void execute(const std::string& sql) = 0;
  virtual std::unique_ptr<Program> prepare(std::span<const std::string> statements) = 0;
  /// Leaves the preparing to each operation. Only the `features` suite needs it, and by default it throws.
  virtual std::unique_ptr<Program> defer(std::span<const std::string> statements);
  /// Moves all that is logged into the database file, and waits for background work.
  virtual void checkpoint() = 0;
  /// The plan of a query, in the engine's own words, or nothing if the driver cannot tell.
  virtual std::optional<std::string> explain(const std::string& /*sql*/,
                                             std::span<const Cell> /*parameters*/) {
    return std::nullopt;
  }
  /// For an engine behind a pipe: the time that all calls so far took on its own side, which is then charged
  /// in place of the harness's reading.
  virtual std::optional<Elapsed> own_clock() const { return std::nullopt; }

  /// Adds rows to a table that exists. By default: a prepared INSERT in one transaction.
  virtual void append(const std::string& table, const RowSource& rows);
  /// Creates the table, appends its rows and builds its indexes.
  virtual void load(const Table& table);
  /// Stores the model's present values for the Updated columns of these rows, which are distinct.
  /// By default: a prepared UPDATE in one transaction.
  virtual void update(const Table& table, std::span<const int64_t> ids);

  /// These three are for an engine that reads Parquet, and by default they throw.
  /// Lets this connection's queries read the files under the table's name.
  virtual void attach(const ParquetTable& table);
  /// Creates the table, and copies the file's rows into it.
  virtual void store(const ParquetTable& table);
  /// Prepares and runs a query, and reads every value.
  virtual RowList query(const std::string& sql);
};

/// The model's rows from first to last.
RowSource rows_of(const Table& table);

/// A program that runs as `PROGRAM :memory: SQL` and prints the result.
struct Shell {
  /// A path, or a name to look for on PATH.
  std::string program;
  /// A query for its version, where that can differ from the linked library's.
  std::string version_sql = {};
};

/// One query over files, whose result goes into a file. The endings tell the formats.
struct FileQuery {
  /// `{NAME}` stands for a table.
  std::string sql;
  /// Paths, by name.
  std::map<std::string, std::string> tables;
  std::string output;
  std::string spill_folder;
  int cores = 1;
  uint64_t memory_bytes = 0;

  /// With each table written as its name, or else as its path in quotes.
  std::string sql_with(bool has_paths) const;
};

/// A program that runs such a query and exits.
struct FileTool {
  /// A path, or a name to look for on PATH.
  std::string program;
  /// The first word is a path.
  std::function<std::vector<std::string>(const FileQuery&)> command;
  /// Where it can differ from the library's.
  std::function<std::string()> version = {};
};

/// What an engine can do, and so which workloads it can take part in.
struct Abilities {
  /// It is meant for single-row reads and writes.
  bool transactions = true;
  /// Several connections can use one database at once, from threads and from processes.
  bool connections = true;
  /// It runs all of SQLite's dialect, pragmas included, inside the calling process.
  bool embedded_sqlite = true;
  /// False for an engine that only searches, works on graphs or reads Parquet.
  bool sql = true;
  /// Its driver has attach(), store() and query().
  bool parquet = false;
  /// Its Offer has these kinds of search.
  bool vector_search = false;
  bool text_search = false;
  bool hybrid_search = false;
  /// It searches a folder of notes: in this process, and as a program.
  bool note_search = false;
  bool note_program = false;
  /// It spreads keys over other databases.
  bool router = false;
};

struct Engine {
  std::string name;
  std::string version = {};
  /// Why it cannot run here, or empty when it can.
  std::string unavailable = {};
  /// The language of the code that calls the engine.
  std::string language = "C++";
  /// Its driver is in another process, so only what it times on its own side can be measured.
  bool is_adapter = false;
  Abilities can = {};
  /// The suites in which it runs without being named. Without a list, that is all.
  std::optional<std::vector<std::string>> suites = {};
  /// True for another way to call an engine, which is compared with that engine and is no peer of it.
  bool is_binding = false;
  /// True for a server that the harness did not start, and so cannot hold to the terms.
  bool is_unconstrained = false;
  /// The programs and libraries that make it up, whose hashes go into the record.
  std::vector<std::string> files = {};
  /// What its plans say of reading a whole table, as a regular expression.
  std::string scan_pattern = {};
  /// How many single-row commits span several of its automatic checkpoints. No shorter run is a fair sample.
  size_t steady_writes = 0;
  /// How its documentation says to begin a transaction that writes beside other writers.
  std::string begin_write = "BEGIN";
  /// What its documentation says to run now and then, in a pause of all connections, if anything.
  std::string upkeep = {};
  std::optional<Shell> shell = {};
  std::optional<FileTool> file_tool = {};
  /// The statements that put a connection under these terms. They go into the record.
  std::function<std::vector<std::string>(const Terms&)> settings = {};
  /// For a server: starts one whose files lie in the folder of `path`, and which runs until the result is
  /// destroyed. It must be a descendant of the calling process, so that the envelope holds it too.
  std::function<std::shared_ptr<void>(const std::string& path, const Terms&)> serve = {};
  /// Opens or creates the database. All its files must lie in the folder of `path`.
  std::function<std::unique_ptr<Driver>(const std::string& path)> open = {};
  /// How it searches, if it can; see search/searcher.h.
  std::shared_ptr<const search::Offer> search = {};
  /// How it works on graphs, if it can; see graph/offer.h.
  std::shared_ptr<const graph::Offer> graph = {};
  /// How it searches notes, if it can; see scale/offer.h.
  std::shared_ptr<const scale::Offer> notes = {};
};

/// What the command line says about engines.
struct EngineChoices {
  /// Only these will run, so others need not be looked for, though their names must be given. Empty for all.
  std::vector<std::string> wanted = {};
  /// The user's own adapters, as programs.
  std::vector<std::string> adapters = {};
  /// By engine: the address of a server to use, in place of one that the harness starts.
  std::map<std::string, std::string> addresses = {};
  /// Adapters that are not wanted describe themselves too, which tells whose peers they would have been.
  bool describes_all = false;
};

/// A driver's file defines one of these at namespace scope, and needs no mention elsewhere.
struct EngineRegistration {
  explicit EngineRegistration(Engine engine);
  /// For engines that have to be looked for, or that depend on the user's choices.
  explicit EngineRegistration(std::vector<Engine> (*find)(const EngineChoices&));
};

/// In order of name. Throws std::invalid_argument for a choice that makes no sense, or two of one name.
std::vector<Engine> registered_engines(const EngineChoices& choices = {});

}  // namespace skerry::bench
