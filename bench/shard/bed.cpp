#include "shard/bed.h"

namespace skerry::bench::sharding {

std::unique_ptr<shard::Connection> connect(const shard::Endpoint& endpoint) {
  return shard::open_connection({"direct", endpoint, shard::Role::Writer, shard::Config().timeout, true});
}

Bed::Bed(Servers& of, Layout wanted) : servers(of), layout(std::move(wanted)) {
  config.placement = layout.placement;
  config.directory = servers.new_directory(layout.directory);
  config.tables = {{"accounts", "id"}, {"orders", "account"}, {"tickets", "id"}};
  while (size() < layout.shards) add_shard();
}

Bed::~Bed() {
  for (const shard::ShardConfig& one : config.shards) servers.give_back(one.endpoint);
}

void Bed::add_shard() {
  config.shards.push_back({"s" + std::to_string(size()), servers.new_database(layout.backend)});
}

std::vector<std::string> Bed::schema() const {
  const bool is_mysql = engine() == shard::Engine::Mysql;
  const char* generated = is_mysql                                ? "BIGINT AUTO_INCREMENT"
                          : engine() == shard::Engine::Postgresql ? "BIGSERIAL"
                                                                  : "INTEGER";
  const char* integer = config.shards[0].endpoint.path.empty() ? "BIGINT" : "INTEGER";
  std::vector<std::string> statements = {
      fmt::format("CREATE TABLE IF NOT EXISTS accounts(id {0} PRIMARY KEY, name VARCHAR(40), balance {0})",
                  integer),
      fmt::format(
          "CREATE TABLE IF NOT EXISTS orders(id {0} PRIMARY KEY, account {0} NOT NULL, amount {0}{1})",
          integer, is_mysql ? ", INDEX by_account(account, amount)" : ""),
      fmt::format("CREATE TABLE IF NOT EXISTS tickets(id {} PRIMARY KEY, note VARCHAR(40))", generated)};
  if (!is_mysql) statements.emplace_back("CREATE INDEX IF NOT EXISTS by_account ON orders(account, amount)");
  return statements;
}

std::string Bed::schema_script() const {
  std::string script;
  for (const std::string& statement : schema()) script += statement + ";\n";
  return script;
}

void Bed::set_up() const {
  Admin admin(router());
  admin.init();
  admin.execute_all(schema_script());
}

shard::Result Bed::ask(size_t place, const Sql& query) const {
  return connect(config.shards[place].endpoint)->run(query);
}

void Bed::change(size_t place, const Sql& statement) const {
  connect(config.shards[place].endpoint)
      ->run(shard::Steps{statement}, shard::Begin::Write, shard::End::Commit);
}

size_t Bed::holder_of(int64_t account) const {
  std::vector<size_t> holders;
  for (size_t place = 0; place < size(); ++place) {
    if (!ask(place, {kReadAccount, account}).empty()) holders.push_back(place);
  }
  expect_equal(holders.size(), 1, "the number of shards with " + account_name(account));
  return holders[0];
}

void Bed::verify() const {
  const shard::Report report = Admin(router()).verify();
  if (report.problem_count != 0) throw WrongAnswer("verify finds that " + report.problems.at(0));
}

Sql new_account(int64_t id) { return {"INSERT INTO accounts VALUES (?, ?, 0)", id, account_name(id)}; }

Sql new_order(int64_t id, int64_t account, int64_t amount) {
  return {"INSERT INTO orders VALUES (?, ?, ?)", id, account, amount};
}

void add_accounts(Router& router, int64_t first, int64_t count) {
  constexpr size_t kBatch = 500;
  std::vector<shard::Write> writes;
  for (int64_t id = first; id < first + count; ++id) {
    writes.push_back({id, new_account(id)});
    if (writes.size() == kBatch || id + 1 == first + count) router.batch(std::exchange(writes, {}));
  }
}

void check_account(Router& router, int64_t id, int64_t balance) {
  const shard::Result result = router.read(id, {kReadAccount, id});
  expect_equal(result.size(), 1, "the number of rows of an account");
  expect_equal(result.at(0, 0).to_string(), account_name(id), "an account's name");
  expect_equal(result.at(0, 1).to_integer(), balance, "an account's balance");
}

}  // namespace skerry::bench::sharding
