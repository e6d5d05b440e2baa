#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace skerry::shard {

enum class Engine : uint8_t { Skerry, Sqlite, Postgresql, Mysql, Redis };
enum class Placement : uint8_t { Hash, RoundRobin, Random, Region };
/// Auto is Off for loopback and Unix sockets, and otherwise Verify.
enum class Tls : uint8_t { Auto, Off, Verify };

std::string_view name_of(Placement placement);

/// A database file or a server.
struct Endpoint {
  Engine engine = Engine::Skerry;
  std::string path{};
  /// A name, an address, or the absolute path of a Unix socket (for PostgreSQL, of its folder).
  std::string host{};
  /// 0 for the engine's usual one.
  int port = 0;
  std::string user{};
  std::string password{};
  /// For a directory in Redis, the name of its one hash.
  std::string database{};
  Tls tls = Tls::Auto;
  std::string tls_ca{};
};

struct ShardConfig {
  std::string name;
  Endpoint endpoint;
  std::string region{};
  double weight = 1;
  bool is_draining = false;
};

/// docs/shard.md explains each setting.
struct Config {
  using Duration = std::chrono::milliseconds;

  /// Reads a YAML file. Relative paths in it start from its folder.
  static Config load(const std::string& path);

  Placement placement = Placement::Hash;
  std::vector<ShardConfig> shards;
  Endpoint directory;
  bool is_directory_durable = false;
  /// The key column of each sharded table.
  std::map<std::string, std::string> tables;
  std::vector<std::string> shared_tables;
  std::string default_region;
  size_t pool_size = 8;
  size_t cached_routes = 100'000;
  size_t max_rows = 1'000'000;
  Duration timeout{30'000};
  Duration lease{5'000};
  Duration read_lease{100};
};

}  // namespace skerry::shard
