#include "storage/checksum.h"

#include <xxhash.h>

namespace skerry::storage {

uint64_t checksum(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace skerry::storage
