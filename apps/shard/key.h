#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "skerry/shard/router.h"

namespace skerry::shard {

/// Keys share this many locks on each shard.
inline constexpr int64_t kLockSlots = 1024;

/// Stored data depends on this function.
uint64_t hash_of(std::string_view bytes, uint64_t seed = 0);
inline int64_t slot_of(const Key& key) { return static_cast<int64_t>(hash_of(key.text()) % kLockSlots); }

bool is_valid_key(std::string_view text);
/// Of a shard, a region or an alias.
bool is_valid_name(std::string_view name);
/// As it is stored.
std::string text_of(const Alias& alias);
/// Nothing unless all of the text is an integer.
std::optional<int64_t> parse_integer(std::string_view text);

uint64_t random_bits();

}  // namespace skerry::shard
