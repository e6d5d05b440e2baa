#include "shard/spread.h"

#include <algorithm>
#include <cmath>

#include "routing/routes.h"

namespace skerry::bench::sharding {
namespace {

/// The largest departure from an equal share, over that share.
double imbalance_of(std::span<const double> counts, double total) {
  const double due = total / static_cast<double>(counts.size());
  return std::max(std::ranges::max(counts) - due, due - std::ranges::min(counts)) / due;
}

/// By account, as the shards themselves have it. Each must be on exactly one.
std::vector<size_t> places_of_accounts(const Bed& bed, int64_t accounts) {
  std::vector<size_t> places(accounts, SIZE_MAX);
  for (size_t place = 0; place < bed.size(); ++place) {
    const shard::Result rows = bed.ask(place, "SELECT id, name FROM accounts");
    for (size_t row = 0; row < rows.size(); ++row) {
      const int64_t id = rows.at(row).to_integer();
      expect(std::exchange(places.at(id), place) == SIZE_MAX, "an account is on two shards");
      expect_equal(rows.at(row, 1).to_string(), account_name(id), "a name");
    }
  }
  expect_equal(std::ranges::count(places, SIZE_MAX), 0, "the number of lost accounts");
  return places;
}

}  // namespace

Outcome check_balance(Servers& servers, shard::Placement placement) {
  constexpr int64_t kKeys = 1'000'000;
  constexpr double kMostImbalance = 0.02;
  const shard::WriteOptions regions[] = {{"east"}, {"west"}};
  Bed bed(servers, {.backend = "skerry", .placement = placement, .shards = 8});
  for (size_t place = 0; place < bed.size(); ++place)
    bed.config.shards[place].region = regions[place % 2].region;
  bed.set_up();
  const auto cluster = bed.cluster();
  shard::Routes routes(*cluster, {});
  routes.look_up();
  std::vector<double> counts(bed.size());
  for (int64_t id = 0; id < kKeys; ++id) {
    const size_t place = placement == shard::Placement::Hash ? routes.view().topology.home(id)
                                                             : routes.choose_shard(id, regions[id % 2], id);
    expect(placement != shard::Placement::Region || std::cmp_equal(place % 2, id % 2),
           "a key was placed outside its region");
    ++counts.at(place);
  }
  const double due = kKeys / static_cast<double>(counts.size());
  double chi_square = 0;
  for (const double count : counts) chi_square += (count - due) * (count - due) / due;
  const double imbalance = imbalance_of(counts, kKeys);
  expect(imbalance < kMostImbalance, fmt::format("the imbalance is {:.2f}%", 100 * imbalance));
  return {.details = {{"keys", kKeys}, {"imbalance_share", imbalance}, {"chi-square", chi_square}}};
}

Outcome check_growth(Servers& servers, const RunOptions& options, shard::Placement placement) {
  constexpr double kFifth = 0.2;
  const int64_t accounts = options.is_quick ? 2'000 : options.is_full ? 200'000 : 20'000;
  const auto total = static_cast<double>(accounts);
  Bed bed(servers, {.backend = "skerry", .placement = placement, .shards = 4});
  bed.set_up();
  Router old_router = bed.router();
  add_accounts(old_router, 0, accounts);
  const std::vector<size_t> before = places_of_accounts(bed, accounts);

  bed.add_shard();
  Router router = bed.router();
  const Clock::time_point start = Clock::now();
  const shard::Report report = Admin(router).rebalance();
  const double time_ns = elapsed_ns(start);

  const std::vector<size_t> after = places_of_accounts(bed, accounts);
  std::vector<double> counts(bed.size());
  int64_t moved = 0;
  for (int64_t id = 0; id < accounts; ++id) {
    check_account(router, id, 0);
    ++counts[after[id]];
    if (after[id] == before[id]) continue;
    expect(after[id] + 1 == bed.size(), "a key moved between two old shards");
    ++moved;
  }
  expect_equal(report.keys_moved, moved, "the reported number of moved keys");
  const double share = static_cast<double>(moved) / total;
  // Four standard deviations of a fair draw.
  expect(std::abs(share - kFifth) <= 4 * std::sqrt(kFifth * (1 - kFifth) / total),
         fmt::format("{:.1f}% of the keys moved", 100 * share));
  bed.verify();
  return {.details = {{"keys", total},
                      {"moved_share", share},
                      {"imbalance_share", imbalance_of(counts, total)},
                      {"per_moved_key_ns", time_ns / static_cast<double>(moved)}}};
}

}  // namespace skerry::bench::sharding
