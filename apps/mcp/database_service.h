#pragma once

#include "mcp/guarded_database.h"
#include "mcp/service.h"

namespace skerry::mcp {

/// The database must outlive it.
Service database_service(GuardedDatabase& database);

}  // namespace skerry::mcp
