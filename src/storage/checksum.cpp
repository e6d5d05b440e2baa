#include "storage/checksum.h"

#include <xxhash.h>

#include "io/process.h"
#include "storage/checksum_avx2.h"

namespace skerry::storage {

uint64_t checksum(std::string_view bytes, uint64_t seed) {
#if defined(__x86_64__)
  if (constexpr size_t kLongBytes = 1024; bytes.size() >= kLongBytes && io::has_avx2())
    return checksum_avx2(bytes.data(), bytes.size(), seed);
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace skerry::storage
