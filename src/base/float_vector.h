#pragma once

// The values of VECTOR(n) columns: little-endian float32 blobs, which may be written as JSON text. Those of
// VECTOR_INT8(n) columns have a byte for each dimension, and a size that no blob of floats has.

#include <string_view>

#include "base/arena.h"
#include "base/bytes.h"

namespace skerry {

inline constexpr size_t kMostDimensions = 32'768;

/// Floats at any alignment, which it does not own.
class FloatVector {
 public:
  FloatVector() = default;
  explicit FloatVector(std::string_view bytes) : bytes_(bytes) {}
  FloatVector(const float* floats, size_t count)
      : bytes_(reinterpret_cast<const char*>(floats), count * sizeof(float)) {}

  size_t size() const { return bytes_.size() / sizeof(float); }
  float operator[](size_t i) const { return load<float>(bytes_.data() + i * sizeof(float)); }
  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// CSV and JSON files hold a blob as the text \x and hexadecimal digits. Gives that blob, or else the value.
ValueView unescape_vector(ValueView value, Arena& arena, std::string_view subject);
/// Reads a value that is not NULL, with the floats of a text in `arena`. Those of a blob may not be finite.
/// `subject` names what the value is for, in the message of ErrorCode::Sql.
FloatVector read_vector(ValueView value, Arena& arena, std::string_view subject);
/// Whether a blob is as to_int8() makes it.
bool is_int8_vector(std::string_view blob);
/// The floats must be finite.
std::string_view to_int8(FloatVector vector, Arena& arena);
/// The bytes of the floats that a column's value stands for, unchecked, and empty if it has none.
std::string_view stored_floats(ValueView value, Arena& arena);
/// These throw such an error.
void check_finite(FloatVector vector, std::string_view subject);
void check_dimension(FloatVector vector, size_t dimension, std::string_view subject);

}  // namespace skerry
