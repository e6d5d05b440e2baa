#pragma once

#include <cstdint>
#include <string_view>

namespace skerry::storage {

/// XXH3-64.
uint64_t checksum(std::string_view bytes, uint64_t seed = 0);

}  // namespace skerry::storage
