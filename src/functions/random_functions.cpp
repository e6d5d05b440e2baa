// Programs make keys and tokens from randomblob(), so the bytes come from a stream cipher, ChaCha20, and a
// forked child never repeats its parent's.

#include <array>
#include <bit>

#include "functions/family.h"
#include "io/process.h"

namespace skerry::functions {
namespace {

class RandomStream {
 public:
  void fill(char* out, size_t size) {
    if (fork_depth_ != io::fork_depth.load(std::memory_order_relaxed)) seed();
    while (size > 0) {
      if (used_bytes_ == sizeof block_) next_block();
      const size_t taken = std::min(size, sizeof block_ - used_bytes_);
      out = write_bytes(out, {reinterpret_cast<const char*>(block_.data()) + used_bytes_, taken});
      used_bytes_ += taken;
      size -= taken;
    }
  }

 private:
  void seed() {
    io::set_up_process();
    fork_depth_ = io::fork_depth.load(std::memory_order_relaxed);
    state_ = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
    for (size_t i = 4; i < state_.size(); ++i) state_[i] = static_cast<uint32_t>(io::random_word());
    used_bytes_ = sizeof block_;
  }

  void quarter_round(size_t a, size_t b, size_t c, size_t d) {
    const auto mix = [this](size_t sum, size_t addend, size_t rotated, int bits) {
      block_[sum] += block_[addend];
      block_[rotated] = std::rotl(block_[rotated] ^ block_[sum], bits);
    };
    mix(a, b, d, 16);
    mix(c, d, b, 12);
    mix(a, b, d, 8);
    mix(c, d, b, 7);
  }

  void next_block() {
    block_ = state_;
    for (int round = 0; round < 20; round += 2) {
      for (size_t i = 0; i < 4; ++i) quarter_round(i, 4 + i, 8 + i, 12 + i);
      for (size_t i = 0; i < 4; ++i) quarter_round(i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
    }
    for (size_t i = 0; i < block_.size(); ++i) block_[i] += state_[i];
    if (++state_[12] == 0) ++state_[13];
    used_bytes_ = 0;
  }

  std::array<uint32_t, 16> state_{};
  std::array<uint32_t, 16> block_{};
  size_t used_bytes_ = 0;
  /// The process that seeded the stream, if any has.
  std::optional<uint32_t> fork_depth_;
};

thread_local RandomStream stream;

ValueView random_integer(CallContext&, Arguments) {
  char bytes[sizeof(int64_t)];
  stream.fill(bytes, sizeof bytes);
  // abs(random()) must not overflow.
  return std::max(load<int64_t>(bytes), -INT64_MAX);
}

ValueView random_blob(CallContext& context, Arguments arguments) {
  const auto size = static_cast<size_t>(std::max<int64_t>(arguments[0].to_integer(), 1));
  char* out = allocate_result(context, size);
  stream.fill(out, size);
  return ValueView::blob({out, size});
}

constexpr ScalarFunction kFunctions[] = {
    {"random", 0, 0, random_integer, false},
    {"randomblob", 1, 1, random_blob, false},
};

}  // namespace

std::span<const ScalarFunction> random_functions() { return kFunctions; }

}  // namespace skerry::functions
