#pragma once

#include "catalog/function.h"

namespace skerry::functions {

/// SQLite's scalar and aggregate functions, except those that evaluate their arguments lazily and so belong
/// to the binder. It is made of constant tables, and is safe to use from any thread.
const catalog::FunctionLibrary& builtin_library();

}  // namespace skerry::functions
