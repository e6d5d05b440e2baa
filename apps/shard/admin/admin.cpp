#include "skerry/shard/admin.h"

#include "admin/operations.h"
#include "admin/recovery.h"

namespace skerry::shard {
namespace {

template <typename Work>
Report maintain(Cluster& cluster, const OnProgress& on_progress, Work work) {
  // A holder that has died keeps the lease until it runs out.
  Maintenance maintenance(cluster, on_progress, cluster.config.lease + cluster.config.timeout);
  work(maintenance);
  return std::move(maintenance.report);
}

}  // namespace

Report Admin::init() { return maintain(*cluster_, on_progress_, apply_configuration); }

int64_t Admin::execute_all(const Sql& script) {
  int64_t changes = 0;
  maintain(*cluster_, on_progress_, [&](Maintenance& maintenance) {
    recover_cluster(maintenance);
    changes = execute_on_all(maintenance, script);
  });
  return changes;
}

Report Admin::move(const Key& key, const std::string& shard) {
  return maintain(*cluster_, on_progress_, [&](Maintenance& maintenance) {
    recover_cluster(maintenance);
    move_key(maintenance, key, shard);
  });
}

Report Admin::rebalance() {
  return maintain(*cluster_, on_progress_, [](Maintenance& maintenance) {
    apply_configuration(maintenance);
    rebalance_keys(maintenance);
  });
}

Report Admin::remove(const std::string& shard) {
  return maintain(*cluster_, on_progress_, [&](Maintenance& maintenance) {
    recover_cluster(maintenance);
    remove_shard(maintenance, shard);
  });
}

Report Admin::recover() {
  return maintain(*cluster_, on_progress_, [](Maintenance& maintenance) {
    recover_cluster(maintenance);
    maintenance.require_all();
    adopt_rows(maintenance);
  });
}

Report Admin::verify() { return maintain(*cluster_, on_progress_, verify_cluster); }

Report Admin::rebuild_directory() {
  return maintain(*cluster_, on_progress_,
                  [](Maintenance& maintenance) { recover_cluster(maintenance, true); });
}

Status Admin::status() { return status_of(*cluster_); }

}  // namespace skerry::shard
