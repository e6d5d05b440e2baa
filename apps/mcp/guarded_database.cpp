#include "mcp/guarded_database.h"

#include <algorithm>
#include <array>

#include "shell/error_report.h"
#include "shell/quoting.h"
#include "shell/unicode.h"

namespace skerry::mcp {
namespace {

/// The pragmas whose value names what to report on, or is written to the database, or lasts for the call.
constexpr std::array<std::string_view, 13> kPragmasWithValue{
    "application_id", "defer_foreign_keys", "foreign_key_check", "foreign_key_list", "index_info",
    "index_list",     "index_xinfo",        "integrity_check",   "quick_check",      "table_info",
    "table_list",     "table_xinfo",        "user_version"};

void check_action(const skerry::Request& request, bool is_from_agent) {
  if (request.action == Action::Attach || request.action == Action::Detach)
    throw ToolError("ATTACH, DETACH and VACUUM are not allowed: the server reaches this database alone");
  if (request.action == Action::Pragma && request.second_subject != nullptr &&
      std::ranges::count(kPragmasWithValue, shell::lower_case(request.subject)) == 0)
    throw ToolError("PRAGMA " + std::string(request.subject) + " may be read, but not set");
  if (is_from_agent && (request.action == Action::Transaction || request.action == Action::Savepoint))
    throw ToolError("leave out BEGIN, COMMIT, ROLLBACK and savepoints: each call is one transaction already");
}

Connection open_connection(const Settings& settings) {
  Connection connection =
      Database(settings.path, {.read_only = !settings.may_write, .create = settings.may_write}).connect();
  if (!settings.memory_limit.empty())
    connection.execute("PRAGMA memory_limit = " + shell::sql_literal(settings.memory_limit));
  return connection;
}

ValueView named_value(const SqlValues& values, std::string_view name) {
  if (name.empty()) throw ToolError("params must be an array for a statement that has ?");
  for (const std::string_view key : {name.substr(1), name}) {
    if (const auto found = values.named.find(key); found != values.named.end()) return found->second;
  }
  throw ToolError("params has no value for " + std::string(name));
}

}  // namespace

GuardedDatabase::GuardedDatabase(const Settings& settings)
    : settings_(settings), connection_(open_connection(settings)) {
  connection_.set_hooks({.authorize = [this](const skerry::Request& request) {
    check_action(request, is_preparing_for_agent_);
    return Verdict::Allow;
  }});
}

std::optional<Statement> GuardedDatabase::prepare_next(std::string_view& script) {
  // The parser would take it for the end, and so run a DELETE without its WHERE.
  if (script.find('\0') != std::string_view::npos)
    throw ToolError("the SQL holds a zero byte; pass such a text in params");
  struct Preparing {
    bool& flag;
    ~Preparing() { flag = false; }
  } const preparing{is_preparing_for_agent_ = true};
  const std::string_view sql = script;
  std::optional<Statement> statement;
  try {
    statement = connection_.prepare_next(script);
  } catch (const Error& error) {
    if (error.offset().value_or(SIZE_MAX) > sql.size()) throw;
    throw ToolError(error.what() + ('\n' + shell::point_at(sql, *error.offset())));
  }
  if (statement && !statement->is_read_only() && !settings_.may_write)
    throw ToolError("the database is read-only, since the server was started without --write");
  return statement;
}

bool bind_values(Statement& statement, const SqlValues& values, std::initializer_list<OwnValue> own) {
  std::vector<int> places;
  for (int place = 1; place <= statement.parameter_count(); ++place) {
    const auto* found = std::ranges::find(own, statement.parameter_name(place), &OwnValue::name);
    if (found != own.end()) {
      statement.bind(place, found->value);
    } else {
      places.push_back(place);
    }
  }
  if (!places.empty() && values.named.empty() && places.size() != values.positional.size()) {
    throw ToolError("the SQL has " + std::to_string(places.size()) + " parameters, and params has " +
                    std::to_string(values.positional.size()) + " values");
  }
  for (size_t i = 0; i < places.size(); ++i) {
    statement.bind(places[i], values.named.empty()
                                  ? values.positional[i].view()
                                  : named_value(values, statement.parameter_name(places[i])));
  }
  return !places.empty();
}

void refuse_unused(const SqlValues& values) {
  if (!values.positional.empty() || !values.named.empty())
    throw ToolError("params has values, but the SQL has no parameters");
}

}  // namespace skerry::mcp
