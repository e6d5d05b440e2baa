#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "skerry/value.h"

namespace skerry::shard {

/// Names the rows that stay together. An integer is the same key as its decimal digits.
class Key {
 public:
  template <std::integral T>
  Key(T number) : text_(std::to_string(number)) {}
  /// From 1 to 255 bytes of UTF-8, without control characters.
  Key(std::string text);
  Key(std::string_view text) : Key(std::string(text)) {}
  Key(const char* text) : Key(std::string(text)) {}

  const std::string& text() const { return text_; }
  bool operator==(const Key&) const = default;

 private:
  std::string text_;
};

/// One statement in the shards' dialect, and a value for each `?`.
struct Sql {
  Sql() = default;
  Sql(const char* sql) : text(sql) {}
  template <typename... Args>
  Sql(std::string sql, const Args&... args) : text(std::move(sql)), parameters{Value(ValueView(args))...} {}

  std::string text;
  std::vector<Value> parameters;
};

struct Column {
  /// What a server says of the type. Embedded shards say Other.
  enum class Kind : uint8_t { Other, Integer, Time };

  std::string name;
  Kind kind = Kind::Other;
};

struct Result {
  size_t size() const { return columns.empty() ? 0 : values.size() / columns.size(); }
  bool empty() const { return values.empty(); }
  /// Throws std::out_of_range if there is no such value.
  ValueView at(size_t row, size_t column = 0) const {
    return values.at(column < columns.size() ? row * columns.size() + column : values.size());
  }
  std::span<const Value> row(size_t index) const {
    return std::span(values).subspan(index * columns.size(), columns.size());
  }

  std::vector<Column> columns;
  /// Row after row.
  std::vector<Value> values;
  /// The rows that an INSERT, UPDATE or DELETE matched.
  int64_t changes = 0;
  /// MySQL's AUTO_INCREMENT value.
  std::optional<int64_t> generated_id;
  /// Empty if several shards gave it.
  std::string shard;
};

}  // namespace skerry::shard
