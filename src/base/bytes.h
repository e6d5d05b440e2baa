#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace skerry {

static_assert(std::endian::native == std::endian::little, "stored integers are little-endian");

/// Arenas and pages end in this many spare bytes, so that a short integer can be read as a whole word.
inline constexpr size_t kReadSlackBytes = 8;

template <typename T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

constexpr size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

/// memcpy that skips the library call for the short strings that most rows hold.
inline void copy_bytes(char* to, const char* from, size_t size) {
  if (size >= 16) {
    if (size > 128) {
      std::memcpy(to, from, size);
      return;
    }
    for (size_t at = 0; at + 16 < size; at += 16) std::memcpy(to + at, from + at, 16);
    std::memcpy(to + size - 16, from + size - 16, 16);
  } else if (size >= 8) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(to, from, 4);
    std::memcpy(to + size - 4, from + size - 4, 4);
  } else if (size > 0) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  }
}

}  // namespace skerry
