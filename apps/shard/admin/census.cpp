#include "admin/census.h"

#include <fmt/format.h>

#include <algorithm>

#include "key.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

enum Sighting : int64_t { kRows, kRecord, kEntry };

skerry::Connection open_spool() {
  skerry::Connection spool = Database::temporary().connect();
  spool.execute(
      "PRAGMA memory_limit = '256MB'; CREATE TABLE sightings(shard_key, kind, shard, epoch, name, "
      "is_pinned); BEGIN");
  return spool;
}

/// As bytes, since DISTINCT must keep keys apart that the column's collation does not.
std::string key_text(const Table& table, Dialect dialect) {
  const std::string column = quoted_name(table.key_column, dialect);
  if (dialect == Dialect::Postgresql) return column + R"(::text COLLATE "C")";
  return dialect == Dialect::Mysql ? "CAST(CONVERT(" + column + " USING utf8mb4) AS BINARY)"
                                   : column + " COLLATE BINARY";
}

}  // namespace

std::optional<Route> KeyFacts::owner(const View& view) const {
  if (!records.empty()) {
    const Record& latest = *std::ranges::max_element(records, {}, &Record::epoch);
    if (latest.moved_to.empty()) return Route{latest.shard, latest.epoch};
    if (const std::optional<size_t> shard = view.topology.find(latest.moved_to))
      return Route{*shard, latest.epoch};
  }
  if (view.is_hashed()) return Route{view.topology.base_home(key), 0};
  const std::optional<size_t> shard = entry ? view.topology.find(entry->shard) : std::nullopt;
  return shard ? std::optional(Route{*shard, entry->epoch}) : std::nullopt;
}

const KeyFacts::Record* KeyFacts::record_on(size_t shard) const {
  const auto found = std::ranges::find(records, shard, &Record::shard);
  return found != records.end() ? &*found : nullptr;
}

bool KeyFacts::is_pinned_at(Route route) const {
  const Record* record = record_on(route.shard);
  return record != nullptr && record->epoch == route.epoch && record->is_pinned;
}

Census::Census(Maintenance& maintenance)
    : maintenance_(maintenance),
      spool_(open_spool()),
      insert_(spool_.prepare("INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?)")) {}

Census Census::of_cluster(Maintenance& maintenance, bool reads_rows) {
  maintenance.require_all();
  Census census(maintenance);
  // Writers go on. Each of these is written before the one that is read before it, so none is seen without
  // it.
  for (size_t place = 0; reads_rows && place < maintenance.size(); ++place) {
    census.add_rows(
        place, maintenance.shard(place),
        maintenance.schema(place).sharded_tables(maintenance.cluster.config, maintenance.name(place)));
  }
  for (size_t place = 0; place < maintenance.size(); ++place) census.add_records(place);
  census.add_directory();
  return census;
}

void Census::count() {
  if (++sightings_ % 4096 == 0) maintenance_.show({"Listing keys", sightings_});
}

void Census::add_rows(size_t place, Shard& shard, std::span<const Table> tables) {
  for (const Table& table : tables) {
    bool has_strange_rows = false;
    const RowSink add = [&](std::span<const Value> row) {
      const std::string key = row[0].view().to_string();
      if (is_valid_key(key) && (row[0].view().type() != Type::Blob || shard.dialect() == Dialect::Mysql))
        insert_.run(key, int64_t{kRows}, place, 0, "", 0);
      else
        has_strange_rows = true;
      count();
    };
    const Sql query = fmt::format("SELECT DISTINCT {} FROM {}", key_text(table, shard.dialect()),
                                  quoted_name(table.name, shard.dialect()));
    shard.borrow(Role::Mover)->run(Step(query).into(add));
    if (!has_strange_rows) continue;
    strange_rows.push_back(
        fmt::format("shard {}: table {} has rows whose {} is NULL, empty, or not text of up to 255 bytes",
                    shard.name(), table.name, table.key_column));
  }
}

void Census::add_records(size_t place) {
  const RowSink add = [&](std::span<const Value> row) {
    const KeyRecord record = Shard::record_in(row);
    insert_.run(record.key.text(), int64_t{kRecord}, place, record.epoch, record.moved_to, record.is_pinned);
    count();
  };
  maintenance_.shard(place).borrow(Role::Mover)->run(Step(Shard::kSelectRecords).into(add));
}

void Census::add_directory() {
  maintenance_.cluster.directory.scan(fields::kKey, [&](const std::vector<Field>& page) {
    for (const Field& field : page) {
      const Claim claim = Claim::parse(field.value).value_or(Claim{});
      insert_.run(field.name.substr(sizeof fields::kKey - 1), int64_t{kEntry}, 0, claim.epoch, claim.shard,
                  0);
      count();
    }
  });
}

void Census::for_each(const std::function<void(const KeyFacts&)>& visit) {
  Statement rows = spool_.prepare("SELECT * FROM sightings ORDER BY shard_key");
  std::optional<KeyFacts> facts;
  while (rows.step()) {
    if (facts && facts->key.text() != rows.column(0).bytes()) visit(*std::exchange(facts, std::nullopt));
    if (!facts) facts = KeyFacts{rows.column(0).bytes()};
    const auto shard = static_cast<size_t>(rows.column(2).integer());
    const int64_t kind = rows.column(1).integer();
    if (kind == kEntry) facts->entry = Claim{rows.column(4).to_string(), rows.column(3).integer()};
    if (kind == kRecord)
      facts->records.push_back(
          {shard, rows.column(3).integer(), rows.column(4).to_string(), rows.column(5).integer() != 0});
    if (kind == kRows && std::ranges::count(facts->shards_with_rows, shard) == 0)
      facts->shards_with_rows.push_back(shard);
  }
  if (facts) visit(*facts);
}

}  // namespace skerry::shard
