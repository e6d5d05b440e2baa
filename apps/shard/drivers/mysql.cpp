// The binary protocol takes a round trip for each statement. So a round trip here is one script, in which the
// server prepares each statement and binds variables to it. Statements and values travel as hexadecimal
// literals, in which no byte or SQL mode can end a quote.

#include <errmsg.h>
#include <fmt/format.h>
#include <mysql.h>

#include <mutex>
#include <unordered_map>

#include "config_rules.h"
#include "drivers/connection.h"
#include "drivers/numbers.h"
#include "sql/tokens.h"

namespace skerry::shard {
namespace {

struct Release {
  void operator()(MYSQL* server) const { mysql_close(server); }
  void operator()(MYSQL_RES* rows) const { mysql_free_result(rows); }
};

void append_literal(std::string& script, ValueView value) {
  if (value.has_bytes()) {
    script += value.type() == Type::Text ? "_utf8mb4 X'" : "_binary X'";
    for (const unsigned char byte : value.bytes()) {
      script += "0123456789ABCDEF"[byte >> 4];
      script += "0123456789ABCDEF"[byte & 15];
    }
    script += '\'';
  } else if (value.type() == Type::Real) {
    script += fmt::format("{:.16e}", value.real());
  } else {
    script += value.is_null() ? "NULL" : fmt::to_string(value.integer());
  }
}

ValueView value_of(const MYSQL_FIELD& field, std::string_view text) {
  constexpr unsigned kBinaryCharset = 63;
  switch (field.type) {
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      return real_number(text);
    case MYSQL_TYPE_JSON:
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_TIME:
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      return text;
    default:
      if (IS_NUM(field.type)) return exact_number(text);
      return {field.charsetnr == kBinaryCharset ? Type::Blob : Type::Text, text};
  }
}

class MysqlConnection final : public Connection {
 public:
  explicit MysqlConnection(ConnectionOptions options) : Connection(std::move(options)) {
    static std::once_flag started;
    std::call_once(started, [] { mysql_library_init(0, nullptr, nullptr); });
    server_.reset(mysql_init(nullptr));
    if (server_ == nullptr) throw std::bad_alloc();
    const Endpoint& endpoint = options_.endpoint;
    const bool is_socket = endpoint.host.starts_with('/');
    const auto set = [&](mysql_option option, auto value) { mysql_options(server(), option, &value); };
    set(MYSQL_OPT_CONNECT_TIMEOUT, connect_timeout_s());
    set(MYSQL_OPT_READ_TIMEOUT, timeout_s() + 1);
    set(MYSQL_OPT_WRITE_TIMEOUT, timeout_s() + 1);
    set(MYSQL_OPT_LOCAL_INFILE, 0);
    set(MYSQL_OPT_PROTOCOL, static_cast<unsigned>(is_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP));
    set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(needs_tls(endpoint)));
    set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(needs_tls(endpoint)));
    if (needs_tls(endpoint) && !endpoint.tls_ca.empty())
      mysql_options(server(), MYSQL_OPT_SSL_CA, endpoint.tls_ca.c_str());
    mysql_options(server(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (mysql_real_connect(server(), is_socket ? nullptr : endpoint.host.c_str(), endpoint.user.c_str(),
                           endpoint.password.c_str(), endpoint.database.c_str(),
                           endpoint.port != 0 ? endpoint.port : 3306,
                           is_socket ? endpoint.host.c_str() : nullptr,
                           CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS) == nullptr)
      lose(mysql_error(server()));
    set_up_session();
  }

  std::string server_version() const override {
    const uint64_t version = mysql_get_server_version(server());
    return fmt::format("{} {}.{}.{}", is_mariadb() ? "MariaDB" : "MySQL", version / 10000,
                       version / 100 % 100, version % 100);
  }

 private:
  /// What a statement of the script is for.
  struct Part {
    enum class Kind : uint8_t { Values, Preparation, Execution };
    size_t step;
    Kind kind;
  };

  MYSQL* server() const { return server_.get(); }
  bool is_mariadb() const { return mariadb_connection(server()) != 0; }
  int socket() const override { return mysql_get_socket(server()); }
  int timeout_s() const { return static_cast<int>((options_.timeout.count() + 999) / 1000); }

  void set_up_session() {
    std::string script = fmt::format(
        "SET SESSION TRANSACTION ISOLATION LEVEL {1}; SET autocommit = 1, completion_type = 0, "
        "innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}, net_write_timeout = {0}, {2} = {3}",
        timeout_s(), options_.role == Role::Reader ? "REPEATABLE READ, READ ONLY" : "READ COMMITTED",
        is_mariadb() ? "max_statement_time" : "max_execution_time",
        is_mariadb() ? timeout_s() : timeout_s() * 1000);
    // InnoDB checks foreign keys row by row, which no order suits if a table refers to itself.
    if (options_.role == Role::Mover) {
      script += fmt::format(
          ", time_zone = '+00:00', foreign_key_checks = 0, wait_timeout = {}, "
          "sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'",
          timeout_s());
    }
    // The check of the lease is a NOT NULL constraint.
    if (options_.role == Role::Migrator) script += ", sql_mode = concat(@@sql_mode, ',STRICT_TRANS_TABLES')";
    if (mysql_query(server(), script.c_str()) != 0 || mysql_next_result(server()) != 0)
      lose(mysql_error(server()));
  }

  const char* begin_sql(Begin begin, End /*end*/) const override {
    // A mover's snapshot is left to the comparison that it makes under the key's lock.
    return begin == Begin::Snapshot && options_.role == Role::Reader
               ? "START TRANSACTION WITH CONSISTENT SNAPSHOT"
               : "START TRANSACTION";
  }

  void send(std::span<const Step* const> steps, std::span<Result> results) override {
    std::string script;
    std::vector<Part> parts;
    size_t done = 0;
    try {
      for (size_t i = 0; i < steps.size(); ++i) append_step(*steps[i], i, script, parts);
      script.pop_back();
      for (; done < parts.size(); ++done) {
        const Part& part = parts[done];
        const int status = done == 0 ? mysql_real_query(server(), script.data(), script.size())
                                     : mysql_next_result(server());
        if (status != 0) report(*steps[part.step]);
        if (part.kind == Part::Kind::Execution) collect(*steps[part.step], results[part.step]);
      }
    } catch (...) {
      if (mysql_errno(server()) == 0) discard();
      for (const Part& part : std::span(parts).subspan(done)) {
        if (part.kind == Part::Kind::Preparation) names_.erase(steps[part.step]->sql().text);
      }
      throw;
    }
  }

  void append_step(const Step& step, size_t number, std::string& script, std::vector<Part>& parts) {
    const Sql& sql = step.sql();
    // Some of these cannot be prepared. They are the router's own, or one schema change.
    if (sql.parameters.empty() && !is_routable(sql.text, Dialect::Mysql)) {
      script += sql.text + "\n;";
      parts.push_back({number, Part::Kind::Execution});
      return;
    }
    size_t name = 0;
    bool is_new = true;
    if (step.is_reused) {
      // Preparing under a name again replaces that statement.
      if (last_name_ == kMostPrepared) {
        names_.clear();
        last_name_ = 0;
      }
      const auto entry = names_.try_emplace(sql.text, last_name_ + 1);
      name = entry.first->second;
      is_new = entry.second;
      last_name_ += is_new ? 1 : 0;
    }
    std::string variables;
    if (is_new || !sql.parameters.empty()) {
      script += "SET ";
      for (size_t i = 0; i < sql.parameters.size(); ++i) {
        const ValueView value = sql.parameters[i];
        if (value.type() == Type::Real && std::isinf(value.real()))
          refuse(step, Fault::Sql, "MySQL has no infinity");
        variables += fmt::format("{}@p{}", i == 0 ? " USING " : ",", i);
        script += fmt::format("@p{}=", i);
        append_literal(script, value);
        script += ',';
      }
      if (is_new) {
        script += "@s=";
        append_literal(script, sql.text);
        script += ',';
      }
      script.back() = ';';
      parts.push_back({number, Part::Kind::Values});
    }
    if (is_new) {
      script += fmt::format("PREPARE s{} FROM @s;", name);
      parts.push_back({number, Part::Kind::Preparation});
    }
    script += fmt::format("EXECUTE s{}{};", name, variables);
    parts.push_back({number, Part::Kind::Execution});
  }

  void collect(const Step& step, Result& result) {
    const std::unique_ptr<MYSQL_RES, Release> rows(mysql_use_result(server()));
    if (rows == nullptr) {
      if (mysql_errno(server()) != 0) report(step);
      result.changes = static_cast<int64_t>(mysql_affected_rows(server()));
      if (const uint64_t id = mysql_insert_id(server())) result.generated_id = static_cast<int64_t>(id);
      return;
    }
    const std::span fields(mysql_fetch_fields(rows.get()), mysql_num_fields(rows.get()));
    for (const MYSQL_FIELD& field : fields) {
      const bool is_time = field.type == MYSQL_TYPE_DATE || field.type == MYSQL_TYPE_DATETIME ||
                           field.type == MYSQL_TYPE_TIMESTAMP;
      result.columns.push_back({field.name, is_time ? Column::Kind::Time : Column::Kind::Other});
    }
    int64_t count = 0;
    for (MYSQL_ROW row = mysql_fetch_row(rows.get()); row != nullptr;
         row = mysql_fetch_row(rows.get()), ++count) {
      const auto* lengths = mysql_fetch_lengths(rows.get());
      for (size_t i = 0; i < fields.size(); ++i)
        result.values.emplace_back(row[i] != nullptr ? value_of(fields[i], {row[i], lengths[i]})
                                                     : ValueView());
      end_row(step, result);
    }
    if (mysql_errno(server()) != 0) report(step);
    // With RETURNING, MariaDB gives no count.
    if (options_.role != Role::Reader &&
        first_keyword(step.sql().text, Dialect::Mysql).is_any({"insert", "replace", "delete"}))
      result.changes = count;
  }

  [[noreturn]] void report(const Step& step) {
    enum : unsigned {
      kShutdown = 1053,
      kPacketTooLarge = 1153,
      kLockTimeout = 1205,
      kDeadlock = 1213,
      kNeedsPreparing = 1615,
      kReadOnly = 1792,
      kKilled = 1927,
      kMariadbTimeout = 1969,
      kMysqlTimeout = 3024,
      kCheckFailed = 3819,
      kIdleTooLong = 4031
    };
    const unsigned code = mysql_errno(server());
    const std::string message = mysql_error(server());
    if (code == 0 || code == kShutdown || code == kKilled || code == kIdleTooLong ||
        code == kPacketTooLarge || (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) ||
        (code >= CER_MIN_ERROR && code <= CER_MAX_ERROR))
      lose(message);
    const bool is_constraint =
        std::string_view(mysql_sqlstate(server())).starts_with("23") || code == kCheckFailed;
    refuse(step,
           is_constraint                                                              ? Fault::Constraint
           : code == kDeadlock || code == kNeedsPreparing                             ? Fault::Contention
           : code == kLockTimeout || code == kMariadbTimeout || code == kMysqlTimeout ? Fault::Busy
           : code == kReadOnly                                                        ? Fault::ReadOnly
                                                                                      : Fault::Sql,
           message);
  }

  std::unique_ptr<MYSQL, Release> server_;
  std::unordered_map<std::string, size_t> names_;
  size_t last_name_ = 0;
};

}  // namespace

std::unique_ptr<Connection> open_mysql(ConnectionOptions options) {
  return std::make_unique<MysqlConnection>(std::move(options));
}

}  // namespace skerry::shard
