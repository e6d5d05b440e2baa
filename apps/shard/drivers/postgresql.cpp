// The steps of a round trip go out as one pipeline, which the server runs as one transaction unless one is
// open.

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <unordered_map>

#include "config_rules.h"
#include "drivers/connection.h"
#include "drivers/numbers.h"
#include "sql/tokens.h"

namespace skerry::shard {
namespace {

/// From pg_type.
enum TypeId : Oid {
  kBool = 16,
  kBytea = 17,
  kInt8 = 20,
  kInt2 = 21,
  kInt4 = 23,
  kFloat4 = 700,
  kFloat8 = 701,
  kDate = 1082,
  kTimestamp = 1114,
  kTimestampTz = 1184,
  kNumeric = 1700
};

struct Free {
  void operator()(PGconn* server) const { PQfinish(server); }
  void operator()(PGresult* reply) const { PQclear(reply); }
  void operator()(unsigned char* bytes) const { PQfreemem(bytes); }
};
using Reply = std::unique_ptr<PGresult, Free>;

std::string field_of(const PGresult* reply, int field) {
  const char* text = PQresultErrorField(reply, field);
  return text != nullptr ? text : "";
}

void append_value(const PGresult* reply, int row, int column, std::vector<Value>& values) {
  Value& value = values.emplace_back();
  if (PQgetisnull(reply, row, column) != 0) return;
  const std::string_view text(PQgetvalue(reply, row, column), PQgetlength(reply, row, column));
  switch (PQftype(reply, column)) {
    case kBool:
      return value.assign(text == "t");
    case kInt2:
    case kInt4:
    case kInt8:
    case kNumeric:
      return value.assign(exact_number(text));
    case kFloat4:
    case kFloat8:
      return value.assign(real_number(text));
    case kBytea: {
      size_t size = 0;
      const std::unique_ptr<unsigned char, Free> bytes(
          PQunescapeBytea(reinterpret_cast<const unsigned char*>(text.data()), &size));
      if (bytes == nullptr) throw std::bad_alloc();
      return value.assign(ValueView::blob({reinterpret_cast<const char*>(bytes.get()), size}));
    }
    default:
      return value.assign(text);
  }
}

Column::Kind kind_of(Oid type) {
  if (type == kInt2 || type == kInt4 || type == kInt8) return Column::Kind::Integer;
  return type == kDate || type == kTimestamp || type == kTimestampTz ? Column::Kind::Time
                                                                     : Column::Kind::Other;
}

class PostgresqlConnection final : public Connection {
 public:
  explicit PostgresqlConnection(ConnectionOptions options) : Connection(std::move(options)) {
    const Endpoint& endpoint = options_.endpoint;
    const bool has_tls = needs_tls(endpoint);
    const std::pair<const char*, std::string> settings[] = {
        {"host", endpoint.host},
        {"port", std::to_string(endpoint.port != 0 ? endpoint.port : 5432)},
        {"user", endpoint.user},
        {"password", endpoint.password},
        {"dbname", endpoint.database},
        {"sslmode", has_tls ? "verify-full" : "disable"},
        {"sslrootcert",
         has_tls && endpoint.tls_ca.empty() && PQlibVersion() >= 160000 ? "system" : endpoint.tls_ca},
        {"gssencmode", "disable"},
        {"connect_timeout", std::to_string(connect_timeout_s())},
        {"client_encoding", "UTF8"},
        {"application_name", "skerry shard"},
        {"options", session_options()}};
    std::vector<const char*> names;
    std::vector<const char*> values;
    for (const auto& [name, value] : settings) {
      names.push_back(name);
      values.push_back(value.c_str());
    }
    names.push_back(nullptr);
    values.push_back(nullptr);
    server_.reset(PQconnectdbParams(names.data(), values.data(), 0));
    check(PQstatus(server()) == CONNECTION_OK && PQsetnonblocking(server(), 1) == 0 &&
          PQenterPipelineMode(server()) == 1);
    PQsetNoticeProcessor(server(), [](void*, const char*) {}, nullptr);
  }

  std::string server_version() const override {
    return fmt::format("PostgreSQL {}.{}", PQserverVersion(server()) / 10000,
                       PQserverVersion(server()) % 10000);
  }

 private:
  /// What a reply in the pipeline belongs to.
  struct Pending {
    size_t step;
    bool is_preparation;
  };

  PGconn* server() const { return server_.get(); }
  int socket() const override { return PQsocket(server()); }
  void check(bool is_well) {
    if (!is_well) lose(PQerrorMessage(server()));
  }

  std::string session_options() const {
    std::string text = fmt::format(
        "-c statement_timeout={0} -c idle_in_transaction_session_timeout={0} -c DateStyle=ISO "
        "-c standard_conforming_strings=on -c extra_float_digits=3 -c default_transaction_isolation=read\\ "
        "committed",
        options_.timeout.count());
    if (options_.role == Role::Reader) text += " -c default_transaction_read_only=on";
    if (options_.role == Role::Mover)
      text +=
          " -c TimeZone=UTC -c IntervalStyle=postgres -c bytea_output=hex -c synchronous_commit=on -c "
          "row_security=off";
    return text;
  }

  const char* begin_sql(Begin begin, End end) const override {
    if (begin == Begin::Snapshot) return "BEGIN ISOLATION LEVEL REPEATABLE READ";
    return end == End::Commit ? nullptr : "BEGIN";
  }

  void send(std::span<const Step* const> steps, std::span<Result> results) override {
    Reply failure;
    size_t failed_step = 0;
    try {
      if (names_.size() >= kMostPrepared && PQtransactionStatus(server()) == PQTRANS_IDLE)
        forget_statements();
      pending_.clear();
      for (size_t i = 0; i < steps.size(); ++i) enqueue(*steps[i], i);
      check(PQpipelineSync(server()) == 1);
      for (const Pending& pending : pending_) {
        const Step& step = *steps[pending.step];
        if (step.sink != nullptr && !pending.is_preparation) PQsetSingleRowMode(server());
        for (Reply reply = next_reply(); reply != nullptr; reply = next_reply()) {
          const ExecStatusType status = PQresultStatus(reply.get());
          if (status == PGRES_FATAL_ERROR || status == PGRES_PIPELINE_ABORTED) {
            if (pending.is_preparation) names_.erase(step.sql().text);
            if (failure != nullptr) continue;
            failure = std::move(reply);
            failed_step = pending.step;
            if (is_fatal(failure.get())) lose(PQresultErrorMessage(failure.get()));
          } else if (!pending.is_preparation) {
            collect(reply.get(), step, results[pending.step]);
          }
        }
      }
      // The commit of a pipeline can fail too, as for a deferred constraint.
      for (int misses = 0;;) {
        Reply reply = next_reply();
        check(reply != nullptr || ++misses < 3);
        if (reply == nullptr) continue;
        if (PQresultStatus(reply.get()) == PGRES_PIPELINE_SYNC) break;
        if (is_fatal(reply.get())) lose(PQresultErrorMessage(reply.get()));
        if (failure == nullptr)
          std::tie(failure, failed_step) = std::pair(std::move(reply), steps.size() - 1);
      }
    } catch (...) {
      // Part of the pipeline is unsent or unread.
      discard();
      throw;
    }
    if (failure != nullptr) report(*steps[failed_step], failure.get());
  }

  void forget_statements() {
    names_.clear();
    const Step step = Step("DEALLOCATE ALL").once();
    const Step* const steps[] = {&step};
    Result results[1];
    send(steps, results);
  }

  void enqueue(const Step& step, size_t number) {
    const Sql& sql = step.sql();
    if (sql.text.find('\0') != std::string::npos) refuse(step, Fault::Sql, "the SQL holds a NUL byte");
    bind(step);
    const int count = static_cast<int>(sql.parameters.size());
    if (!step.is_reused) {
      check(PQsendQueryParams(server(), with_numbered_parameters(sql.text).c_str(), count, nullptr,
                              pointers_.data(), lengths_.data(), formats_.data(), 0) == 1);
    } else {
      const auto [entry, is_new] = names_.try_emplace(sql.text);
      if (is_new) {
        entry->second = fmt::format("s{}", ++last_name_);
        check(PQsendPrepare(server(), entry->second.c_str(), with_numbered_parameters(sql.text).c_str(), 0,
                            nullptr) == 1);
        pending_.push_back({number, true});
      }
      check(PQsendQueryPrepared(server(), entry->second.c_str(), count, pointers_.data(), lengths_.data(),
                                formats_.data(), 0) == 1);
    }
    pending_.push_back({number, false});
  }

  void bind(const Step& step) {
    const std::vector<Value>& values = step.sql().parameters;
    if (values.size() > UINT16_MAX) refuse(step, Fault::TooBig, "a statement has more than 65,535 values");
    texts_.resize(values.size());
    pointers_.assign(values.size(), nullptr);
    lengths_.assign(values.size(), 0);
    formats_.assign(values.size(), 0);
    for (size_t i = 0; i < values.size(); ++i) {
      const ValueView value = values[i];
      if (value.is_null()) continue;
      if (value.is_number())
        texts_[i] =
            value.type() == Type::Real ? fmt::to_string(value.real()) : fmt::to_string(value.integer());
      if (value.type() == Type::Text && value.bytes().find('\0') != std::string_view::npos)
        refuse(step, Fault::Sql, "PostgreSQL's text cannot hold a NUL byte");
      // A Value's bytes end with a NUL, as libpq needs.
      pointers_[i] = value.is_number() ? texts_[i].c_str() : value.bytes().data();
      if (value.type() != Type::Blob) continue;
      lengths_[i] = static_cast<int>(value.bytes().size());
      formats_[i] = 1;
    }
  }

  Reply next_reply() {
    while (PQisBusy(server()) != 0) {
      const int unsent = PQflush(server());
      check(unsent >= 0);
      // Flushing may have read the reply.
      if (PQisBusy(server()) == 0) break;
      pollfd watched{socket(), static_cast<int16_t>(unsent != 0 ? POLLIN | POLLOUT : POLLIN), 0};
      // The server's own time-out comes first, if it is alive.
      const int ready = poll(&watched, 1, static_cast<int>(options_.timeout.count() + 1000));
      if (ready == 0) lose("it did not answer in time");
      check(PQconsumeInput(server()) == 1);
    }
    return Reply(PQgetResult(server()));
  }

  static void collect(PGresult* reply, const Step& step, Result& result) {
    const int columns = PQnfields(reply);
    const int rows = PQntuples(reply);
    result.values.reserve(static_cast<size_t>(rows) * columns);
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) append_value(reply, row, column, result.values);
      end_row(step, result);
    }
    if (PQresultStatus(reply) == PGRES_SINGLE_TUPLE) return;
    result.columns.reserve(columns);
    for (int column = 0; column < columns; ++column)
      result.columns.push_back({PQfname(reply, column), kind_of(PQftype(reply, column))});
    if (!std::string_view(PQcmdStatus(reply)).starts_with("SELECT"))
      result.changes = parse_integer(PQcmdTuples(reply)).value_or(0);
  }

  static bool is_fatal(const PGresult* reply) {
    return field_of(reply, PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR";
  }

  [[noreturn]] void report(const Step& step, const PGresult* reply) {
    const std::string state = field_of(reply, PG_DIAG_SQLSTATE);
    std::string message = field_of(reply, PG_DIAG_MESSAGE_PRIMARY);
    if (const std::string detail = field_of(reply, PG_DIAG_MESSAGE_DETAIL); !detail.empty())
      message += " (" + detail + ")";
    // A schema change has outdated a prepared statement.
    if (state == "0A000" && field_of(reply, PG_DIAG_SOURCE_FUNCTION) == "RevalidateCachedQuery") {
      discard();
      refuse(step, Fault::Contention, message);
    }
    refuse(step,
           state.starts_with("23")                ? Fault::Constraint
           : state == "40001" || state == "40P01" ? Fault::Contention
           : state == "57014" || state == "55P03" ? Fault::Busy
           : state == "25006"                     ? Fault::ReadOnly
                                                  : Fault::Sql,
           message);
  }

  std::unique_ptr<PGconn, Free> server_;
  std::unordered_map<std::string, std::string> names_;
  uint64_t last_name_ = 0;
  std::vector<Pending> pending_;
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
  std::vector<int> lengths_;
  std::vector<int> formats_;
};

}  // namespace

std::unique_ptr<Connection> open_postgresql(ConnectionOptions options) {
  return std::make_unique<PostgresqlConnection>(std::move(options));
}

}  // namespace skerry::shard
