#include "runner/md5.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace skerry::runner {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kBlockBytes = 64;
using State = std::array<uint32_t, 4>;

std::array<uint32_t, 64> make_sines() {
  std::array<uint32_t, 64> sines{};
  for (int i = 0; i < 64; ++i) sines[i] = static_cast<uint32_t>(std::ldexp(std::abs(std::sin(i + 1)), 32));
  return sines;
}

void absorb(State& state, const char* block) {
  static const std::array<uint32_t, 64> sines = make_sines();
  constexpr int kShifts[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
  std::array<uint32_t, 16> words{};
  std::memcpy(words.data(), block, kBlockBytes);
  State next = state;
  for (size_t step = 0; step < 64; ++step) {
    const auto [a, b, c, d] = next;
    const size_t round = step / 16;
    const std::array<uint32_t, 4> mixes = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
    const std::array<size_t, 4> picks = {step, 5 * step + 1, 3 * step + 5, 7 * step};
    const uint32_t sum = a + mixes[round] + sines[step] + words[picks[round] % 16];
    next = {d, b + std::rotl(sum, kShifts[round][step % 4]), b, c};
  }
  for (size_t i = 0; i < state.size(); ++i) state[i] += next[i];
}

}  // namespace

std::string md5_hex(std::string message) {
  const auto length = std::bit_cast<std::array<char, 8>>(uint64_t{message.size()} * 8);
  message += '\x80';
  while ((message.size() + length.size()) % kBlockBytes != 0) message += '\0';
  message.append(length.begin(), length.end());

  State state = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
  for (size_t at = 0; at < message.size(); at += kBlockBytes) absorb(state, message.data() + at);

  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const uint8_t byte : std::bit_cast<std::array<uint8_t, 16>>(state)) {
    hex += kDigits[byte >> 4];
    hex += kDigits[byte & 15];
  }
  return hex;
}

}  // namespace skerry::runner
