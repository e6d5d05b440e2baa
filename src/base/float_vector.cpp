#include "base/float_vector.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/fail.h"

namespace skerry {
namespace {

FloatVector parse(std::string_view text, Arena& arena, std::string_view subject) {
  const size_t count = static_cast<size_t>(std::ranges::count(text, ',')) + 1;
  if (count > kMostDimensions)
    fail(ErrorCode::Sql, "a vector for {} has over {} dimensions", subject, kMostDimensions);
  const char* at = text.data();
  const char* end = at + text.size();
  const auto skip_spaces = [&] {
    while (at != end && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')) ++at;
  };
  const auto require = [&](bool is_fine, const char* wanted) {
    if (is_fine) return;
    fail(ErrorCode::Sql, "malformed vector for {}: expected {} at byte {} of a text like '[1, 2.5]'", subject,
         wanted, at - text.data());
  };
  const auto take = [&](char sign, const char* wanted) {
    skip_spaces();
    require(at != end && *at == sign, wanted);
    ++at;
    skip_spaces();
  };
  char* floats = arena.allocate(count * sizeof(float));
  take('[', "'['");
  for (size_t i = 0; i < count; ++i) {
    double number = 0;
    const char* after = fast_float::from_chars(at, end, number).ptr;
    require(after != at, "a number");
    at = after;
    // It also fails for NaN.
    if (!(std::abs(number) < 0x1.ffffffp127))
      fail(ErrorCode::Sql, "a vector for {} holds NaN, infinity, or a number too large for a float32",
           subject);
    store(floats + i * sizeof(float), static_cast<float>(number));
    i + 1 < count ? take(',', "','") : take(']', "']'");
  }
  require(at == end, "the end");
  return FloatVector({floats, count * sizeof(float)});
}

// An int8 vector is a float32 scale, the levels, zeros up to a multiple of 4, the tag, and the count of
// zeros.
constexpr std::string_view kInt8Tag = "i8";
constexpr size_t kInt8Overhead = sizeof(float) + kInt8Tag.size() + 1;
constexpr float kMostLevel = 127;

FloatVector from_int8(std::string_view blob, Arena& arena) {
  const size_t count = blob.size() - kInt8Overhead - blob.back();
  const auto scale = load<float>(blob.data());
  const auto* __restrict levels = reinterpret_cast<const int8_t*>(blob.data() + sizeof(float));
  char* __restrict floats = arena.allocate(count * sizeof(float));
  for (size_t i = 0; i < count; ++i) store(floats + i * sizeof(float), scale * static_cast<float>(levels[i]));
  return FloatVector({floats, count * sizeof(float)});
}

}  // namespace

bool is_int8_vector(std::string_view blob) {
  return blob.size() % 4 == kInt8Overhead % 4 && blob.size() > kInt8Overhead &&
         blob.size() <= kInt8Overhead + kMostDimensions && static_cast<uint8_t>(blob.back()) < 4 &&
         blob.substr(0, blob.size() - 1).ends_with(kInt8Tag);
}

std::string_view to_int8(FloatVector vector, Arena& arena) {
  float largest = 0;
  for (size_t i = 0; i < vector.size(); ++i) largest = std::max(largest, std::abs(vector[i]));
  float scale = largest / kMostLevel;
  if (std::isinf(scale * kMostLevel)) scale = std::nextafter(scale, 0.0F);
  const size_t padded = round_up(vector.size(), 4);
  char* blob = arena.allocate(padded + kInt8Overhead);
  store(blob, scale);
  char* levels = blob + sizeof(float);
  std::memset(levels, 0, padded);
  for (size_t i = 0; i < vector.size() && scale != 0; ++i) {
    const float level = std::clamp(vector[i] / scale, -kMostLevel, kMostLevel);
    levels[i] = static_cast<char>(static_cast<int>(level + std::copysign(0.5F, level)));
  }
  std::ranges::copy(kInt8Tag, levels + padded);
  levels[padded + kInt8Tag.size()] = static_cast<char>(padded - vector.size());
  return {blob, padded + kInt8Overhead};
}

std::string_view stored_floats(ValueView value, Arena& arena) {
  if (!value.has_bytes()) return {};
  return is_int8_vector(value.bytes()) ? from_int8(value.bytes(), arena).bytes() : value.bytes();
}

ValueView unescape_vector(ValueView value, Arena& arena, std::string_view subject) {
  if (value.type() != Type::Text || !value.bytes().starts_with("\\x")) return value;
  const std::string_view digits = value.bytes().substr(2);
  char* blob = arena.allocate(digits.size() / 2 + 1);
  for (size_t place = 0; place < digits.size(); place += 2) {
    const char* pair = digits.data() + place;
    uint8_t byte = 0;
    if (place + 1 == digits.size() || std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2)
      fail(ErrorCode::Sql, "malformed vector for {}: expected two hexadecimal digits at byte {}", subject,
           place + 2);
    blob[place / 2] = static_cast<char>(byte);
  }
  return ValueView::blob({blob, digits.size() / 2});
}

FloatVector read_vector(ValueView value, Arena& arena, std::string_view subject) {
  value = unescape_vector(value, arena, subject);
  if (value.type() == Type::Text) return parse(value.bytes(), arena, subject);
  if (value.type() != Type::Blob)
    fail(ErrorCode::Sql, "a vector for {} must be JSON text or a float32 blob, not a number", subject);
  if (is_int8_vector(value.bytes())) return from_int8(value.bytes(), arena);
  const size_t bytes = value.bytes().size();
  if (bytes == 0 || bytes % sizeof(float) != 0 || bytes > kMostDimensions * sizeof(float)) {
    fail(ErrorCode::Sql, "a blob of {} bytes is no vector for {}: it needs 4 for each of 1 to {} dimensions",
         bytes, subject, kMostDimensions);
  }
  return FloatVector(value.bytes());
}

void check_finite(FloatVector vector, std::string_view subject) {
  constexpr uint32_t kExponent = 0x7F800000;
  // Adding one to an exponent of all ones carries into the sign.
  uint32_t carries = 0;
  for (size_t i = 0; i < vector.size(); ++i)
    carries |= (load<uint32_t>(vector.bytes().data() + i * sizeof(float)) & kExponent) + (1U << 23);
  if (carries >> 31 != 0) fail(ErrorCode::Sql, "a vector for {} holds NaN or infinity", subject);
}

void check_dimension(FloatVector vector, size_t dimension, std::string_view subject) {
  if (vector.size() != dimension)
    fail(ErrorCode::Sql, "a vector for {} has dimension {}, not {}", subject, vector.size(), dimension);
}

}  // namespace skerry
