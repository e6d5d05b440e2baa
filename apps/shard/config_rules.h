#pragma once

#include "skerry/shard/config.h"

namespace skerry::shard {

inline bool is_embedded(Engine engine) { return engine == Engine::Skerry || engine == Engine::Sqlite; }
bool needs_tls(const Endpoint& endpoint);

/// Throws Fault::Config for the first thing that is wrong.
void check(const Config& config);

/// These ignore the case of ASCII letters. The first gives null unless the table is sharded.
const std::string* key_column_of(const Config& config, std::string_view table);
bool is_shared(const Config& config, std::string_view table);

}  // namespace skerry::shard
