#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace skerry::storage {

enum class KeyKind : uint8_t { RowId, Bytes };

/// A tree's key: a row id, or a non-empty byte string. Most comparisons are settled by `head` alone.
struct Key {
  /// The row id shifted to unsigned order, or the first eight bytes, big-endian and padded with zeros.
  uint64_t head = 0;
  /// Empty for a row id.
  std::string_view bytes;

  static Key of_rowid(int64_t rowid) { return {static_cast<uint64_t>(rowid) ^ kSignBit, {}}; }
  static Key of_bytes(std::string_view bytes) {
    uint64_t head = 0;
    if (bytes.size() >= 8) {
      head = load<uint64_t>(bytes.data());
    } else {
      for (size_t i = 0; i < bytes.size(); ++i) head |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    }
    return {__builtin_bswap64(head), bytes};
  }
  int64_t rowid() const { return static_cast<int64_t>(head ^ kSignBit); }

  friend bool operator==(const Key&, const Key&) = default;
  friend std::strong_ordering operator<=>(const Key& left, const Key& right) {
    if (left.head != right.head || (left.bytes.empty() && right.bytes.empty()))
      return left.head <=> right.head;
    return left.bytes <=> right.bytes;
  }

  static constexpr uint64_t kSignBit = uint64_t{1} << 63;
};

class OwnedKey {
 public:
  OwnedKey() = default;
  explicit OwnedKey(Key key) { assign(key); }
  void assign(Key key) {
    head_ = key.head;
    if (key.bytes.empty()) {
      bytes_.clear();
    } else {
      bytes_.assign(key.bytes);
    }
  }
  /// Becomes the smallest key above `key`. False if there is none.
  bool assign_successor(Key key) {
    assign(key);
    if (!bytes_.empty()) {
      bytes_.push_back('\0');
      return true;
    }
    return ++head_ != 0;
  }
  Key view() const { return {head_, bytes_}; }

 private:
  uint64_t head_ = 0;
  std::string bytes_;
};

}  // namespace skerry::storage
