// SQLite's FTS5, and the sqlite-vec extension with FTS5 beside it. The extension is loaded from its Python
// package, and no Python runs.

#include <fmt/format.h>
#include <glob.h>

#include "drivers/search_loop.h"
#include "drivers/skerry.h"
#include "drivers/sqlite.h"
#include "drivers/sqlite_connection.h"
#include "harness/fixture.h"
#include "harness/system.h"
#include "scale/offer.h"

namespace skerry::bench::search {
namespace {

/// In every statement ?1 is a vector and ?2 a text. Binding one that it lacks does no harm.
void bind(sqlite3_stmt* statement, const Vectors& vectors, size_t row, std::string_view text) {
  if (vectors.size() != 0)
    sqlite3_bind_blob(statement, 1, vectors[row].data(), static_cast<int>(vectors[row].size_bytes()),
                      SQLITE_STATIC);
  sqlite3_bind_text(statement, 2, text.empty() ? "" : text.data(), static_cast<int>(text.size()),
                    SQLITE_STATIC);
}

class SqliteSearcher final : public Searcher {
 public:
  SqliteSearcher(const Site& site, std::string extension)
      : site_(site), rows_(site.collection.rows), extension_(std::move(extension)) {
    if (rows_.has_vectors() && site.collection.distance == Distance::Dot)
      throw NotApplicable("it has no inner product");
    connect(1);
  }

  double load() override {
    if (rows_.has_texts()) {
      // A weighted sum reads every vector, which is slow from a vec0 table.
      own().execute("CREATE TABLE docs(id INTEGER PRIMARY KEY, body TEXT, v BLOB)");
      inserts_.push_back(own().prepare("INSERT INTO docs VALUES (?3, ?2, ?1)"));
    }
    if (rows_.has_vectors()) {
      own().execute(vector_table());
      inserts_.push_back(
          own().prepare("INSERT INTO near(rowid, v, bucket, payload) VALUES (?3, ?1, ?4, ?5)"));
    }
    return insert(loaded_ids(site_.collection)) + settle();
  }

  double build() override {
    if (!rows_.has_texts()) return 0;
    const double build_ns = time_ns([&] { own().execute(text_index()); }) + settle();
    inserts_.push_back(own().prepare("INSERT INTO words(rowid, body) VALUES (?3, ?2)"));
    return build_ns;
  }

  std::string recipe() const override {
    return (rows_.has_vectors() ? vector_table() : "") + (rows_.has_texts() ? text_index() : "");
  }

  uint64_t stored_bytes() override { return own().used_bytes(); }

  double insert(std::span<const int64_t> ids) override { return write(ids, inserts_); }

  double remove(std::span<const int64_t> ids) override {
    if (rows_.has_texts()) throw NotApplicable("its driver does not delete documents");
    return write(ids, std::array{own().prepare("DELETE FROM near WHERE rowid = ?3")});
  }

  double settle() override {
    return time_ns([&] { own().execute("PRAGMA wal_checkpoint"); });
  }

  Found search(const Request& request) override {
    if (request.is_batch) throw NotApplicable("it takes one query at a time");
    connect(request.clients);
    const std::string sql = sql_for(request);
    std::vector<SqliteHandle> statements;
    for (const SqliteConnection& connection : connections_) statements.push_back(connection.prepare(sql));
    const std::vector<std::string> quoted = quoted_queries(request);
    return run_queries(request, sql, [&](size_t client, size_t query, auto& ids, std::string& payloads) {
      sqlite3_stmt* statement = statements[client].get();
      bind(statement, request.queries->vectors, query, quoted.empty() ? "" : std::string_view(quoted[query]));
      while (sqlite3_step(statement) == SQLITE_ROW) {
        ids.push_back(sqlite3_column_int64(statement, 0));
        if (request.fetches_payload) payloads += column_text(statement, 1);
      }
      connections_[client].check(sqlite3_reset(statement));
    });
  }

  std::optional<std::string> explain(const Request& request) override {
    return own().plan_of(sql_for(request));
  }

 private:
  const SqliteConnection& own() const { return connections_.front(); }

  void connect(int count) {
    while (std::ssize(connections_) < count) {
      connections_.emplace_back(site_.folder / "database", extension_);
      for (const std::string& sql : site_.settings) connections_.back().execute(sql);
    }
  }

  std::string vector_table() const {
    return fmt::format(
        "CREATE VIRTUAL TABLE near USING vec0(v float[{}] distance_metric={}, bucket integer, +payload "
        "text);",
        rows_.vectors.dimensions(), name_of(site_.collection.distance));
  }

  std::string text_index() const {
    // A large hash table makes fewer segments to merge.
    return fmt::format(
        "CREATE VIRTUAL TABLE words USING fts5(body, content=docs, content_rowid=id, "
        "tokenize='{}unicode61'); "
        "INSERT INTO words(words, rank) VALUES ('hashsize', 67108864); "
        "INSERT INTO words(words) VALUES ('rebuild'); INSERT INTO words(words) VALUES ('optimize');",
        site_.collection.stems ? "porter " : "");
  }

  double write(std::span<const int64_t> ids, std::span<const SqliteHandle> statements) const {
    return time_ns([&] {
      own().execute("BEGIN");
      for (const int64_t id : ids) {
        const size_t row = site_.collection.row_of(id);
        const std::string payload = rows_.has_texts() ? "" : payload_of(id);
        for (const SqliteHandle& owned : statements) {
          sqlite3_stmt* statement = owned.get();
          bind(statement, rows_.vectors, row, rows_.has_texts() ? rows_.texts[row] : "");
          sqlite3_bind_int64(statement, 3, id);
          sqlite3_bind_int64(statement, 4, bucket_of(id));
          sqlite3_bind_text(statement, 5, payload.c_str(), -1, SQLITE_STATIC);
          sqlite3_step(statement);
          own().check(sqlite3_reset(statement));
        }
      }
      own().execute("COMMIT");
    });
  }

  static std::string sql_for(const Request& request) {
    // With a LIMIT this is faster than ORDER BY rank, which sorts every match.
    constexpr char kMatches[] = "FROM words WHERE words MATCH ?2 ORDER BY bm25(words)";
    if (request.ranking <= Ranking::Phrase)
      return fmt::format("SELECT rowid {} LIMIT {}", kMatches, request.limit);
    if (request.ranking == Ranking::Fusion) {
      return fmt::format(
          "WITH by_words AS MATERIALIZED (SELECT rowid AS id, bm25(words) AS cost {0} LIMIT {1}), "
          "by_vector AS MATERIALIZED (SELECT rowid AS id, distance AS cost FROM near WHERE v MATCH ?1 AND k "
          "= {1}) "
          "SELECT id FROM (SELECT id, rank() OVER (ORDER BY cost) AS place FROM by_words UNION ALL "
          "SELECT id, rank() OVER (ORDER BY cost) FROM by_vector) GROUP BY id ORDER BY sum(1.0 / ({2} + "
          "place)) DESC LIMIT {3}",
          kMatches, kFusionDepth, kFusionOffset, request.limit);
    }
    if (request.ranking == Ranking::WeightedSum) {
      return fmt::format(
          "WITH scores AS MATERIALIZED (SELECT rowid AS id, -bm25(words) AS score FROM words WHERE words "
          "MATCH ?2) "
          "SELECT id FROM docs LEFT JOIN scores USING (id) "
          "ORDER BY 0.5 * coalesce(score, 0) + 0.5 * (1 - vec_distance_cosine(v, ?1)) DESC LIMIT {}",
          request.limit);
    }
    return fmt::format("SELECT rowid{} FROM near WHERE v MATCH ?1 AND k = {}{} ORDER BY distance",
                       request.fetches_payload ? ", payload" : "", request.limit,
                       request.is_filtered() ? fmt::format(" AND bucket < {}", request.buckets) : "");
  }

  Site site_;
  const Rows& rows_;
  std::string extension_;
  std::vector<SqliteConnection> connections_;
  std::vector<SqliteHandle> inserts_;
};

std::string first_match(const std::string& pattern) {
  glob_t found{};
  std::string path = glob(pattern.c_str(), 0, nullptr, &found) == 0 ? found.gl_pathv[0] : "";
  globfree(&found);
  return path;
}

Engine searching_engine(const std::string& name, const std::string& extension) {
  const Engine& sqlite = sqlite_engine();
  Engine engine{.name = name,
                .version = sqlite.version,
                .can = {.sql = false, .text_search = true},
                .files = sqlite.files,
                .settings = sqlite.settings};
  if (sqlite3_compileoption_used("ENABLE_FTS5") == 0)
    engine.unavailable = "this SQLite was built without FTS5";
  engine.search = std::make_shared<Offer>(Offer{
      .kinds = {{"vec0", IndexKind::Family::Flat}},
      .scoring = Scoring::Fts5,
      .scan_pattern = "SCAN words VIRTUAL TABLE INDEX \\d+:\n",
      .open = [extension](const Site& site) { return std::make_unique<SqliteSearcher>(site, extension); }});
  return engine;
}

std::vector<Engine> find(const EngineChoices& /*choices*/) {
  const std::string packages = SKERRY_BENCH_DEPS "/peers/lib/python*/site-packages/";
  const std::string extension = first_match(packages + "sqlite_vec/vec0.so");
  Engine vectors = searching_engine("sqlite-vec", extension);
  vectors.can = {.sql = false, .vector_search = true, .hybrid_search = true, .note_search = true};
  vectors.notes = scale::sqlite_offer(extension);
  // Asking the extension would open a database, after which SQLite can no longer be configured.
  const std::string release = std::filesystem::path(first_match(packages + "sqlite_vec-*.dist-info")).stem();
  vectors.version = release.substr(release.find('-') + 1);
  if (extension.empty()) {
    vectors.unavailable = "the Python package sqlite-vec is not installed (./dev bench installs it)";
  } else {
    vectors.files.push_back(extension);
  }
  return {searching_engine("fts5", ""), vectors};
}

const EngineRegistration kRegistration(find);

}  // namespace
}  // namespace skerry::bench::search
