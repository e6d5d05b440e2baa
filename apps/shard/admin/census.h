#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "admin/maintenance.h"
#include "skerry/database.h"

namespace skerry::shard {

/// All that is stored about one key.
struct KeyFacts {
  struct Record {
    size_t shard;
    int64_t epoch;
    std::string moved_to;
    bool is_pinned;
  };

  /// Nothing for rows that nobody has placed.
  std::optional<Route> owner(const View& view) const;
  const Record* record_on(size_t shard) const;
  bool is_pinned_at(Route route) const;

  Key key;
  std::vector<size_t> shards_with_rows{};
  std::vector<Record> records{};
  std::optional<Claim> entry{};
};

/// Collects the keys of whole shards in a temporary database, so that memory stays bounded however many there
/// are.
class Census {
 public:
  explicit Census(Maintenance& maintenance);
  /// Of all members, with their records and the directory.
  static Census of_cluster(Maintenance& maintenance, bool reads_rows = true);

  void add_rows(size_t place, Shard& shard, std::span<const Table> tables);
  /// In the order of the keys' bytes.
  void for_each(const std::function<void(const KeyFacts&)>& visit);

  /// Tables in which some key is NULL or cannot be a key.
  std::vector<std::string> strange_rows;

 private:
  void add_records(size_t place);
  void add_directory();
  void count();

  Maintenance& maintenance_;
  skerry::Connection spool_;
  Statement insert_;
  size_t sightings_ = 0;
};

}  // namespace skerry::shard
