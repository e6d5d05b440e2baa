#include "drivers/skerry.h"

#include <filesystem>

#include "harness/system.h"
#include "scale/offer.h"
#include "skerry/skerry.h"

namespace skerry::bench {
namespace {

/// Passes on the error that is being handled, as Busy if trying again can help.
[[noreturn]] void translate(const Error& error, Connection& connection) {
  const ErrorCode code = error.code();
  if (code != ErrorCode::Conflict && code != ErrorCode::Busy && code != ErrorCode::BusySnapshot) throw;
  if (connection.in_transaction()) connection.execute("ROLLBACK");
  throw Busy(error.what());
}

ValueView value_of(const Cell& cell) {
  if (cell.is_integer()) return {cell.integer()};
  if (cell.is_text()) return {cell.text()};
  return cell.is_real() ? ValueView(cell.real()) : ValueView();
}

class SkerryStatement {
 public:
  SkerryStatement(Connection& connection, const std::string& sql)
      : connection_(&connection), statement_(connection.prepare(sql)), columns_(statement_.column_count()) {}

  void run(const Operation& operation, auto& answer) try {
    int index = 0;
    for (const Cell& cell : operation.parameters) {
      statement_.bind(++index, value_of(cell));
    }
    while (statement_.step()) {
      RowHash hash(operation.salt);
      for (size_t column = 0; column < columns_; ++column) {
        const ValueView value = statement_.column(column);
        if (value.type() == Type::Integer) {
          hash.add_integer(value.integer());
        } else if (value.type() == Type::Text || value.type() == Type::Blob) {
          hash.add_text(value.bytes());
        } else {
          value.is_null() ? hash.add_null() : hash.add_real(value.real());
        }
      }
      answer.add(hash);
    }
  } catch (const Error& error) {
    translate(error, *connection_);
  }

 private:
  Connection* connection_;
  Statement statement_;
  size_t columns_;
};

class SkerryDriver final : public Driver {
 public:
  explicit SkerryDriver(const std::string& path) : connection_(Database(path).connect()) {}

  void execute(const std::string& sql) override try { connection_.execute(sql); } catch (const Error& error) {
    translate(error, connection_);
  }
  std::unique_ptr<Program> prepare(std::span<const std::string> statements) override {
    return std::make_unique<ProgramOf<SkerryStatement>>(connection_, statements);
  }
  std::unique_ptr<Program> defer(std::span<const std::string> statements) override {
    const auto once = [this](const std::string& sql) { return SkerryStatement(connection_, sql); };
    return std::make_unique<OneShotProgram<decltype(once)>>(statements, once);
  }
  void checkpoint() override { execute("PRAGMA wal_checkpoint"); }
  std::optional<std::string> explain(const std::string& sql, std::span<const Cell> parameters) override {
    Statement statement = connection_.prepare("EXPLAIN QUERY PLAN " + sql);
    int index = 0;
    for (const Cell& cell : parameters) statement.bind(++index, value_of(cell));
    std::string plan;
    while (statement.step()) plan.append(statement.column(kPlanColumn).bytes()).append("\n");
    return plan;
  }

  void attach(const ParquetTable& table) override {
    execute("CREATE TEMP VIEW " + table.name + " AS " + scan_of(table));
  }
  void store(const ParquetTable& table) override {
    execute(table.create_sql());
    execute("INSERT INTO " + table.name + " " + scan_of(table));
  }
  RowList query(const std::string& sql) override {
    RowList result;
    SkerryStatement(connection_, sql).run({{}, 0, 0}, result);
    return result;
  }

 private:
  std::string scan_of(const ParquetTable& table) {
    connection_.set(Switch::Files, true);
    return "SELECT * FROM read_parquet(" + sql_literal(table.path) + ")";
  }

  Connection connection_;
};

std::vector<std::string> settings(const Terms& terms) {
  std::vector<std::string> statements = {
      "PRAGMA memory_limit='" + std::to_string(terms.memory_bytes / kMebibyte) + "MB'",
      "PRAGMA threads=" + std::to_string(terms.cores),
      terms.durability == Durability::Full ? "PRAGMA synchronous=FULL" : "PRAGMA synchronous=NORMAL",
  };
  if (terms.is_analytic) statements.emplace_back("PRAGMA case_sensitive_like=ON");
  return statements;
}

/// The shell of the same build, never another one from PATH.
std::string shell_path() {
  std::error_code error;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
  return error ? "./skerry" : self.parent_path() / "skerry";
}

/// Those of the same build, which read some formats of files.
std::vector<std::string> modules() {
  const auto paths = files_under(std::filesystem::path(shell_path()).parent_path() / "../lib/skerry");
  return {paths.begin(), paths.end()};
}

std::vector<std::string> file_command(const FileQuery& query) {
  std::vector<std::string> words = {shell_path(), "run"};
  for (const auto& [name, path] : query.tables) words.insert(words.end(), {"-t", name + "=" + path});
  words.insert(
      words.end(),
      {"-o", query.output, "--memory", std::to_string(query.memory_bytes / kMebibyte) + "MB", "--threads",
       std::to_string(query.cores), "--spill", query.spill_folder, query.sql_with(/*has_paths=*/false)});
  return words;
}

const EngineRegistration kRegistration(skerry_engine());

}  // namespace

Engine skerry_engine() {
  return {
      .name = "skerry",
      .version = std::string(version()),
      .can = {.parquet = true,
              .vector_search = true,
              .text_search = true,
              .hybrid_search = true,
              .note_search = true,
              .note_program = true,
              .router = true},
      .files = modules(),
      .scan_pattern = kSqliteScanPattern,
      // It checkpoints after about 4 MB of log.
      .steady_writes = 100'000,
      .begin_write = "BEGIN CONCURRENT",
      .shell = Shell{shell_path()},
      .file_tool = FileTool{shell_path(), file_command},
      .settings = settings,
      .open = [](const std::string& path) { return std::make_unique<SkerryDriver>(path); },
      .search = search::skerry_offer(),
      .graph = graph::skerry_offer(),
      .notes = scale::skerry_offer(shell_path()),
  };
}

}  // namespace skerry::bench
