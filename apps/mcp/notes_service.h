#pragma once

#include "mcp/service.h"
#include "mcp/settings.h"

namespace skerry::mcp {

/// Throws if the folder cannot be opened.
Service notes_service(const Settings& settings);

}  // namespace skerry::mcp
