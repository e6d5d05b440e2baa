#pragma once

// The racing transactions of `skerry-stress history`, and the tables that they work on.

#include "stress/anomalies.h"
#include "stress/check.h"

namespace skerry::stress {

inline constexpr int64_t kClients = 4;
inline constexpr int64_t kStepsPerClient = 150;

void create_history_tables(Connection& connection, const std::string& control);

/// Runs the steps of one client, and returns those that committed. With a control they are all of one kind,
/// and lack the protection that this kind needs.
std::vector<Committed> run_client(Connection& connection, int64_t client, const Run& run);

std::map<Object, Contents> read_final_contents(Connection& connection);

void require_no_orphans(Connection& connection);

}  // namespace skerry::stress
