#include "storage/checksum_avx2.h"

#include <xxhash.h>

namespace skerry::storage {

uint64_t checksum_avx2(const char* bytes, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

}  // namespace skerry::storage
