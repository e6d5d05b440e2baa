// Writers go on meanwhile, so whatever they could have changed between two readings is looked at again.

#include <fmt/format.h>

#include "admin/census.h"
#include "admin/journal.h"
#include "admin/operations.h"
#include "admin/rows.h"
#include "config_rules.h"
#include "fan_out/snapshot.h"
#include "routing/keyed.h"

namespace skerry::shard {
namespace {

class Verification {
 public:
  explicit Verification(Maintenance& maintenance)
      : maintenance_(maintenance), cluster_(maintenance.cluster) {}

  void run() {
    if (!maintenance_.has_topology())
      fail(Fault::NotSetUp, "the cluster is not set up, or no shard can be reached; run init");
    maintenance_.require_all();
    is_directory_whole_ = cluster_.directory.state().is_current(maintenance_.topology());
    if (!is_directory_whole_) report("the directory is empty, or may have lost entries; run recover");
    check_journals();
    check_schemas();
    check_keys();
    if (!is_directory_whole_) return;
    check_aliases();
    check_counters();
  }

 private:
  template <typename... Args>
  void report(fmt::format_string<Args...> format, Args&&... args) {
    maintenance_.add_problem(fmt::format(format, std::forward<Args>(args)...));
  }

  void check_journals() {
    int64_t ledger = 0;
    bool has_open_move = false;
    for (size_t place = 0; place < maintenance_.size(); ++place) {
      Shard& shard = maintenance_.shard(place);
      ledger =
          (ledger + shard.read(Sql("SELECT ledger FROM skerry_state")).at(0).to_integer()) % kLedgerModulus;
      for (const JournalEntry& entry : open_entries(shard)) {
        has_open_move = true;
        if (entry.source == shard.name())
          report("{} stopped after {}; run recover", entry.describe(), name_of(entry.stage));
      }
      if (maintenance_.topology().members[place].is_adopting)
        report("shard {}: its rows are not all adopted; run recover", shard.name());
    }
    if (ledger != 0 && !has_open_move)
      report("the shards disagree on which moves have happened, as after one was restored from a backup");
  }

  void check_schemas() {
    for (const auto& [table, key] : cluster_.config.tables) {
      if (maintenance_.schema(0).find(table) == nullptr)
        maintenance_.report.actions.push_back("Table " + table + " is listed, but does not exist yet");
    }
    for (size_t place = 1; place < maintenance_.size(); ++place) {
      const std::string difference = maintenance_.schema(0).difference_from(maintenance_.schema(place));
      if (!difference.empty()) {
        report("the schemas of the shards {} and {} differ: {}", maintenance_.name(0),
               maintenance_.name(place), difference);
        continue;
      }
      for (const Table& table : maintenance_.schema(0).tables) {
        if (!is_shared(cluster_.config, table.name)) continue;
        const auto digest = [&](size_t shard) {
          return Rows(table, {}, cluster_.dialect).digest(*maintenance_.shard(shard).borrow(Role::Mover));
        };
        if (digest(0) != digest(place))
          report("the shared table {} differs between the shards {} and {}", table.name, maintenance_.name(0),
                 maintenance_.name(place));
      }
    }
  }

  void check_keys() {
    Census census = Census::of_cluster(maintenance_);
    for (const std::string& problem : census.strange_rows) maintenance_.add_problem(problem);
    const View& view = maintenance_.view();
    census.for_each([&](const KeyFacts& facts) {
      ++maintenance_.report.keys_seen;
      const std::string& key = facts.key.text();
      const std::optional<Route> owner = facts.owner(view);
      for (const size_t shard : facts.shards_with_rows) {
        if (owner && shard == owner->shard) continue;
        report("key {} has rows on shard {}, but {}", key, maintenance_.name(shard),
               owner ? "belongs to " + maintenance_.name(owner->shard) : "was never placed");
      }
      for (const KeyFacts::Record& record : facts.records) {
        if (record.moved_to.empty() && owner && record.shard != owner->shard)
          report("the shards {} and {} both claim key {}", maintenance_.name(record.shard),
                 maintenance_.name(owner->shard), key);
      }
      if (!is_directory_whole_) return;
      if (facts.entry && (!owner || facts.entry->shard != maintenance_.name(owner->shard)))
        report("the directory has key {} on shard {}, which does not own it; run rebuild-directory", key,
               facts.entry->shard);
      if (!facts.entry && owner && !view.is_hashed())
        report("the directory lacks key {}; run rebuild-directory", key);
    });
  }

  /// An alias that is being added or removed differs only until that transaction ends.
  void check_alias_again(const std::string& alias) {
    std::string stored;
    std::string listed;
    for (int attempt = 0; attempt < 3 && (attempt == 0 || stored != listed); ++attempt) {
      if (attempt != 0 && maintenance_.report.problem_count < 10)
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
      listed = cluster_.directory.apply({.reads = {fields::kAlias + alias}}).values[0];
      stored.clear();
      for (size_t place = 0; place < maintenance_.size(); ++place) {
        const Result found = maintenance_.shard(place).read(
            Sql("SELECT shard_key FROM skerry_aliases WHERE alias = ?", alias));
        if (!found.empty()) stored += (stored.empty() ? "" : " and ") + found.at(0).to_string();
      }
    }
    if (stored == listed) return;
    report("the alias {} leads to {} in the directory, and to {} on the shards; run rebuild-directory", alias,
           listed.empty() ? "nothing" : listed, stored.empty() ? "nothing" : stored);
  }

  void check_aliases() {
    skerry::Connection spool = Database::temporary().connect();
    spool.execute("PRAGMA memory_limit = '256MB'; CREATE TABLE aliases(alias, shard_key, is_stored); BEGIN");
    Statement insert = spool.prepare("INSERT INTO aliases VALUES (?, ?, ?)");
    const RowSink add = [&](std::span<const Value> row) {
      insert.run(row[0].view().to_string(), row[1].view().to_string(), 1);
    };
    for (size_t place = 0; place < maintenance_.size(); ++place)
      maintenance_.shard(place)
          .borrow(Role::Mover)
          ->run(Step("SELECT alias, shard_key FROM skerry_aliases").into(add));
    cluster_.directory.scan(fields::kAlias, [&](const std::vector<Field>& page) {
      for (const Field& field : page)
        insert.run(field.name.substr(sizeof fields::kAlias - 1), field.value, 0);
    });
    Statement suspects = spool.prepare(
        "SELECT alias FROM aliases GROUP BY alias HAVING sum(is_stored) <> 1 OR min(is_stored) = 1 OR "
        "min(shard_key) <> max(shard_key)");
    while (suspects.step()) check_alias_again(suspects.column(0).to_string());
  }

  void check_counters() {
    cluster_.directory.scan(fields::kCounter, [&](const std::vector<Field>& counters) {
      for (const Field& counter : counters) {
        const std::string table = counter.name.substr(sizeof fields::kCounter - 1);
        if (maintenance_.schema(0).find(table) == nullptr) continue;
        const int64_t greatest = greatest_id(maintenance_.view(), table);
        const std::string value = cluster_.directory.apply({.reads = {counter.name}}).values[0];
        if (const int64_t next = Counter::parse(value).next; next <= greatest)
          report("table {} has the id {}, but its counter is only at {}; run rebuild-directory", table,
                 greatest, next);
      }
    });
  }

  Maintenance& maintenance_;
  Cluster& cluster_;
  bool is_directory_whole_ = false;
};

}  // namespace

void verify_cluster(Maintenance& maintenance) { Verification(maintenance).run(); }

}  // namespace skerry::shard
