// The scenarios that try a planner: skew and filters.

#include <fmt/format.h>

#include <map>
#include <set>

#include "harness/histogram.h"
#include "suites/oltp_tables.h"
#include "suites/production_checks.h"
#include "suites/production_scenarios.h"

namespace skerry::bench::production {
namespace {

constexpr size_t kOwner = 3;
constexpr int64_t kRowsPerOwner = 100;
constexpr int64_t kLargeOwners = 5;
constexpr double kLargeOwnersShare = 0.8;
constexpr uint64_t kMinLookUps = 200;
constexpr double kMaxSkewSlowdown = 3;

constexpr size_t kEmail = 3;
constexpr size_t kScore = 4;
constexpr int64_t kListLength = 10'000;
constexpr int kMinPlanRuns = 5;
constexpr double kMaxPlanSlowdown = 1.5;

/// Those after `id`, from which to make another table.
std::vector<Column> columns_of(const Table& table) {
  return {table.columns().begin() + 1, table.columns().end()};
}

/// The p99 of `look_up`, which returns its time per row, after a warm-up.
template <typename LookUp>
double p99_of(const RunOptions& options, LookUp look_up) {
  Random random = Random(options.seed).fork("skew");
  const auto run = [&] {
    Histogram times;
    const Clock::time_point start = Clock::now();
    while (times.count() < kMinLookUps || Clock::now() - start < options.phase_time / 8)
      times.add(look_up(random));
    return times.percentile(0.99);
  };
  run();
  return run();
}

/// An owner is asked for as often as it has rows, so the small ones are met too.
double p99_by_owner(Fixture& fixture, const Table& table) {
  std::map<int64_t, Answer> answers;
  for (int64_t id = 1; id <= table.rows(); ++id)
    answers[table.cell(id, kOwner).integer()].add(hash_of(table.row(id)));
  Query query(fixture.driver(), "SELECT * FROM " + table.name() + " WHERE owner = ?");
  return p99_of(fixture.options(), [&](Random& random) {
    const int64_t owner = table.cell(table.random_id(random), kOwner).integer();
    const Answer& expected = answers.at(owner);
    return query.run({owner}, expected) / static_cast<double>(expected.rows);
  });
}

void compare_to_uniform(Outcome& outcome, const std::string& name, double uniform_ns, double skewed_ns) {
  outcome.details.push_back({name + "_uniform_p99_per_row_ns", uniform_ns});
  outcome.details.push_back({name + "_skewed_p99_per_row_ns", skewed_ns});
  require_at_most(outcome, name + "_ratio", skewed_ns / uniform_ns, kMaxSkewSlowdown);
}

struct Filter {
  std::string name;
  size_t column;
  std::string condition;
  std::function<bool(Cell)> passes;
};

/// Each passes some row.
std::vector<Filter> filters_for(const Table& table, Random random) {
  const int64_t rows = table.rows();
  std::set<int64_t> scores;
  while (std::ssize(scores) < std::min(kListLength, rows / 2)) scores.insert(random.below(rows));
  std::string list;
  for (const int64_t score : scores) list += (list.empty() ? "" : ", ") + std::to_string(score);
  const std::string suffix(table.cell(table.random_id(random), kEmail).text().substr(6));
  const int64_t few = rows / 100 + 1;
  return {
      {"in", kScore, "score IN (" + list + ")", [=](Cell cell) { return scores.contains(cell.integer()); }},
      {"not_in", kScore, "score NOT IN (" + list + ")",
       [=](Cell cell) { return !scores.contains(cell.integer()); }},
      {"not", kScore, fmt::format("NOT (score >= {})", few), [=](Cell cell) { return cell.integer() < few; }},
      {"wildcard", kEmail, "email LIKE '%" + suffix + "'",
       [=](Cell cell) { return cell.text().ends_with(suffix); }},
      {"nearly_all", kScore, fmt::format("score >= {}", few),
       [=](Cell cell) { return cell.integer() >= few; }},
  };
}

/// The query is an aggregate, so that returning rows does not hide the plan, and no index covers it.
void try_filter(Fixture& fixture, const Filter& filter, Outcome& outcome) {
  const Table& table = fixture.table();
  int64_t count = 0;
  int64_t sum = 0;
  std::string greatest;
  for (int64_t id = 1; id <= table.rows(); ++id) {
    if (!filter.passes(table.cell(id, filter.column))) continue;
    ++count;
    sum += id;
    const std::string_view payload = table.cell(id, oltp::kPayload).text();
    if (payload > greatest) greatest = payload;
  }
  const Answer expected{1, hash_of(std::array{Cell(count), Cell(sum), Cell(greatest)}).value()};

  struct Plan {
    const char* name;
    Query query;
    std::vector<double> times_ns = {};
  };
  const auto query = [&](const std::string& hint) {
    return Query(fixture.driver(), "SELECT count(*), sum(id), max(payload) FROM filtered " + hint + "WHERE " +
                                       filter.condition);
  };
  Plan plans[] = {{"chosen", query("")},
                  {"index", query("INDEXED BY filtered_" + table.columns()[filter.column].name + " ")},
                  {"scan", query("NOT INDEXED ")}};
  // The plans take turns, so that noise falls on all alike. Each timed run follows one of its own, since
  // another plan's would leave the processor's caches cold.
  for (int run = 0; run < std::max(kMinPlanRuns, fixture.options().repetitions); ++run) {
    for (Plan& plan : plans) {
      plan.query.run({}, expected);
      plan.times_ns.push_back(plan.query.run({}, expected));
    }
  }
  std::vector<double> medians_ns;
  for (const Plan& plan : plans) {
    medians_ns.push_back(summarize_latencies(plan.times_ns, false).p50);
    outcome.details.push_back({filter.name + "_" + plan.name + "_ns", medians_ns.back()});
  }
  require_at_most(outcome, filter.name + "_ratio", medians_ns[0] / std::min(medians_ns[1], medians_ns[2]),
                  kMaxPlanSlowdown);
}

}  // namespace

std::vector<Table> owned_tables(int64_t rows, Random random) {
  const auto owned = [&](const char* name, double large_share) {
    // The small owners are of one size in both tables.
    const int64_t small_owners =
        std::max<int64_t>(std::llround(static_cast<double>(rows) * (1 - large_share)) / kRowsPerOwner, 1);
    std::vector<Column> columns = columns_of(oltp::items(rows, random)[0]);
    columns.push_back(
        {"owner", Column::Type::Integer, Column::Role::Indexed, [=](int64_t, Random own, TextBuffer&) {
           return Cell(own.unit() < large_share ? own.below(kLargeOwners)
                                                : kLargeOwners + own.below(small_owners));
         }});
    return Table(name, rows, random, columns);
  };
  return {owned("even", 0), owned("skewed", kLargeOwnersShare)};
}

Outcome skew(Fixture& fixture) {
  // SQLite's planner is meant to be given statistics.
  fixture.driver().execute("ANALYZE");
  const Table& even = fixture.table(0);
  RowReader reader(fixture.driver(), even);
  const Zipfian zipfian(even.rows());
  Outcome outcome;
  const double uniform_keys_ns =
      p99_of(fixture.options(), [&](Random& random) { return reader.read(even.random_id(random)); });
  compare_to_uniform(outcome, "keys", uniform_keys_ns, p99_of(fixture.options(), [&](Random& random) {
                       return reader.read(1 + zipfian.next(random));
                     }));
  const double even_owners_ns = p99_by_owner(fixture, even);
  compare_to_uniform(outcome, "owners", even_owners_ns, p99_by_owner(fixture, fixture.table(1)));
  return outcome;
}

std::vector<Table> filtered_tables(int64_t rows, Random random) {
  std::vector<Column> columns = columns_of(oltp::users(rows, random)[0]);
  columns.push_back(oltp::ranked(rows, random)[0].columns()[oltp::kScore]);
  return {Table("filtered", rows, random, columns)};
}

Outcome filters(Fixture& fixture) {
  // SQLite's planner is meant to be given statistics.
  fixture.driver().execute("ANALYZE");
  Outcome outcome;
  for (const Filter& filter : filters_for(fixture.table(), Random(fixture.options().seed).fork("filters"))) {
    try_filter(fixture, filter, outcome);
  }
  return outcome;
}

}  // namespace skerry::bench::production
