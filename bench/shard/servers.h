#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "skerry/shard/config.h"

namespace skerry::bench::sharding {

/// A server or its client library is not installed.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The places where a job keeps shards and directories. Each server starts on first need.
class Servers {
 public:
  explicit Servers(std::filesystem::path folder);
  Servers(const Servers&) = delete;
  Servers& operator=(const Servers&) = delete;
  ~Servers();

  /// An empty one, on skerry, sqlite, postgresql, mysql or mariadb.
  shard::Endpoint new_database(const std::string& backend);
  /// An empty one: embedded, valkey or redis.
  shard::Endpoint new_directory(const std::string& store);
  /// Lets a later new_database() have it. Nothing may be connected to it.
  void give_back(const shard::Endpoint& database);
  /// Unlike a kill, this lets PostgreSQL free its shared memory.
  void stop();

 private:
  class Server;

  shard::Endpoint address_of(const std::string& program);
  std::string new_name() { return "bench" + std::to_string(++names_); }

  std::filesystem::path folder_;
  std::map<std::string, std::unique_ptr<Server>> servers_;
  std::vector<shard::Endpoint> spare_;
  int names_ = 0;
};

}  // namespace skerry::bench::sharding
