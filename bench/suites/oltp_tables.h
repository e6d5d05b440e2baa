#pragma once

#include <vector>

#include "harness/table.h"

/// The data sets of the `oltp` suite, and the positions of their columns.
namespace skerry::bench::oltp {

/// items(id, name, payload). `ranked` and `users` begin with the same columns.
std::vector<Table> items(int64_t rows, Random random);
inline constexpr size_t kName = 1;
inline constexpr size_t kPayload = 2;
/// What a row of `items` holds at least: an id, a name and a payload.
inline constexpr uint64_t kItemBytes = 4 + 13 + 64;

/// ranked(id, name, payload, score), where the indexed scores are 0 to rows - 1, shuffled.
std::vector<Table> ranked(int64_t rows, Random random);
inline constexpr size_t kScore = 3;

/// users(id, name, payload, email), with a unique index on the email, whose order is not the ids'.
std::vector<Table> users(int64_t rows, Random random);
inline constexpr size_t kEmail = 3;

/// numbers(id, value), with values below a billion.
std::vector<Table> numbers(int64_t rows, Random random);
inline constexpr size_t kValue = 1;

/// events(id, k10, k1k, k100k), where each key is uniform over the number of groups in its name.
std::vector<Table> events(int64_t rows, Random random);
struct Grouping {
  const char* name;
  size_t column;
  int64_t groups;
};
inline constexpr Grouping kGroupings[] = {{"10", 1, 10}, {"1k", 2, 1'000}, {"100k", 3, 100'000}};

/// customers(id, name, credit) and orders(id, customer_id, amount). Each order has a random customer, and
/// that column is indexed.
std::vector<Table> customers_and_orders(int64_t rows, Random random);
inline constexpr size_t kCredit = 2;
inline constexpr size_t kCustomerId = 1;
inline constexpr size_t kAmount = 2;

}  // namespace skerry::bench::oltp
