#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "skerry/shard/config.h"

namespace skerry::shard {

/// An empty value stands for an absent field.
struct Field {
  std::string name;
  std::string value;
};

/// Applied as a whole: the writes happen only if every expected field has its value, and then the reads.
struct Request {
  std::vector<Field> expected{};
  std::vector<Field> writes{};
  /// Writes to fields that are absent.
  std::vector<Field> claims{};
  std::vector<std::string> reads{};
  /// Whether a missing file is made.
  bool creates = false;

  bool is_read_only() const { return writes.empty() && claims.empty(); }
};

struct Reply {
  bool is_applied = false;
  /// By the store's clock.
  int64_t now_ms = 0;
  std::vector<std::string> values;
};

/// The map of strings under a directory. Thread-safe. Failures are Fault::Unavailable.
class Store {
 public:
  using Page = std::function<void(std::vector<Field>)>;

  /// As a value that is expected or written, it stands for one that changes whenever the store may have lost
  /// writes.
  static constexpr char kIncarnation[] = "\x01";

  virtual ~Store() = default;
  virtual Reply apply(const Request& request) = 0;
  /// Gives each field with the prefix at least once.
  virtual void scan(const std::string& prefix, const Page& page) = 0;
  virtual void reconnect() = 0;
};

std::unique_ptr<Store> open_embedded_store(const Config& config);
std::unique_ptr<Store> open_redis_store(const Config& config);

}  // namespace skerry::shard
