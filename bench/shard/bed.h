#pragma once

#include <span>
#include <string>
#include <vector>

#include "cluster.h"
#include "drivers/connection.h"
#include "shard/checks.h"
#include "shard/servers.h"
#include "skerry/shard/admin.h"

namespace skerry::bench::sharding {

using shard::Admin;
using shard::Router;
using shard::Sql;

/// Straight to one database, past any router.
std::unique_ptr<shard::Connection> connect(const shard::Endpoint& endpoint);

struct Layout {
  std::string backend;
  std::string directory = "embedded";
  shard::Placement placement = shard::Placement::RoundRobin;
  size_t shards = 2;
};

/// The databases of one cluster, with the tables `accounts`, `orders` and `tickets`. It holds no connection,
/// so it can cross a fork.
class Bed {
 public:
  /// The databases are blank until set_up().
  Bed(Servers& servers, Layout layout);
  Bed(const Bed&) = delete;
  Bed& operator=(const Bed&) = delete;
  ~Bed();

  void set_up() const;
  /// To the configuration, with a blank database.
  void add_shard();
  /// They can be run twice.
  std::vector<std::string> schema() const;
  std::string schema_script() const;

  std::shared_ptr<shard::Cluster> cluster(shard::Controls controls = {},
                                          shard::Observer observer = {}) const {
    return std::make_shared<shard::Cluster>(config, std::move(observer), std::move(controls));
  }
  Router router(shard::Controls controls = {}) const { return Router(cluster(std::move(controls))); }
  const std::string& name(size_t place) const { return config.shards[place].name; }
  size_t size() const { return config.shards.size(); }
  shard::Engine engine() const { return config.shards[0].endpoint.engine; }

  /// These three bypass the router, and so can be the oracle for it.
  shard::Result ask(size_t place, const Sql& query) const;
  void change(size_t place, const Sql& statement) const;
  /// The only shard that has the account's row. Throws WrongAnswer if not exactly one has.
  size_t holder_of(int64_t account) const;

  /// Throws WrongAnswer if the router's own `verify` finds a problem.
  void verify() const;

  Servers& servers;
  const Layout layout;
  shard::Config config;
};

inline constexpr char kReadAccount[] = "SELECT name, balance FROM accounts WHERE id = ?";
inline constexpr char kCredit[] = "UPDATE accounts SET balance = balance + 1 WHERE id = ?";

inline std::string account_name(int64_t id) { return "account " + std::to_string(id); }
/// Its balance is 0.
Sql new_account(int64_t id);
Sql new_order(int64_t id, int64_t account, int64_t amount);
/// Through the router, in batches.
void add_accounts(Router& router, int64_t first, int64_t count);
/// Through the router. Throws WrongAnswer unless it is there, with this balance.
void check_account(Router& router, int64_t id, int64_t balance);

}  // namespace skerry::bench::sharding
