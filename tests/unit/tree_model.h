#pragma once

// What a database's trees should hold, in plain containers.

#include <bit>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/checkpoint.h"

namespace skerry::test {

using ModelRow = std::vector<Value>;

struct ModelTree {
  storage::TreeShape shape;
  /// A row id is held as its head's eight bytes, which keep its order. Copies of a model share rows.
  std::map<std::string, std::shared_ptr<const ModelRow>> rows{};

  storage::Key key(const std::string& bytes) const {
    return shape.key_kind == storage::KeyKind::Bytes ? storage::Key::of_bytes(bytes)
                                                     : storage::Key{storage::Key::of_bytes(bytes).head, {}};
  }
  ValueView value(const ModelRow& row, size_t column) const {
    return column < row.size() ? row[column] : shape.defaults[column];
  }
};
using Model = std::map<storage::TreeId, ModelTree>;

inline std::string rowid_bytes(int64_t rowid) {
  const uint64_t head = __builtin_bswap64(storage::Key::of_rowid(rowid).head);
  return {reinterpret_cast<const char*>(&head), sizeof head};
}

inline bool is_identical(ValueView left, ValueView right) {
  if (left.type() != right.type()) return false;
  if (left.has_bytes()) return left.bytes() == right.bytes();
  if (left.type() == Type::Real)
    return std::bit_cast<uint64_t>(left.real()) == std::bit_cast<uint64_t>(right.real());
  return left.is_null() || left.integer() == right.integer();
}

}  // namespace skerry::test
