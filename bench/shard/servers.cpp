#include "shard/servers.h"

#include <sys/wait.h>
#include <unistd.h>

#include <sstream>

#include "drivers/child_process.h"
#include "shard/bed.h"

namespace skerry::bench::sharding {
namespace {

constexpr int kExitNotInstalled = 77;
constexpr std::chrono::seconds kTimeToStop{10};

shard::Engine engine_of(const std::string& program) {
#ifdef SKERRY_HAS_LIBPQ
  if (program == "postgresql") return shard::Engine::Postgresql;
#endif
#ifdef SKERRY_HAS_LIBMARIADB
  if (program == "mysql" || program == "mariadb") return shard::Engine::Mysql;
#endif
#ifdef SKERRY_HAS_HIREDIS
  if (program == "valkey" || program == "redis") return shard::Engine::Redis;
#endif
  throw Unavailable("the client library for " + program + " was not found at build time");
}

std::string read_line(const Descriptor& source) {
  std::string line;
  for (char letter = 0; read(source.get(), &letter, 1) == 1 && letter != '\n';) line += letter;
  return line;
}

}  // namespace

class Servers::Server {
 public:
  Server(const std::string& program, const std::filesystem::path& folder)
      : address{.engine = engine_of(program), .host = "127.0.0.1"},
        process_({.arguments = {"/usr/bin/env", "python3", "-B", SKERRY_BENCH_SERVE, program, folder},
                  .environment = {{"SKERRY_BENCH_DEPS", SKERRY_BENCH_DEPS}},
                  .descriptors = {input_.reader.get(), output_.writer.get(), output_.writer.get(), -1},
                  .death_signal = SIGTERM}) {
    output_.writer = {};
    std::string said = read_line(output_.reader);
    if (std::istringstream(said) >> address.port >> address.user >> address.password) return;
    for (std::string line; !(line = read_line(output_.reader)).empty();) said += '\n' + line;
    const std::optional<int> status = process_.wait(kTimeToStop);
    if (status && WIFEXITED(*status) && WEXITSTATUS(*status) == kExitNotInstalled) throw Unavailable(said);
    throw std::runtime_error(program + " did not start in " + folder.string() + ": " + last_words(said));
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    input_.writer = {};
    process_.wait(kTimeToStop);
  }

  shard::Endpoint address;

 private:
  Pipe input_;
  Pipe output_;
  ChildProcess process_;
};

Servers::Servers(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::filesystem::create_directories(folder_);
}

Servers::~Servers() = default;

void Servers::stop() {
  spare_.clear();
  servers_.clear();
}

shard::Endpoint Servers::address_of(const std::string& program) {
  std::unique_ptr<Server>& server = servers_[program];
  if (!server) server = std::make_unique<Server>(program, folder_ / program);
  return server->address;
}

shard::Endpoint Servers::new_database(const std::string& backend) {
  if (backend == "skerry" || backend == "sqlite") {
    return {.engine = backend == "skerry" ? shard::Engine::Skerry : shard::Engine::Sqlite,
            .path = folder_ / new_name()};
  }
  shard::Endpoint endpoint = address_of(backend);
  const bool is_postgresql = endpoint.engine == shard::Engine::Postgresql;
  if (is_postgresql && !spare_.empty()) {
    endpoint = spare_.back();
    spare_.pop_back();
    const auto connection = connect(endpoint);
    connection->run(shard::Sql("DROP SCHEMA public CASCADE"));
    connection->run(shard::Sql("CREATE SCHEMA public"));
    return endpoint;
  }
  endpoint.database = is_postgresql ? "postgres" : "mysql";
  const std::string name = new_name();
  connect(endpoint)->run(shard::Step(shard::Sql("CREATE DATABASE " + name)).once());
  endpoint.database = name;
  return endpoint;
}

void Servers::give_back(const shard::Endpoint& database) {
  // Only there does a new database copy megabytes.
  if (database.engine == shard::Engine::Postgresql) spare_.push_back(database);
}

shard::Endpoint Servers::new_directory(const std::string& store) {
  if (store == "embedded") return {.path = folder_ / new_name()};
  shard::Endpoint endpoint = address_of(store);
  endpoint.database = new_name();
  return endpoint;
}

}  // namespace skerry::bench::sharding
