// The counter is in the directory. It never passes a ceiling that is stored on the shards first, so after the
// directory is lost, counting goes on from the highest ceiling.

#include <fmt/format.h>

#include <algorithm>

#include "config_rules.h"
#include "parallel.h"
#include "patience.h"
#include "routing/keyed.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

constexpr int64_t kLargestBlock = 1024;
constexpr int64_t kCeilingStep = 100'000;

int64_t greatest_on_any_shard(const View& view, const Sql& query) {
  std::vector<int64_t> values(view.shards.size());
  in_parallel(values.size(),
              [&](size_t shard) { values[shard] = view.shards[shard]->read(query).at(0).to_integer(); });
  return std::ranges::max(values);
}

/// One shard that stays is enough, since a new counter asks them all. The fence stops a directory that has
/// been replaced.
void store_ceiling(Cluster& cluster, const View& view, const std::string& counter, int64_t ceiling) {
  const Failures failures = try_in_parallel(view.shards.size(), [&](size_t place) {
    cluster.align(view, place);
    const Steps steps{
        Step({"UPDATE skerry_state SET fence = CASE WHEN fence = ? THEN fence END", view.fences[place]})
            .refusing_with(Fault::Stale),
        raise_ceiling(cluster.dialect, counter, ceiling)};
    view.shards[place]->borrow(Role::Mover)->run(steps, Begin::Write, End::Commit);
  });
  for (size_t place = 0; place < failures.size(); ++place) {
    if (!failures[place] && !view.topology.members[place].is_draining) return;
  }
  throw_any(failures);
}

/// The first id of the block, or nothing if another router came between.
std::optional<int64_t> take_block(Cluster& cluster, View& view, const std::string& counter, int64_t size) {
  const std::string field = fields::kCounter + counter;
  const std::string before = cluster.directory.apply_in(view.topology, {.reads = {field}}).values[0];
  auto [next, ceiling] = Counter::parse(before);
  if (before.empty()) {
    const int64_t in_rows = std::min(greatest_id(view, counter), INT64_MAX - 1);
    next = std::max(
        in_rows + 1,
        greatest_on_any_shard(view, {"SELECT max(ceiling) FROM skerry_counters WHERE name = ?", counter}));
  }
  if (next > INT64_MAX - size - kCeilingStep)
    fail(Fault::TooBig, "the ids of table " + counter + " have run out");
  if (next + size > ceiling) store_ceiling(cluster, view, counter, ceiling = next + size + kCeilingStep);
  const Reply reply = cluster.directory.apply_in(
      view.topology,
      {.expected = {{field, before}}, .writes = {{field, Counter{next + size, ceiling}.to_text()}}});
  return reply.is_applied ? std::optional(next) : std::nullopt;
}

}  // namespace

int64_t greatest_id(View& view, const std::string& table) {
  const std::shared_ptr<const Schema> schema = view.schema(true);
  const Table* found = schema->find(table);
  if (found == nullptr) fail(Fault::Misuse, "there is no table " + table);
  const Dialect dialect = view.shards[0]->dialect();
  int64_t greatest = 0;
  // Of a composite key, any part may be the one that takes these ids.
  for (const TableColumn* column : found->primary_key()) {
    if (column->kind != TableColumn::Kind::Integer) continue;
    const Sql query = fmt::format("SELECT max({}) FROM {}", quoted_name(column->name, dialect),
                                  quoted_name(found->name, dialect));
    greatest = std::max(greatest, greatest_on_any_shard(view, query));
  }
  return greatest;
}

int64_t next_id_of(Cluster& cluster, const std::string& table) {
  if (key_column_of(cluster.config, table) == nullptr)
    fail(Fault::Misuse, table + " is not listed under `tables`");
  const std::string counter = lower_case(table);
  const std::lock_guard lock(cluster.ids_mutex);
  IdBlock& block = cluster.ids[counter];
  // A new shard may have brought rows with these ids.
  if (block.generation != cluster.view()->topology.generation) block = {};
  for (Patience patience(cluster.config.timeout); block.next == block.end;) {
    if (!patience.wait()) fail(Fault::Busy, "the counter of ids stayed busy");
    // A router that takes few ids wastes few.
    const int64_t size = std::clamp<int64_t>(2 * block.size, 1, kLargestBlock);
    try {
      const std::shared_ptr<View> view = cluster.view();
      if (const std::optional<int64_t> first = take_block(cluster, *view, counter, size))
        block = {*first, *first + size, size, view->topology.generation};
    } catch (const ShardError& error) {
      if (error.fault() != Fault::Stale) throw;
      cluster.reload(false);
    }
  }
  return block.next++;
}

}  // namespace skerry::shard
