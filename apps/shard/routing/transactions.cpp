// An alias is claimed in the directory while its row is locked on the shard, so claims and removals of it
// take turns, and no rebuild can come between the two.

#include "fan_out/snapshot.h"
#include "routing/keyed.h"
#include "routing/routes.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

class OpenTransaction final : public KeyTransaction {
 public:
  OpenTransaction(Cluster& cluster, const Guard& guard, const View& view, const Shard& shard,
                  Connection& connection)
      : cluster_(cluster),
        guard_(guard),
        key_(guard.key),
        view_(view),
        shard_(shard),
        connection_(connection) {}
  OpenTransaction(const OpenTransaction&) = delete;
  OpenTransaction& operator=(const OpenTransaction&) = delete;
  ~OpenTransaction() {
    try {
      // An entry too many keeps an alias unique, and one too few would not.
      if (!released_.empty()) cluster_.directory.apply_in(view_.topology, {.claims = released_});
      for (const std::string& alias : claimed_) withdraw_claim(alias);
    } catch (const std::exception&) {
      // `verify` reports the entry, and a rebuild mends it.
    }
  }

  Result run(const Sql& sql) override {
    check_routable(cluster_, sql);
    Result result = run_step(Step(&sql));
    result.shard = shard_.name();
    return result;
  }

  void add_alias(const Alias& alias) override {
    const std::string text = text_of(alias);
    const std::string field = fields::kAlias + text;
    run_step(put_alias(cluster_.dialect, text, key_));
    const Reply reply =
        ask_directory({.expected = {{field, ""}}, .writes = {{field, key_.text()}}, .reads = {field}});
    if (reply.is_applied) claimed_.push_back(text);
    if (reply.values[0] == key_.text()) return;
    connection_.roll_back();
    fail(Fault::Collision, "another key has the alias " + text);
  }

  void remove_alias(const Alias& alias) override {
    const std::string text = text_of(alias);
    const std::string field = fields::kAlias + text;
    // Writing the row first locks it even if a crash has left only the directory's entry.
    run_step(put_alias(cluster_.dialect, text, key_));
    run_step(Sql("DELETE FROM skerry_aliases WHERE alias = ? AND shard_key = ?", text, key_.text()));
    removed_.push_back(field);
  }

  void commit() {
    require_open();
    for (const std::string& field : removed_) {
      const Sql kept("SELECT 1 FROM skerry_aliases WHERE alias = ?", field.substr(sizeof fields::kAlias - 1));
      if (!run_step(kept).empty()) continue;
      if (ask_directory({.expected = {{field, key_.text()}}, .writes = {{field, ""}}}).is_applied)
        released_.push_back({field, key_.text()});
    }
    connection_.run({}, Begin::None, End::Commit);
    claimed_.clear();
    released_.clear();
  }

 private:
  /// The rollback has freed the row, and another transaction of this key may have added the alias since. So
  /// the row is locked again, by one that stands in for it if it is absent.
  void withdraw_claim(const std::string& alias) {
    connection_.roll_back();
    Steps steps;
    append_guard(steps, cluster_.dialect, guard_);
    steps.emplace_back(put_alias(cluster_.dialect, alias, key_ == Key(0) ? 1 : 0));
    steps.emplace_back(
        Sql("SELECT 1 FROM skerry_aliases WHERE alias = ? AND shard_key = ?", alias, key_.text()));
    const std::string field = fields::kAlias + alias;
    if (connection_.run(steps, Begin::Write).back().empty())
      ask_directory({.expected = {{field, key_.text()}}, .writes = {{field, ""}}});
    connection_.roll_back();
  }

  void require_open() const {
    if (!connection_.is_in_transaction())
      fail(Fault::Misuse, "an earlier failure has rolled the transaction back");
  }

  Result run_step(const Step& step) {
    require_open();
    return connection_.run(step);
  }

  Reply ask_directory(Request request) {
    try {
      return cluster_.directory.apply_in(view_.topology, std::move(request));
    } catch (const ShardError&) {
      connection_.roll_back();
      throw;
    }
  }

  Cluster& cluster_;
  Guard guard_;
  const Key& key_;
  const View& view_;
  const Shard& shard_;
  Connection& connection_;
  std::vector<std::string> removed_;
  std::vector<std::string> claimed_;
  std::vector<Field> released_;
};

/// Claims the key for the shard and commits. False if the topology has changed.
bool register_key(Cluster& cluster, View& view, size_t place, Connection& connection, const Key& key) {
  const std::string field = fields::kKey + key.text();
  const Claim claim{view.shards[place]->name(), view.topology.first_epoch()};
  try {
    Steps steps;
    append_guard(steps, cluster.dialect, {key, claim.epoch, view.fences[place]});
    if (!cluster.directory
             .apply_in(view.topology, {.expected = {{field, ""}}, .writes = {{field, claim.to_text()}}})
             .is_applied)
      fail_at(claim.shard, Fault::Collision,
              "it generated the id " + key.text() + ", which is a key already; use next_id()");
    connection.run(steps, Begin::None, End::Commit);
  } catch (const ShardError& error) {
    if (error.fault() != Fault::Stale) throw;
    return false;
  }
  view.routes.put(key, {place, claim.epoch});
  return true;
}

}  // namespace

void transact_on_key(Cluster& cluster, const Key& key, const std::function<void(KeyTransaction&)>& work,
                     const WriteOptions& options) {
  for (Routes routes(cluster, {&key, 1});;) {
    routes.place(options);
    const View& view = routes.view();
    const Route route = *routes[0];
    Session session;
    try {
      Steps steps;
      if (cluster.controls.guards_writes)
        append_guard(steps, cluster.dialect, {key, route.epoch, view.fences[route.shard]});
      session = view.shards[route.shard]->borrow(Role::Writer);
      session->run(steps, Begin::Write);
    } catch (const ShardError& error) {
      session.reset();
      routes.recover_from(error, kOnlyKey);
      continue;
    }
    OpenTransaction transaction(cluster, {key, route.epoch, view.fences[route.shard]}, view,
                                *view.shards[route.shard], *session);
    work(transaction);
    return transaction.commit();
  }
}

int64_t generated_id_of(const Result& result) {
  if (result.size() == 1 && result.at(0).type() == Type::Integer) return result.at(0).integer();
  if (result.empty() && result.changes == 1 && result.generated_id) return *result.generated_id;
  fail(Fault::Misuse, "the INSERT must add one row and give its integer id, as with RETURNING id");
}

Key insert_under_new_key(Cluster& cluster, const Sql& insert, const WriteOptions& options) {
  check_routable(cluster, insert);
  if (cluster.config.placement == Placement::Hash)
    fail(Fault::Misuse, "with the hash placement a key must be known before its first row; use next_id()");
  for (Patience patience(cluster.config.timeout); patience.wait();) {
    Routes routes(cluster, {});
    routes.look_up();
    View& view = routes.view();
    const size_t place = routes.choose_shard(random_bits(), options, cluster.turn++);
    {
      const Session session = view.shards[place]->borrow(Role::Writer);
      const Step step(&insert);
      Key key = generated_id_of(session->run({&step, 1}, Begin::Write)[0]);
      if (register_key(cluster, view, place, *session, key)) return key;
    }
    cluster.align(view, place);
    cluster.reload(false);
  }
  fail(Fault::Stale, "the topology kept changing");
}

std::optional<Key> find_alias(Cluster& cluster, const Alias& alias) {
  const std::string text = text_of(alias);
  try {
    // An alias means the same in every generation.
    const Reply reply = cluster.directory.apply(
        {.expected = {{fields::kWhole, Store::kIncarnation}}, .reads = {fields::kAlias + text}});
    if (reply.is_applied) return reply.values[0].empty() ? std::nullopt : std::optional<Key>(reply.values[0]);
  } catch (const ShardError& error) {
    if (error.fault() != Fault::Unavailable) throw;
  }
  for (const Result& found :
       query_one_cut(cluster, {"SELECT shard_key FROM skerry_aliases WHERE alias = ?", text})) {
    if (!found.empty()) return found.at(0).to_string();
  }
  return std::nullopt;
}

}  // namespace skerry::shard
