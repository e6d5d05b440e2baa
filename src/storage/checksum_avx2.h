#pragma once

#include <cstddef>
#include <cstdint>

namespace skerry::storage {

/// checksum(), compiled for AVX2. Its file includes nothing that another could end up linking to.
uint64_t checksum_avx2(const char* bytes, size_t size, uint64_t seed);

}  // namespace skerry::storage
