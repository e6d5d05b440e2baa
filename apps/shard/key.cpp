#include "key.h"

#include <utf8proc.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <random>

#include "errors.h"

namespace skerry::shard {

Key::Key(std::string text) : text_(std::move(text)) {
  if (!is_valid_key(text_))
    fail(Fault::Misuse, "a key must be 1 to 255 bytes of UTF-8, without control characters");
}

uint64_t hash_of(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

bool is_valid_key(std::string_view text) {
  if (text.empty() || text.size() > 255) return false;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t size =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    if (size <= 0 || code < ' ' || code == 0x7F) return false;
    text.remove_prefix(size);
  }
  return true;
}

bool is_valid_name(std::string_view name) {
  return !name.empty() && name.size() <= 63 && std::ranges::all_of(name, [](char c) {
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '-';
  });
}

std::string text_of(const Alias& alias) {
  if (!is_valid_name(alias.name))
    fail(Fault::Misuse, "an alias's name must be 1 to 63 letters, digits, _ and -");
  return alias.name + '=' + alias.value.text();
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

uint64_t random_bits() {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seeds{device(), device(), device(), device()};
    return std::mt19937_64(seeds);
  }();
  return generator();
}

}  // namespace skerry::shard
