#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "cluster.h"
#include "skerry/shard.h"

namespace skerry::shard {

/// A server on loopback that ends with this object.
class TestServer {
 public:
  TestServer(std::string engine, std::filesystem::path folder);
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;
  ~TestServer() { stop(); }

  void start();
  void stop();

  Endpoint endpoint;

 private:
  std::string engine_;
  std::filesystem::path folder_;
  int process_ = 0;
};

/// What the command line chose.
struct Backend {
  std::string engine;
  std::filesystem::path folder;
  std::optional<TestServer> shards;
  std::optional<TestServer> directory;
};
Backend& backend();

/// Rows as "a|b;c|d".
std::string text(const Result& result);
/// The fault that `work` throws, with its message in `message`.
std::optional<Fault> fault_of(const std::function<void()>& work, std::string* message = nullptr);

/// Three empty shards a, b and c, with `users(id, name)` and `orders(id, user_id, amount)` in the
/// configuration.
class Shards : public testing::Test {
 protected:
  Shards();

  static Endpoint new_database();
  void add_shard(const std::string& name) { config.shards.push_back({name, new_database()}); }
  Dialect dialect() const { return dialect_of(config.shards[0].endpoint.engine); }
  Router router(Controls controls = {}) const {
    return Router(std::make_shared<Cluster>(config, Observer(), std::move(controls)));
  }
  Admin admin(Controls controls = {}) const { return Admin(router(std::move(controls))); }

  /// Does init, makes the tables, and adds users from 1 with two orders each.
  void set_up(int users = 0, Placement placement = Placement::Hash);
  static void add_user(Router& router, int id, const WriteOptions& options = {});
  /// Past the router.
  static Result run_on(const Endpoint& endpoint, const Sql& sql);
  Result run_on(const std::string& shard, const Sql& sql) const;
  /// Another shard than the key's.
  std::string other_shard(const Key& key) const;
  /// A user from 1 to 1000 whom the hash puts there.
  int key_on(const std::string& shard) const;
  void lose_directory() const;
  /// Runs `work` in a child, which is killed after that step of maintenance. False if it never came.
  bool kill_after(const std::string& step, const std::function<void(Admin&)>& work) const;
  void expect_whole(int users) const;

  static constexpr char kUsers[] = "CREATE TABLE users(id BIGINT PRIMARY KEY, name VARCHAR(100))";
  static constexpr char kOrders[] =
      "CREATE TABLE orders(id BIGINT PRIMARY KEY, user_id BIGINT NOT NULL, amount INTEGER, "
      "FOREIGN KEY (user_id) REFERENCES users(id))";

  Config config;
};

}  // namespace skerry::shard
