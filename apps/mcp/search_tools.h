#pragma once

#include "mcp/guarded_database.h"
#include "mcp/service.h"

namespace skerry::mcp {

Tool text_search_tool(GuardedDatabase& database);
Tool vector_search_tool(GuardedDatabase& database);
Tool hybrid_search_tool(GuardedDatabase& database);

}  // namespace skerry::mcp
