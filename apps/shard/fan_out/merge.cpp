#include "fan_out/merge.h"

#include <algorithm>

#include "key.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

/// Whether the times sort as their bytes do: all in years of four digits, and at one offset from UTC.
bool sorts_as_bytes(std::string_view time, std::optional<std::string_view>& zone) {
  if (time.size() < 10 || time[4] != '-' || time.back() == 'C') return false;
  const std::string_view own = time.substr(std::min(time.find_first_of("+-", 10), time.size()));
  if (!zone) zone = own;
  return own == zone;
}

bool needs_no_collation(const Merge& merge, std::span<const Column> kinds) {
  std::vector<std::optional<std::string_view>> zones(merge.width);
  for (size_t i = 0; i < merge.values.size(); ++i) {
    const ValueView value = merge.values[i];
    const size_t column = i % merge.width;
    if (value.has_bytes() &&
        !(kinds[column].kind == Column::Kind::Time && sorts_as_bytes(value.bytes(), zones[column])))
      return false;
  }
  return true;
}

Result merge_in_memory(Cluster& cluster, const Merge& merge) {
  // The statements stay prepared, since each width has a table of its own.
  const std::string table = "merged_" + std::to_string(merge.width);
  std::string columns;
  for (size_t column = 0; column < merge.width; ++column)
    columns += (column == 0 ? "" : ", ") + part_name(column);
  const Session session = cluster.scratch.borrow();
  Steps steps{Sql("CREATE TABLE IF NOT EXISTS " + table + "(" + columns + ")")};
  append_inserts(steps, "INSERT INTO " + table, merge.width, merge.values);
  steps.emplace_back(merge.head + Sql(" FROM " + table) + merge.tail);
  const size_t answer = steps.size() - 1;
  steps.emplace_back(Sql("DELETE FROM " + table));
  return std::move(session->run(steps, Begin::Write, End::Commit)[answer]);
}

Result merge_on(Shard& shard, const Merge& merge) {
  const Sql create = "CREATE TEMPORARY TABLE merged_rows AS " + merge.shape;
  // SQLite's tables forget the collations of a query's columns, but a compound has those of its first part.
  const Sql source = shard.dialect() == Dialect::Sqlite
                         ? " FROM (SELECT * FROM (" + merge.shape + ") UNION ALL SELECT * FROM merged_rows)"
                         : " FROM merged_rows";
  const Sql query = merge.head + source + merge.tail;
  Steps steps{Step(&create).once()};
  append_inserts(steps, "INSERT INTO merged_rows", merge.width, merge.values);
  for (Step& step : steps) step.is_reused = false;
  steps.push_back(Step(&query).once());
  steps.push_back(
      Step(shard.dialect() == Dialect::Mysql ? "DROP TEMPORARY TABLE merged_rows" : "DROP TABLE merged_rows")
          .once());
  const Session session = shard.borrow(Role::Writer);
  try {
    return std::move(session->run(steps)[steps.size() - 2]);
  } catch (...) {
    session->discard();
    throw;
  }
}

}  // namespace

Result run_merge(Cluster& cluster, const Merge& merge, std::span<const Column> kinds) {
  if (merge.is_plain && needs_no_collation(merge, kinds)) {
    try {
      const InPhase phase(&Timing::execute);
      const Trace::Uncounted in_memory;
      return merge_in_memory(cluster, merge);
    } catch (const ShardError&) {
      // Such as a sum that only a server's decimals can hold.
    }
  }
  const std::shared_ptr<View> view = cluster.view();
  return merge_on(*view->shards[random_bits() % view->shards.size()], merge);
}

std::string direction_of(const OrderTerm& term, Dialect dialect) {
  std::string direction = term.is_descending ? " DESC" : "";
  if (!term.has_nulls_first && dialect != Dialect::Postgresql) return direction;
  return direction + (term.has_nulls_first.value_or(term.is_descending) ? " NULLS FIRST" : " NULLS LAST");
}

}  // namespace skerry::shard
