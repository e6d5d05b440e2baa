// No message here repeats what the file says, since a slip in its syntax can put a password anywhere.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "config_rules.h"
#include "errors.h"

namespace skerry::shard {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string_view>;

const Names kEndpointSettings = {"engine",       "path",          "host",     "port", "user",  "password",
                                 "password_env", "password_file", "database", "tls",  "tls_ca"};

class ConfigFile {
 public:
  explicit ConfigFile(const std::string& path) : path_(path), folder_(fs::absolute(path).parent_path()) {}

  Config read() {
    const YAML::Node root = parse();
    allow(root, {"placement", "shards", "defaults", "directory", "tables", "shared_tables", "default_region",
                 "pool_size", "cached_routes", "max_rows", "timeout", "lease", "read_lease"});
    Config config;
    choose(root["placement"], config.placement,
           {{"hash", Placement::Hash},
            {"round_robin", Placement::RoundRobin},
            {"random", Placement::Random},
            {"region", Placement::Region}});
    Endpoint defaults;
    if (const YAML::Node node = root["defaults"]) read_endpoint(node, {}, defaults);
    if (!root["shards"] || !root["shards"].IsSequence()) refuse(root, "`shards` must be a list");
    for (const YAML::Node& node : root["shards"]) config.shards.push_back(read_shard(node, defaults));
    if (const YAML::Node node = root["directory"]) {
      read_endpoint(node, {"durable"}, config.directory);
      get(node["durable"], config.is_directory_durable, "true or false");
    }
    give_default_path(config.directory, "directory");
    get(root["tables"], config.tables, "a map from each table to its key column");
    get(root["shared_tables"], config.shared_tables, "a list of tables");
    get(root["default_region"], config.default_region, "text");
    get(root["pool_size"], config.pool_size, "a whole number");
    get(root["cached_routes"], config.cached_routes, "a whole number");
    get(root["max_rows"], config.max_rows, "a whole number");
    get_duration(root["timeout"], config.timeout);
    get_duration(root["lease"], config.lease);
    get_duration(root["read_lease"], config.read_lease);
    return config;
  }

 private:
  [[noreturn]] void refuse(const YAML::Node& node, const std::string& problem) const {
    fail(Fault::Config, fmt::format("{}, line {}: {}", path_, std::max(node.Mark().line + 1, 1), problem));
  }

  YAML::Node parse() const {
    std::ifstream file(path_);
    if (!file || fs::is_directory(path_)) fail(Fault::Config, "cannot read the configuration file " + path_);
    try {
      return YAML::Load(file);
    } catch (const YAML::Exception& error) {
      fail(Fault::Config,
           fmt::format("{}, line {}, column {}: this is not valid YAML ({})", path_, error.mark.line + 1,
                       error.mark.column + 1, error.msg.substr(0, error.msg.find(':'))));
    }
  }

  void allow(const YAML::Node& map, const Names& names) const {
    const std::string known = fmt::format("the settings here are {}", fmt::join(names, ", "));
    if (!map.IsMap()) refuse(map, "expected lines of `setting: value`; " + known);
    std::set<std::string> seen;
    for (const auto& entry : map) {
      if (std::ranges::count(names, entry.first.Scalar()) == 0)
        refuse(entry.first, "unknown setting; " + known);
      if (!seen.insert(entry.first.Scalar()).second) refuse(entry.first, "this setting is given twice");
    }
  }

  template <typename T>
  bool get(const YAML::Node& node, T& value, std::string_view expected) const {
    if (!node || node.IsNull()) return false;
    try {
      value = node.as<T>();
    } catch (const YAML::Exception&) {
      refuse(node, fmt::format("expected {}", expected));
    }
    return true;
  }

  template <typename T>
  void choose(const YAML::Node& node, T& value,
              const std::vector<std::pair<std::string_view, T>>& choices) const {
    std::string word;
    if (!get(node, word, "a word")) return;
    Names names;
    for (const auto& [name, choice] : choices) {
      names.push_back(name);
      if (name != word) continue;
      value = choice;
      return;
    }
    refuse(node, fmt::format("expected one of {}", fmt::join(names, ", ")));
  }

  void get_duration(const YAML::Node& node, Config::Duration& duration) const {
    std::string text;
    if (!get(node, text, "a time")) return;
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::string unit = text.substr(std::min(text.find_first_not_of(' ', digits), text.size()));
    const int64_t factor = unit == "ms" || text == "0" ? 1 : unit == "s" ? 1000 : unit == "m" ? 60'000 : 0;
    if (digits == 0 || digits > 9 || factor == 0) refuse(node, "expected a time such as 100ms, 30s or 5m");
    duration = Config::Duration(std::stoll(text) * factor);
  }

  void get_path(const YAML::Node& node, std::string& path) const {
    if (get(node, path, "a path")) path = (folder_ / path).lexically_normal();
  }

  void read_password(const YAML::Node& node, std::string& password) const {
    get(node["password"], password, "text");
    if (std::string variable; get(node["password_env"], variable, "the name of a variable")) {
      const char* value = std::getenv(variable.c_str());
      if (value == nullptr) refuse(node["password_env"], "this environment variable is not set");
      password = value;
    }
    std::string path;
    get_path(node["password_file"], path);
    if (path.empty()) return;
    if (std::ifstream file(path); !std::getline(file, password))
      refuse(node["password_file"], "cannot read this file");
    if (password.ends_with('\r')) password.pop_back();
  }

  void read_endpoint(const YAML::Node& node, Names own_settings, Endpoint& endpoint) const {
    own_settings.insert(own_settings.end(), kEndpointSettings.begin(), kEndpointSettings.end());
    allow(node, own_settings);
    choose(node["engine"], endpoint.engine,
           {{"skerry", Engine::Skerry},
            {"sqlite", Engine::Sqlite},
            {"postgresql", Engine::Postgresql},
            {"mysql", Engine::Mysql},
            {"mariadb", Engine::Mysql},
            {"valkey", Engine::Redis},
            {"redis", Engine::Redis}});
    get_path(node["path"], endpoint.path);
    get(node["host"], endpoint.host, "text");
    get(node["port"], endpoint.port, "a port's number");
    get(node["user"], endpoint.user, "text");
    read_password(node, endpoint.password);
    get(node["database"], endpoint.database, "text");
    choose(node["tls"], endpoint.tls, {{"off", Tls::Off}, {"verify", Tls::Verify}});
    get_path(node["tls_ca"], endpoint.tls_ca);
  }

  void give_default_path(Endpoint& endpoint, const std::string& name) const {
    if (is_embedded(endpoint.engine) && endpoint.path.empty()) endpoint.path = folder_ / (name + ".db");
  }

  ShardConfig read_shard(const YAML::Node& node, const Endpoint& defaults) const {
    ShardConfig shard{.name = "", .endpoint = defaults};
    if (node.IsScalar()) {
      shard.name = node.Scalar();
    } else {
      read_endpoint(node, {"name", "region", "weight", "draining"}, shard.endpoint);
      if (!get(node["name"], shard.name, "text")) refuse(node, "a shard needs a `name`");
      get(node["region"], shard.region, "text");
      get(node["weight"], shard.weight, "a number");
      get(node["draining"], shard.is_draining, "true or false");
    }
    give_default_path(shard.endpoint, shard.name);
    return shard;
  }

  std::string path_;
  fs::path folder_;
};

}  // namespace

Config Config::load(const std::string& path) { return ConfigFile(path).read(); }

}  // namespace skerry::shard
