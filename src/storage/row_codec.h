#pragma once

// Rows as the log and the change sets hold them: for each column a tag byte and its data.

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "skerry/value.h"

namespace skerry::storage {

// Tags 1 to 8 are integers of that many bytes.
inline constexpr uint8_t kNullTag = 0;
inline constexpr uint8_t kRealTag = 9;
inline constexpr uint8_t kTextTag = 10;  // then a 4-byte length
inline constexpr uint8_t kBlobTag = 11;
inline constexpr uint8_t kShortTextTag = 16;  // plus the length

inline size_t signed_width(int64_t value) {
  return std::bit_width(static_cast<uint64_t>(value ^ (value >> 63))) / 8U + 1;
}

inline bool is_short_text(ValueView value) {
  return value.type() == Type::Text && value.bytes().size() < 256 - kShortTextTag;
}

inline size_t encoded_size(ValueView value) {
  if (value.type() == Type::Integer) return 1 + signed_width(value.integer());
  if (value.has_bytes()) return (is_short_text(value) ? 1 : 5) + value.bytes().size();
  return value.is_null() ? 1 : 9;
}

inline size_t encoded_size(std::span<const ValueView> row) {
  size_t size = 0;
  for (const ValueView value : row) size += encoded_size(value);
  return size;
}

/// Returns the end of what it wrote, and may overwrite kReadSlackBytes past that.
inline char* encode_value(char* out, ValueView value) {
  if (value.type() == Type::Integer) {
    const size_t width = signed_width(value.integer());
    *out = static_cast<char>(width);
    store(out + 1, value.integer());
    return out + 1 + width;
  }
  if (value.has_bytes()) {
    const std::string_view bytes = value.bytes();
    if (is_short_text(value)) {
      *out++ = static_cast<char>(kShortTextTag + bytes.size());
    } else {
      *out = static_cast<char>(value.type() == Type::Text ? kTextTag : kBlobTag);
      store(out + 1, static_cast<uint32_t>(bytes.size()));
      out += 5;
    }
    copy_bytes(out, bytes.data(), bytes.size());
    return out + bytes.size();
  }
  *out = static_cast<char>(value.is_null() ? kNullTag : kRealTag);
  if (value.is_null()) return out + 1;
  store(out + 1, value.real());
  return out + 9;
}

/// The signed integer in the first `width` bytes, from 1 to 8. Reads a whole word.
inline int64_t load_signed(const char* from, size_t width) {
  const size_t unused_bits = 64 - 8 * width;
  return static_cast<int64_t>(load<uint64_t>(from) << unused_bits) >> unused_bits;
}

/// Reads the value at `at` and moves past it. The bytes must be followed by kReadSlackBytes.
inline ValueView decode_value(const char*& at) {
  const auto tag = static_cast<uint8_t>(*at++);
  if (tag >= kShortTextTag) {
    const size_t size = tag - kShortTextTag;
    at += size;
    return {Type::Text, {at - size, size}};
  }
  if (tag == kNullTag) return {};
  if (tag < kRealTag) {
    at += tag;
    return load_signed(at - tag, tag);
  }
  if (tag == kRealTag) {
    at += 8;
    return load<double>(at - 8);
  }
  const auto size = load<uint32_t>(at);
  at += 4 + size;
  return {tag == kTextTag ? Type::Text : Type::Blob, {at - size, size}};
}

/// Reads columns of one encoded row, quickest in ascending order.
class RowReader {
 public:
  RowReader() = default;
  explicit RowReader(std::string_view row) : row_(row), at_(row.data()) {}

  /// `absent` stands for a column that was added after the row was written.
  ValueView column(size_t column, ValueView absent) {
    if (column < next_column_) *this = RowReader(row_);
    for (const char* end = row_.data() + row_.size(); at_ != end;) {
      const ValueView value = decode_value(at_);
      if (next_column_++ == column) return value;
    }
    return absent;
  }

 private:
  std::string_view row_;
  const char* at_ = nullptr;
  size_t next_column_ = 0;
};

}  // namespace skerry::storage
