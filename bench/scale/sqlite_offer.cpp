// FTS5 and sqlite-vec over the same passages and vectors as Skerry, with their rankings fused by rank.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "drivers/search_loop.h"
#include "harness/fixture.h"
#include "publish/files.h"
#include "scale/keywords.h"
#include "scale/sqlite_index.h"

namespace skerry::bench::scale {
namespace {

/// A word in the title or a heading counts double. With a LIMIT this is faster than ORDER BY rank.
std::string matching_sql() {
  return fmt::format("SELECT rowid FROM words WHERE words MATCH ?1 ORDER BY bm25(words, 2, 1) LIMIT {}",
                     SqliteIndex::kDepth);
}

class SqliteContender final : public Contender {
 public:
  SqliteContender(const Site& site, const std::string& extension, Offer::Model model)
      : folder_(site.corpus.folders.front()),
        model_(std::move(model)),
        index_(site, extension),
        matching_(connection().prepare(matching_sql())),
        nearest_(connection().prepare(index_.nearest_sql(false))),
        exact_(connection().prepare(index_.nearest_sql(true))),
        note_of_(connection().prepare("SELECT note FROM passages WHERE id = ?1")),
        place_of_(connection().prepare(
            "SELECT path, start, size FROM passages JOIN notes ON notes.id = note WHERE passages.id = ?1")) {}

  Reply ask(const notes::Question& question) override {
    const notes::Method& method = question.method;
    if (!method.rankers.text && !method.rankers.vector) throw NotApplicable("it knows nothing of links");
    Reply reply;
    std::vector<float> vector;
    if (method.rankers.vector) vector = model_->embed(std::array{question.words});
    reply.search_ns = search::time_ns([&] {
      found_.clear();
      if (method.rankers.text) fuse(matches(question.words), method.fusion_constant);
      if (method.rankers.vector) {
        sqlite3_stmt* statement = (method.has_exact_vectors ? exact_ : nearest_).get();
        bind_vector(statement, 1, vector);
        fuse(ids_from(connection(), statement), method.fusion_constant);
      }
      std::ranges::stable_sort(found_, std::greater(), &Found::score);
      found_.resize(std::min(found_.size(), question.limit));
      for (Found& one : found_) reply.hits.emplace_back().path = locate(one);
    });
    return reply;
  }

  void add_passages(Reply& reply) override {
    for (size_t i = 0; i < found_.size(); ++i) {
      notes::Hit& hit = reply.hits[i];
      hit.passage = publish::read_whole(folder_ / hit.path).substr(found_[i].start, found_[i].size);
    }
  }

  std::string recipe(const notes::Method& method) const override {
    return fmt::format("{}{}notes fused by rank, k = {:g}", method.rankers.text ? matching_sql() + "; " : "",
                       method.rankers.vector ? index_.nearest_sql(method.has_exact_vectors) + "; " : "",
                       method.fusion_constant);
  }

 private:
  struct Found {
    int64_t note = 0;
    int64_t passage = 0;
    double score = 0;
    size_t start = 0;
    size_t size = 0;
  };

  const SqliteConnection& connection() const { return index_.connection(); }

  /// FTS5 has no stop words, and would score nearly every passage for "the".
  std::vector<int64_t> matches(const std::string& words) const {
    const std::string query = fmt::format("\"{}\"", fmt::join(keywords_of(words), "\" OR \""));
    sqlite3_bind_text(matching_.get(), 1, query.c_str(), -1, SQLITE_TRANSIENT);
    return ids_from(connection(), matching_.get());
  }

  /// A note has the rank of its best passage among the notes.
  void fuse(const std::vector<int64_t>& passages, double constant) {
    std::vector<int64_t> ranked;
    for (const int64_t passage : passages) {
      sqlite3_bind_int64(note_of_.get(), 1, passage);
      const int64_t note = ids_from(connection(), note_of_.get()).at(0);
      if (std::ranges::count(ranked, note) != 0) continue;
      ranked.push_back(note);
      auto found = std::ranges::find(found_, note, &Found::note);
      if (found == found_.end()) found = found_.insert(found, {note, passage});
      found->score += 1 / (constant + static_cast<double>(ranked.size()));
    }
  }

  /// Returns its path.
  std::string locate(Found& found) const {
    sqlite3_stmt* statement = place_of_.get();
    sqlite3_bind_int64(statement, 1, found.passage);
    sqlite3_step(statement);
    std::string path(column_text(statement, 0));
    found.start = static_cast<size_t>(sqlite3_column_int64(statement, 1));
    found.size = static_cast<size_t>(sqlite3_column_int64(statement, 2));
    connection().check(sqlite3_reset(statement));
    return path;
  }

  std::filesystem::path folder_;
  Offer::Model model_;
  SqliteIndex index_;
  SqliteHandle matching_, nearest_, exact_, note_of_, place_of_;
  std::vector<Found> found_;
};

}  // namespace

std::shared_ptr<const Offer> sqlite_offer(const std::string& extension) {
  using Model = Offer::Model;
  return std::make_shared<Offer>(Offer{
      .index_folders = [](const Site& site) { return std::vector{site.own_folder}; },
      .index = [=](const Site& site, const Model& model) { SqliteIndex(site, extension).build(*model); },
      .tune = [=](const Site& site, const Model& model) { SqliteIndex(site, extension).tune(*model); },
      .stored_bytes = [=](const Site& site,
                          Layout layout) { return SqliteIndex(site, extension).stored_bytes(layout); },
      .open = [=](const Site& site,
                  const Model& model) { return std::make_unique<SqliteContender>(site, extension, model); },
      // The usual 60 ranks the planted answers far lower.
      .fusion_constant = 2});
}

}  // namespace skerry::bench::scale
