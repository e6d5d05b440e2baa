#pragma once

#include "mcp/service.h"

namespace skerry::mcp {

/// Speaks the Model Context Protocol on standard input and output, until the input has ended and every call
/// is answered. Throws if the output breaks first.
void serve(const Service& service);

}  // namespace skerry::mcp
