#pragma once

#include <span>
#include <string>

#include "catalog/table.h"
#include "storage/key_codec.h"

namespace skerry::exec {

/// Sets `key` to the index's columns of a row, which `value_at(position)` gives. Returns whether the index
/// allows no other row with these values.
template <typename ValueAt>
bool encode_index_prefix(std::string& key, const catalog::Index& index, const ValueAt& value_at) {
  key.clear();
  bool must_be_unique = index.is_unique;
  for (const catalog::IndexColumn& column : index.columns) {
    const ValueView value = value_at(column.column);
    must_be_unique &= !value.is_null();
    storage::append_key_value(key, value, column.collation, column.is_descending);
  }
  return must_be_unique;
}

/// As in "t.a, t.b".
inline std::string qualified_column_names(const catalog::Table& table, const catalog::Index& index) {
  std::string names;
  for (const catalog::IndexColumn& column : index.columns) {
    names += (names.empty() ? "" : ", ") + table.name + "." + table.columns[column.column].name;
  }
  return names;
}

}  // namespace skerry::exec
