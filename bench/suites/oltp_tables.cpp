#include "suites/oltp_tables.h"

#include <memory>
#include <numeric>

namespace skerry::bench::oltp {
namespace {

using Role = Column::Role;
using Type = Column::Type;

constexpr std::string_view kAlphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";

/// `pattern`, with the last eight digits of `number` written over it from `position` on.
template <uint64_t kBase>
Cell numbered(std::string_view pattern, size_t position, uint64_t number, TextBuffer& buffer) {
  std::ranges::copy(pattern, buffer.begin());
  for (size_t i = 8; i-- > 0; number /= kBase) buffer[position + i] = kAlphabet[number % kBase];
  return Cell(std::string_view(buffer.data(), pattern.size()));
}

Column name_column() {
  return {"name", Type::Text, Role::Fixed, [](int64_t id, Random, TextBuffer& buffer) {
            return numbered<10>("name-########", 5, static_cast<uint64_t>(id), buffer);
          }};
}

Column payload_column() {
  return {"payload", Type::Text, Role::Updated, [](int64_t, Random random, TextBuffer& buffer) {
            for (size_t word = 0; word < buffer.size(); word += 8) {
              uint64_t bits = random.next();
              for (size_t i = 0; i < 8; ++i, bits >>= 6) buffer[word + i] = kAlphabet[bits % 64];
            }
            return Cell(std::string_view(buffer.data(), buffer.size()));
          }};
}

Column uniform_column(std::string name, Role role, int64_t least, int64_t count) {
  return {std::move(name), Type::Integer, role,
          [=](int64_t, Random random, TextBuffer&) { return Cell(least + random.below(count)); }};
}

/// Each step can be undone, so distinct numbers stay distinct.
uint32_t scatter(uint32_t number) {
  number = (number ^ (number >> 16)) * 0x85ebca6b;
  number = (number ^ (number >> 13)) * 0xc2b2ae35;
  return number ^ (number >> 16);
}

}  // namespace

std::vector<Table> items(int64_t rows, Random random) {
  return {Table("items", rows, random, {name_column(), payload_column()})};
}

std::vector<Table> ranked(int64_t rows, Random random) {
  const auto scores = std::make_shared<std::vector<int32_t>>(rows);
  std::iota(scores->begin(), scores->end(), 0);
  Random shuffle = random.fork("shuffle");
  for (int64_t i = rows - 1; i > 0; --i) std::swap((*scores)[i], (*scores)[shuffle.below(i + 1)]);
  const Column score{"score", Type::Integer, Role::Indexed,
                     [scores](int64_t id, Random, TextBuffer&) { return Cell((*scores)[id - 1]); }};
  return {Table("ranked", rows, random, {name_column(), payload_column(), score})};
}

std::vector<Table> users(int64_t rows, Random random) {
  const uint64_t offset = random.fork("email").next();
  const Column email{"email", Type::Text, Role::Unique, [offset](int64_t id, Random, TextBuffer& buffer) {
                       const uint32_t key = scatter(static_cast<uint32_t>(offset + id));
                       return numbered<16>("########@example.com", 0, key, buffer);
                     }};
  return {Table("users", rows, random, {name_column(), payload_column(), email})};
}

std::vector<Table> numbers(int64_t rows, Random random) {
  return {Table("numbers", rows, random, {uniform_column("value", Role::Updated, 0, 1'000'000'000)})};
}

std::vector<Table> events(int64_t rows, Random random) {
  std::vector<Column> keys;
  for (const Grouping& grouping : kGroupings) {
    keys.push_back(uniform_column(std::string("k") + grouping.name, Role::Updated, 0, grouping.groups));
  }
  return {Table("events", rows, random, keys)};
}

std::vector<Table> customers_and_orders(int64_t rows, Random random) {
  return {
      Table("customers", rows, random, {name_column(), uniform_column("credit", Role::Updated, 0, 10'000)}),
      Table("orders", rows, random,
            {uniform_column("customer_id", Role::Indexed, 1, rows),
             uniform_column("amount", Role::Updated, 0, 100'000)}),
  };
}

}  // namespace skerry::bench::oltp
