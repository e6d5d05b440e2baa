#include "fixture.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <sstream>

namespace skerry::shard {
namespace {

struct MissingServer {};

int last_database = 0;

}  // namespace

TestServer::TestServer(std::string engine, std::filesystem::path folder)
    : engine_(std::move(engine)), folder_(std::move(folder)) {
  endpoint.engine = engine_ == "postgresql" ? Engine::Postgresql
                    : engine_[0] == 'm'     ? Engine::Mysql
                                            : Engine::Redis;
  endpoint.host = "127.0.0.1";
  endpoint.database = engine_ == "postgresql" ? "postgres" : "mysql";
  start();
}

void TestServer::start() {
  int output[2];
  int lifeline[2];
  if (pipe2(output, O_CLOEXEC) != 0 || pipe2(lifeline, O_CLOEXEC) != 0) throw std::runtime_error("no pipe");
  // No test cuts the power, and making tables is many times quicker so.
  const char* unsynced = engine_ == "postgresql"            ? "--fsync=off"
                         : endpoint.engine == Engine::Mysql ? "--innodb-flush-log-at-trx-commit=2"
                                                            : nullptr;
  process_ = fork();
  if (process_ == 0) {
    dup2(lifeline[0], 0);
    dup2(output[1], 1);
    execl(SKERRY_SERVE, SKERRY_SERVE, engine_.c_str(), folder_.c_str(), unsynced, nullptr);
    _exit(1);
  }
  // The lifeline's other end closes when this process ends, however it does.
  close(lifeline[0]);
  close(output[1]);
  std::string line;
  for (char c = 0; read(output[0], &c, 1) == 1 && c != '\n';) line += c;
  close(output[0]);
  if (std::istringstream(line) >> endpoint.port >> endpoint.user >> endpoint.password) return;
  int status = 0;
  waitpid(std::exchange(process_, 0), &status, 0);
  if (WEXITSTATUS(status) == 77 && std::getenv("SKERRY_REQUIRE_TOOLS") == nullptr) throw MissingServer();
  throw std::runtime_error(engine_ + " did not start");
}

void TestServer::stop() {
  if (process_ == 0) return;
  kill(process_, SIGTERM);
  waitpid(std::exchange(process_, 0), nullptr, 0);
}

Backend& backend() {
  static Backend chosen;
  return chosen;
}

std::string text(const Result& result) {
  std::string rows;
  for (size_t i = 0; i < result.values.size(); ++i) {
    if (i != 0) rows += i % result.columns.size() == 0 ? ';' : '|';
    rows += result.values[i].view().is_null() ? "NULL" : result.values[i].view().to_string();
  }
  return rows;
}

std::optional<Fault> fault_of(const std::function<void()>& work, std::string* message) {
  try {
    work();
    return std::nullopt;
  } catch (const ShardError& error) {
    if (message != nullptr) *message = error.what();
    return error.fault();
  }
}

Shards::Shards() {
  for (const char* name : {"a", "b", "c"}) add_shard(name);
  config.directory = backend().directory ? backend().directory->endpoint : Endpoint{};
  config.directory.database = fmt::format("directory{}", last_database);
  config.directory.path = backend().folder / config.directory.database;
  config.tables = {{"users", "id"}, {"orders", "user_id"}};
  config.read_lease = {};
  config.timeout = std::chrono::seconds(20);
}

Endpoint Shards::new_database() {
  const std::string name = fmt::format("database{}", ++last_database);
  if (!backend().shards)
    return {.engine = backend().engine == "sqlite" ? Engine::Sqlite : Engine::Skerry,
            .path = backend().folder / name};
  Endpoint endpoint = backend().shards->endpoint;
  run_on(endpoint, "CREATE DATABASE " + name);
  endpoint.database = name;
  return endpoint;
}

void Shards::set_up(int users, Placement placement) {
  config.placement = placement;
  Router own = router();
  Admin(own).init();
  Admin(own).execute_all(fmt::format("{}; {}", kUsers, kOrders));
  for (int id = 1; id <= users; ++id) add_user(own, id);
}

void Shards::add_user(Router& router, int id, const WriteOptions& options) {
  const Write writes[] = {
      {id, {"INSERT INTO users VALUES (?, ?)", id, fmt::format("user {}", id)}},
      {id, {"INSERT INTO orders VALUES (?, ?, 1), (?, ?, 2)", 2 * id, id, 2 * id + 1, id}}};
  router.batch(writes, options);
}

Result Shards::run_on(const Endpoint& endpoint, const Sql& sql) {
  return open_connection({"direct", endpoint, Role::Writer, std::chrono::seconds(20), true})
      ->run(Step(&sql).once());
}

Result Shards::run_on(const std::string& shard, const Sql& sql) const {
  return run_on(std::ranges::find(config.shards, shard, &ShardConfig::name)->endpoint, sql);
}

std::string Shards::other_shard(const Key& key) const { return router().locate(key) == "a" ? "b" : "a"; }

int Shards::key_on(const std::string& shard) const {
  Router own = router();
  int id = 1;
  while (id < 1000 && own.locate(id) != shard) ++id;
  return id;
}

void Shards::lose_directory() const {
  if (backend().directory) {
    backend().directory->stop();
    backend().directory->start();
    return;
  }
  std::filesystem::remove(config.directory.path);
}

bool Shards::kill_after(const std::string& step, const std::function<void(Admin&)>& work) const {
  const pid_t child = fork();
  if (child == 0) {
    Config brief = config;
    brief.lease = std::chrono::milliseconds(100);
    const Controls controls{.after_step = [&](std::string_view done) {
      if (done == step) raise(SIGKILL);
    }};
    Admin doomed(Router(std::make_shared<Cluster>(brief, Observer(), controls)));
    _exit(fault_of([&] { work(doomed); }) ? 1 : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

void Shards::expect_whole(int users) const {
  Router own = router();
  EXPECT_EQ(Admin(own).verify().problems, std::vector<std::string>());
  EXPECT_EQ(text(own.query_all(
                "SELECT count(DISTINCT u.id), count(*) FROM users u JOIN orders o ON o.user_id = u.id")),
            fmt::format("{}|{}", users, 2 * users));
  for (int id = 1; id <= users; ++id)
    ASSERT_EQ(text(own.read(id, {"SELECT count(*) FROM orders WHERE user_id = ?", id})), "2")
        << "user " << id;
}

}  // namespace skerry::shard

/// The arguments are the shards' engine and the directory's.
int main(int argc, char** argv) {
  using namespace skerry::shard;
  testing::InitGoogleTest(&argc, argv);
  Backend& chosen = backend();
  chosen.engine = argc > 1 ? argv[1] : "skerry";
  const std::string directory = argc > 2 ? argv[2] : "embedded";
  std::string folder = std::filesystem::temp_directory_path() / "skerry-shard-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return 1;
  chosen.folder = folder;
  int status = 77;
  try {
    if (chosen.engine != "skerry" && chosen.engine != "sqlite")
      chosen.shards.emplace(chosen.engine, chosen.folder / "shards");
    if (directory != "embedded") chosen.directory.emplace(directory, chosen.folder / "directory");
    status = RUN_ALL_TESTS();
  } catch (const MissingServer&) {
    // The script has said which.
  }
  chosen.shards.reset();
  chosen.directory.reset();
  std::filesystem::remove_all(folder);
  return status;
}
