#pragma once

#include <exception>
#include <span>
#include <string>

#include "skerry/shard/error.h"

namespace skerry::shard {

[[noreturn]] inline void fail(Fault fault, const std::string& message) { throw ShardError(fault, message); }

[[noreturn]] inline void fail_at(const std::string& shard, Fault fault, const std::string& message) {
  throw ShardError(fault, "shard " + shard + ": " + message, {shard});
}

/// One error that names all the shards. An uncertain outcome outweighs other faults.
ShardError combine(std::span<const ShardError> errors);

}  // namespace skerry::shard
