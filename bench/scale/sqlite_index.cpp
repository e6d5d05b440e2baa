#include "scale/sqlite_index.h"

#include <fmt/format.h>

#include "drivers/search_loop.h"
#include "harness/quality.h"
#include "notes/passage_vectors.h"

namespace skerry::bench::scale {
namespace {

/// vec0 keeps 1,024 vectors in a blob, which is read faster from large pages.
constexpr char kPageSize[] = "PRAGMA page_size=65536";

/// The vectors are stored at unit length, so L2 orders them as the cosine does, and sqlite-vec computes it
/// faster.
std::string scan_sql() {
  return fmt::format("SELECT rowid FROM near WHERE v MATCH ?1 AND k = {} ORDER BY distance",
                     SqliteIndex::kDepth);
}

/// For so many rows, a plain table is faster than vec0, whose time grows with k.
std::string rescoring_sql(int64_t candidates) {
  return fmt::format(
      "SELECT id FROM (SELECT id FROM bits ORDER BY vec_distance_hamming(vec_bit(v), "
      "vec_quantize_binary(?1)) "
      "LIMIT {}) CROSS JOIN floats USING (id) ORDER BY vec_distance_l2(floats.v, ?1) LIMIT {}",
      candidates, SqliteIndex::kDepth);
}

void bind_copy(sqlite3_stmt* statement, int parameter, const std::string& text) {
  sqlite3_bind_text(statement, parameter, text.data(), static_cast<int>(text.size()), SQLITE_TRANSIENT);
}

std::string attach_coarse(const Site& site) {
  return "ATTACH " + sql_literal((site.own_folder / "coarse.db").string()) + " AS coarse";
}

std::string database_in(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  return folder / "notes.db";
}

}  // namespace

void bind_vector(sqlite3_stmt* statement, int parameter, std::span<const float> vector) {
  sqlite3_bind_blob(statement, parameter, vector.data(), static_cast<int>(vector.size_bytes()),
                    SQLITE_STATIC);
}

std::vector<int64_t> ids_from(const SqliteConnection& connection, sqlite3_stmt* statement) {
  std::vector<int64_t> ids;
  while (sqlite3_step(statement) == SQLITE_ROW) ids.push_back(sqlite3_column_int64(statement, 0));
  connection.check(sqlite3_reset(statement));
  return ids;
}

SqliteIndex::SqliteIndex(const Site& site, std::string extension)
    : site_(site), extension_(std::move(extension)), connection_(database_in(site.own_folder), extension_) {
  connection_.execute(kPageSize);
  for (const std::string& sql : site.settings) connection_.execute(sql);
  connection_.execute(attach_coarse(site));
  // Each database has a cache of its own.
  connection_.execute(
      fmt::format("PRAGMA main.cache_size=-{0}; PRAGMA coarse.cache_size=-{0}; PRAGMA mmap_size={1}",
                  site.memory_bytes / 2 / 1024, site.is_limited ? 0 : site.memory_bytes));
}

int64_t SqliteIndex::number(const std::string& sql) const {
  return ids_from(connection_, connection_.prepare(sql).get()).at(0);
}

void SqliteIndex::add_notes(const SqliteConnection& to, bool keeps_text, notes::Model* model) const {
  to.execute(
      fmt::format("BEGIN; CREATE TABLE notes(id INTEGER PRIMARY KEY, path TEXT); "
                  "CREATE TABLE passages(id INTEGER PRIMARY KEY, note INTEGER, start INTEGER, size INTEGER); "
                  "CREATE VIRTUAL TABLE words USING fts5(head, body, {}tokenize='porter unicode61'); "
                  "INSERT INTO words(words, rank) VALUES ('hashsize', 67108864)",
                  keeps_text ? "" : "content='', "));
  // ?1 is the passage and ?2 its note.
  std::vector<SqliteHandle> inserts;
  inserts.push_back(to.prepare("INSERT OR IGNORE INTO notes VALUES (?2, ?3)"));
  inserts.push_back(to.prepare("INSERT INTO passages VALUES (?1, ?2, ?4, ?5)"));
  inserts.push_back(to.prepare("INSERT INTO words(rowid, head, body) VALUES (?1, ?6, ?7)"));
  if (model != nullptr) {
    to.execute(fmt::format("CREATE VIRTUAL TABLE near USING vec0(v float[{}])", model->dimensions()));
    inserts.push_back(to.prepare("INSERT INTO near(rowid, v) VALUES (?1, vec_normalize(?8))"));
  }
  int64_t note_id = 0;
  int64_t passage_id = 0;
  for_each_note(site_.corpus.folders.front(), [&](const std::string& path, const notes::Note& note) {
    ++note_id;
    for (size_t i = 0; i < note.passages.size(); ++i) {
      ++passage_id;
      const notes::SearchedText text = notes::searched_text(note, i);
      const std::vector<float> vector =
          model != nullptr ? notes::embed_passages(*model, std::array{notes::model_texts(note, i)})
                           : std::vector<float>();
      for (const SqliteHandle& owned : inserts) {
        sqlite3_stmt* insert = owned.get();
        sqlite3_bind_int64(insert, 1, passage_id);
        sqlite3_bind_int64(insert, 2, note_id);
        bind_copy(insert, 3, path);
        sqlite3_bind_int64(insert, 4, note.passages[i].offset);
        sqlite3_bind_int64(insert, 5, note.passages[i].size);
        bind_copy(insert, 6, text.head);
        bind_copy(insert, 7, text.body);
        bind_vector(insert, 8, vector);
        ids_from(to, insert);
      }
    }
  });
  to.execute("COMMIT; INSERT INTO words(words) VALUES ('optimize')");
}

void SqliteIndex::build(notes::Model& model) {
  add_notes(connection_, false, &model);
  connection_.execute("PRAGMA wal_checkpoint(TRUNCATE)");
}

void SqliteIndex::tune(notes::Model& model) {
  constexpr size_t kProbes = 20;
  constexpr size_t kJudged = 10;
  constexpr double kLeastRecall = 0.95;
  connection_.execute(
      "PRAGMA coarse.page_size=16384; "
      "CREATE TABLE coarse.floats(id INTEGER PRIMARY KEY, v BLOB); INSERT INTO floats SELECT rowid, v FROM "
      "near; "
      "CREATE TABLE coarse.bits(id INTEGER PRIMARY KEY, v BLOB); "
      "INSERT INTO bits SELECT id, vec_quantize_binary(v) FROM floats");
  const std::vector<Query>& queries = site_.corpus.queries;
  std::vector<std::vector<float>> probes;
  for (size_t i = 0; i < kProbes; ++i)
    probes.push_back(model.embed(std::array{queries[i * queries.size() / kProbes].words}));
  using Nearest = std::vector<std::vector<int64_t>>;
  const auto time_probes = [&](const std::string& sql, Nearest& nearest) {
    const SqliteHandle statement = connection_.prepare(sql);
    const auto run = [&](const std::vector<float>& probe) {
      bind_vector(statement.get(), 1, probe);
      std::vector<int64_t> ids = ids_from(connection_, statement.get());
      ids.resize(std::min(ids.size(), kJudged));
      return ids;
    };
    run(probes.front());
    return search::time_ns([&] { std::ranges::transform(probes, std::back_inserter(nearest), run); });
  };
  Nearest truth;
  const double scan_ns = time_probes(scan_sql(), truth);
  for (int64_t candidates = kDepth; candidates < 2 * number("SELECT max(id) FROM bits"); candidates *= 2) {
    Nearest found;
    if (time_probes(rescoring_sql(candidates), found) >= scan_ns) return;
    double recall = 0;
    for (size_t i = 0; i < kProbes; ++i) recall += recall_of(found[i], truth[i]) / kProbes;
    if (recall < kLeastRecall) continue;
    connection_.execute(fmt::format("PRAGMA coarse.user_version={}", candidates));
    return;
  }
}

std::string SqliteIndex::nearest_sql(bool is_exact) const {
  const int64_t candidates = is_exact ? 0 : number("PRAGMA coarse.user_version");
  return candidates == 0 ? scan_sql() : rescoring_sql(candidates);
}

uint64_t SqliteIndex::stored_bytes(Layout layout) const {
  // It is built again as a temporary file, with SQLite's usual pages, in case the large ones waste space.
  const SqliteConnection scratch("", extension_);
  add_notes(scratch, layout == Layout::WithText, nullptr);
  const bool has_bytes = layout == Layout::ByteVectors;
  scratch.execute(fmt::format(
      "{}; CREATE VIRTUAL TABLE near USING vec0(v {}[{}]); INSERT INTO near(rowid, v) SELECT id, {} FROM "
      "floats",
      attach_coarse(site_), has_bytes ? "int8" : "float", number("SELECT vec_length(v) FROM floats LIMIT 1"),
      has_bytes ? "vec_quantize_int8(v, 'unit')" : "v"));
  return layout == Layout::Plain ? std::min(scratch.used_bytes(), connection_.used_bytes())
                                 : scratch.used_bytes();
}

}  // namespace skerry::bench::scale
