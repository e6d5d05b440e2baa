#pragma once

// The statements that have no plan, and are run straight from their syntax trees.

#include <string>
#include <vector>

#include "api/session.h"
#include "plan/program.h"

namespace skerry {

/// Runs a compiled INSERT, UPDATE or DELETE within a write statement, and checks its foreign keys.
void run_mutation(Session& session, plan::Program& program, int64_t& changes);

plan::Environment environment_of(Session& session, exec::Context& context,
                                 std::shared_ptr<const catalog::Schema> schema);

/// CREATE and DROP, within a write statement whose start is `context.view`.
void change_schema(Session& session, exec::Context& context, const sql::Statement& statement);
bool is_schema_change(const sql::Statement& statement);
/// Whether IF EXISTS or IF NOT EXISTS leaves nothing to do.
bool is_already_so(const sql::Statement& statement, const catalog::Schema& schema);

/// Copies the database, as this connection now sees it, to a file.
void back_up(Session& session, const std::string& path, bool may_replace);

std::vector<std::string> pragma_columns(const sql::Pragma& pragma);
/// Returns the rows' values, one row after another.
std::vector<Value> run_pragma(Session& session, const sql::Pragma& pragma);

}  // namespace skerry
