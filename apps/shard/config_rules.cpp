#include "config_rules.h"

#include <algorithm>
#include <set>

#include "errors.h"
#include "key.h"
#include "sql/tokens.h"

namespace skerry::shard {
namespace {

constexpr size_t kMostShards = 1024;

void require(bool holds, const std::string& problem) {
  if (!holds) fail(Fault::Config, problem);
}

void check_endpoint(const Endpoint& endpoint, const std::string& what) {
  if (is_embedded(endpoint.engine)) {
    require(endpoint.host.empty(), what + " has a `host`, so its `engine` must be a server's");
    require(!endpoint.path.empty() && endpoint.path != ":memory:", what + " needs the `path` of a file");
    return;
  }
  require(!endpoint.host.empty(), what + " needs a `host`");
  require(endpoint.host.find_first_of("@=, ") == std::string::npos &&
              endpoint.host.find("//") == std::string::npos,
          what + " must have only a name, an address or a socket as its `host`, and no URL");
  require(endpoint.port >= 0 && endpoint.port <= 65535, what + " has a `port` outside 1 to 65535");
  require(endpoint.engine == Engine::Redis || !endpoint.database.empty(), what + " needs a `database`");
}

}  // namespace

std::string_view name_of(Placement placement) {
  constexpr std::string_view kNames[] = {"hash", "round_robin", "random", "region"};
  return kNames[static_cast<size_t>(placement)];
}

bool needs_tls(const Endpoint& endpoint) {
  const std::string& host = endpoint.host;
  const bool is_local =
      host.starts_with('/') || host == "localhost" || host == "::1" ||
      (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
  return endpoint.tls == Tls::Verify || (endpoint.tls == Tls::Auto && !is_local);
}

void check(const Config& config) {
  require(!config.shards.empty() && config.shards.size() <= kMostShards, "there must be 1 to 1,024 shards");
  std::set<std::string> names;
  std::set<std::string> paths;
  if (is_embedded(config.directory.engine)) paths.insert(config.directory.path);
  for (const ShardConfig& shard : config.shards) {
    require(is_valid_name(shard.name), "a shard's name must be 1 to 63 letters, digits, _ and -");
    const std::string what = "shard " + shard.name;
    require(names.insert(shard.name).second, what + " is listed twice");
    require(shard.endpoint.engine != Engine::Redis, what + " cannot be in Valkey or Redis");
    require(dialect_of(shard.endpoint.engine) == dialect_of(config.shards[0].endpoint.engine),
            what + " has another dialect of SQL than shard " + config.shards[0].name);
    check_endpoint(shard.endpoint, what);
    require(!is_embedded(shard.endpoint.engine) || paths.insert(shard.endpoint.path).second,
            what + " has the same file as another shard or the directory");
    require(shard.weight >= 0.001 && shard.weight <= 1000, what + " needs a `weight` from 0.001 to 1000");
    require(is_valid_name(shard.region) || (shard.region.empty() && config.placement != Placement::Region),
            what + " needs a `region` of 1 to 63 letters, digits, _ and -");
  }
  require(!std::ranges::all_of(config.shards, &ShardConfig::is_draining),
          "at least one shard must not be draining");
  const Endpoint& directory = config.directory;
  require(directory.engine == Engine::Skerry || directory.engine == Engine::Redis,
          "the directory's `engine` must be skerry, valkey or redis");
  check_endpoint(directory, "the directory");
  require(directory.engine != Engine::Redis || !needs_tls(directory),
          "the directory cannot be reached over TLS. Use a tunnel on loopback, or `tls: off` on a trusted "
          "network");
  for (const auto& [table, column] : config.tables)
    require(!is_shared(config, table), "table " + table + " is under both `tables` and `shared_tables`");
  using namespace std::chrono_literals;
  require(config.timeout >= 1ms && config.timeout <= 24h, "`timeout` must be from 1ms to a day");
  require(config.lease >= 10ms && config.lease <= 1h, "`lease` must be from 10ms to an hour");
  require(config.read_lease >= 0ms && config.read_lease <= 10s, "`read_lease` must be from 0 to 10s");
}

const std::string* key_column_of(const Config& config, std::string_view table) {
  for (const auto& [name, column] : config.tables) {
    if (same_name(name, table)) return &column;
  }
  return nullptr;
}

bool is_shared(const Config& config, std::string_view table) {
  return std::ranges::any_of(config.shared_tables,
                             [&](const std::string& name) { return same_name(name, table); });
}

}  // namespace skerry::shard
