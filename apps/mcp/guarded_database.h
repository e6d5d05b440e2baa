#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "mcp/arguments.h"
#include "mcp/settings.h"
#include "skerry/database.h"

namespace skerry::mcp {

/// A connection for an agent's SQL, which can reach no other file, change no setting and leave no transaction
/// open.
class GuardedDatabase {
 public:
  explicit GuardedDatabase(const Settings& settings);
  GuardedDatabase(const GuardedDatabase&) = delete;
  GuardedDatabase& operator=(const GuardedDatabase&) = delete;

  const Settings& settings() const { return settings_; }
  /// For the server's own SQL. The guard holds here too, apart from transactions.
  Connection& connection() { return connection_; }

  /// As Connection::prepare_next(), for SQL that the agent had a hand in. An error points at its place.
  std::optional<Statement> prepare_next(std::string_view& script);

 private:
  Settings settings_;
  Connection connection_;
  bool is_preparing_for_agent_ = false;
};

struct OwnValue {
  std::string_view name;
  ValueView value;
};

/// Binds every parameter, from `own` if its name is there, or else from the agent's values. Returns whether
/// it took any of those.
bool bind_values(Statement& statement, const SqlValues& values, std::initializer_list<OwnValue> own = {});
/// For values that no statement took.
void refuse_unused(const SqlValues& values);

}  // namespace skerry::mcp
