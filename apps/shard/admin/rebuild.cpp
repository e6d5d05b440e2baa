#include <fmt/format.h>

#include "admin/batches.h"
#include "admin/census.h"
#include "admin/operations.h"

namespace skerry::shard {
namespace {

void erase(Maintenance& maintenance, const std::string& prefix) {
  maintenance.cluster.directory.scan(prefix, [&](std::vector<Field> page) {
    for (Field& field : page) field.value.clear();
    maintenance.lease.write({.writes = std::move(page)});
  });
}

size_t restore_placements(Maintenance& maintenance) {
  size_t count = 0;
  Batches<int, Field> entries([&](int, const std::vector<Field>& batch) {
    maintenance.lease.write({.writes = batch});
    maintenance.show({"Restoring placements", count += batch.size()});
  });
  Census::of_cluster(maintenance, false).for_each([&](const KeyFacts& facts) {
    if (const std::optional<Route> owner = facts.owner(maintenance.view()))
      entries.add(0, {fields::kKey + facts.key.text(),
                      Claim{maintenance.name(owner->shard), owner->epoch}.to_text()});
  });
  entries.flush();
  return count;
}

size_t restore_aliases(Maintenance& maintenance) {
  size_t count = 0;
  Batches<int, Field> entries([&](int, const std::vector<Field>& batch) {
    Request request{.claims = batch};
    for (const Field& field : batch) request.reads.push_back(field.name);
    const Reply reply = maintenance.lease.write(std::move(request));
    for (size_t i = 0; i < batch.size(); ++i) {
      if (reply.values[i] == batch[i].value) continue;
      maintenance.add_problem(
          fmt::format("the keys {} and {} both have the alias {}, which now leads to the first",
                      reply.values[i], batch[i].value, batch[i].name.substr(sizeof fields::kAlias - 1)));
    }
    maintenance.show({"Restoring aliases", count += batch.size()});
  });
  const RowSink add = [&](std::span<const Value> row) {
    entries.add(0, {fields::kAlias + row[0].view().to_string(), row[1].view().to_string()});
  };
  for (size_t place = 0; place < maintenance.size(); ++place)
    maintenance.shard(place)
        .borrow(Role::Mover)
        ->run(Step("SELECT alias, shard_key FROM skerry_aliases").into(add));
  entries.flush();
  return count;
}

}  // namespace

void rebuild(Maintenance& maintenance) {
  maintenance.require_all();
  maintenance.lease.write({.writes = {{fields::kWhole, ""}}});
  // The fence stops writers that hold a claim from the lost directory. That directory may have known one more
  // generation than any shard, whose number must not be used again.
  maintenance.change_topology(maintenance.topology(), 2);
  for (const char* prefix : {fields::kKey, fields::kAlias, fields::kCounter}) erase(maintenance, prefix);
  const size_t placements = restore_placements(maintenance);
  maintenance.step_done("rebuild");
  const size_t aliases = restore_aliases(maintenance);
  maintenance.lease.write({.writes = {{fields::kWhole, Store::kIncarnation}}});
  maintenance.report.actions.push_back(
      fmt::format("Rebuilt the directory, with {} placements and {} aliases", placements, aliases));
}

}  // namespace skerry::shard
