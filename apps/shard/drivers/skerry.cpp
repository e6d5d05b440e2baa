#include <fmt/format.h>

#include <unordered_map>

#include "drivers/connection.h"
#include "errors.h"
#include "skerry/database.h"

namespace skerry::shard {
namespace {

Fault fault_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::Constraint:
      return Fault::Constraint;
    case ErrorCode::Busy:
      return Fault::Busy;
    case ErrorCode::BusySnapshot:
    case ErrorCode::Conflict:
      return Fault::Contention;
    case ErrorCode::ReadOnly:
      return Fault::ReadOnly;
    default:
      return Fault::Sql;
  }
}

class SkerryConnection final : public Connection {
 public:
  explicit SkerryConnection(ConnectionOptions options) : Connection(std::move(options)), file_(open()) {
    file_.execute(fmt::format("PRAGMA busy_timeout = {}", options_.timeout.count()));
  }

  std::string server_version() const override { return fmt::format("Skerry {}", version()); }

 private:
  skerry::Connection open() {
    try {
      return Database(options_.endpoint.path, {.create = options_.creates}).connect();
    } catch (const Error& error) {
      lose(error.what());
    }
  }

  const char* begin_sql(Begin begin, End /*end*/) const override {
    return begin == Begin::Write ? "BEGIN IMMEDIATE" : "BEGIN";
  }

  void send(std::span<const Step* const> steps, std::span<Result> results) override {
    for (size_t i = 0; i < steps.size(); ++i) {
      try {
        run_one(*steps[i], results[i]);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::Io) lose(error.what());
        refuse(*steps[i], fault_of(error.code()), error.what());
      }
    }
  }

  void run_one(const Step& step, Result& result) {
    const Sql& sql = step.sql();
    std::optional<Statement> passing;
    Statement& statement = step.is_reused ? prepared(sql.text) : passing.emplace(file_.prepare(sql.text));
    const bool writes = !statement.is_read_only();
    if (writes && options_.role == Role::Reader) refuse(step, Fault::ReadOnly, "a read cannot write");
    if (statement.parameter_count() != std::ssize(sql.parameters))
      refuse(step, Fault::Sql, "the numbers of placeholders and values differ");
    for (size_t i = 0; i < sql.parameters.size(); ++i)
      statement.bind(static_cast<int>(i + 1), sql.parameters[i]);
    const int64_t changes_before = file_.total_changes();
    try {
      while (statement.step()) {
        for (size_t i = 0; i < statement.column_count(); ++i) result.values.emplace_back(statement.column(i));
        end_row(step, result);
      }
    } catch (...) {
      statement.reset();
      throw;
    }
    for (size_t i = 0; i < statement.column_count(); ++i)
      result.columns.push_back({std::string(statement.column_name(i))});
    if (file_.total_changes() != changes_before) result.changes = file_.changes();
  }

  Statement& prepared(const std::string& sql) {
    if (const auto found = statements_.find(sql); found != statements_.end()) return found->second;
    if (statements_.size() == kMostPrepared) statements_.clear();
    return statements_.emplace(sql, file_.prepare(sql)).first->second;
  }

  skerry::Connection file_;
  std::unordered_map<std::string, Statement> statements_;
};

}  // namespace

std::unique_ptr<Connection> open_skerry(ConnectionOptions options) {
  return std::make_unique<SkerryConnection>(std::move(options));
}

}  // namespace skerry::shard
