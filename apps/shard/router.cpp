#include "skerry/shard/router.h"

#include "fan_out/query.h"
#include "fan_out/snapshot.h"
#include "routing/keyed.h"
#include "routing/routes.h"

namespace skerry::shard {
namespace {

/// Nothing of `work` is committed when the directory's topology turns out to be ahead, so it can run again.
void transact_until_current(Cluster& cluster, const Key& key,
                            const std::function<void(KeyTransaction&)>& work, const WriteOptions& options) {
  for (Patience patience(cluster.config.timeout);;) {
    try {
      return transact_on_key(cluster, key, work, options);
    } catch (const ShardError& error) {
      if ((error.fault() != Fault::Stale && error.fault() != Fault::Contention) || !patience.wait()) throw;
      cluster.reload(false);
    }
  }
}

}  // namespace

Router::Router(Config config, Observer observer)
    : cluster_(std::make_shared<Cluster>(std::move(config), std::move(observer))) {}

Result Router::read(const Key& key, const Sql& sql, const ReadOptions& options) {
  const Trace trace(cluster_->observer, "read");
  return read_key(*cluster_, key, sql, options);
}

Result Router::write(const Key& key, const Sql& sql, const WriteOptions& options) {
  const Trace trace(cluster_->observer, "write");
  const Sql* const statements[] = {&sql};
  return std::move(write_keys(*cluster_, {&key, 1}, statements, options)[0]);
}

std::vector<Result> Router::batch(std::span<const Write> writes, const WriteOptions& options) {
  const Trace trace(cluster_->observer, "batch");
  std::vector<Key> keys;
  std::vector<const Sql*> statements;
  for (const Write& write : writes) {
    keys.push_back(write.key);
    statements.push_back(&write.sql);
  }
  return write_keys(*cluster_, keys, statements, options);
}

void Router::transact(const Key& key, const std::function<void(KeyTransaction&)>& work,
                      const WriteOptions& options) {
  const Trace trace(cluster_->observer, "transact");
  transact_on_key(*cluster_, key, work, options);
}

Result Router::query_all(const Sql& sql) {
  const Trace trace(cluster_->observer, "query_all");
  return query_as_one(*cluster_, sql);
}

std::vector<Result> Router::query_each(const Sql& sql) {
  const Trace trace(cluster_->observer, "query_each");
  if (!first_keyword(sql.text, cluster_->dialect).is_any({"show", "describe"}))
    check_routable(*cluster_, sql);
  return query_one_cut(*cluster_, sql);
}

int64_t Router::next_id(const std::string& table) {
  const Trace trace(cluster_->observer, "next_id");
  return next_id_of(*cluster_, table);
}

Key Router::insert_new_key(const Sql& insert, const WriteOptions& options) {
  const Trace trace(cluster_->observer, "insert_new_key");
  return insert_under_new_key(*cluster_, insert, options);
}

int64_t Router::insert_with_id(const Key& key, const std::string& name, const Sql& insert,
                               const WriteOptions& options) {
  const Trace trace(cluster_->observer, "insert_with_id");
  int64_t id = 0;
  const auto work = [&](KeyTransaction& transaction) {
    id = generated_id_of(transaction.run(insert));
    transaction.add_alias({name, id});
  };
  transact_until_current(*cluster_, key, work, options);
  return id;
}

void Router::add_alias(const Key& key, const Alias& alias, const WriteOptions& options) {
  const Trace trace(cluster_->observer, "add_alias");
  transact_until_current(
      *cluster_, key, [&](KeyTransaction& transaction) { transaction.add_alias(alias); }, options);
}

void Router::remove_alias(const Alias& alias) {
  const Trace trace(cluster_->observer, "remove_alias");
  if (const std::optional<Key> key = find_alias(*cluster_, alias))
    transact_until_current(*cluster_, *key,
                           [&](KeyTransaction& transaction) { transaction.remove_alias(alias); }, {});
}

std::optional<Key> Router::find(const Alias& alias) {
  const Trace trace(cluster_->observer, "find");
  return find_alias(*cluster_, alias);
}

std::vector<std::string> Router::locate(std::span<const Key> keys) {
  const Trace trace(cluster_->observer, "locate");
  Routes routes(*cluster_, keys);
  routes.confirm();
  std::vector<std::string> names;
  for (size_t i = 0; i < keys.size(); ++i)
    names.push_back(routes[i] ? routes.view().shards[routes[i]->shard]->name() : "");
  return names;
}

void Router::forget_routes() { cluster_->view()->routes.clear(); }

}  // namespace skerry::shard
