// The vector index against exact answers that are worked out here.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>
#include <set>

#include "unit/database_helpers.h"

namespace skerry {
namespace {

using Floats = std::vector<float>;

ValueView blob_of(const Floats& floats) {
  return ValueView::blob({reinterpret_cast<const char*>(floats.data()), floats.size() * sizeof(float)});
}

struct Space {
  const char* metric;
  const char* sign;
  size_t dimension;
  const char* options = "";
  /// All numbers are multiplied by the first, after the second is added.
  float scale = 1;
  float shift = 0;
};

class Vectors : public testing::TestWithParam<Space> {
 protected:
  static constexpr int64_t kRows = 2500;

  Vectors() {
    connection_.execute(
        fmt::format("CREATE TABLE t(id INTEGER PRIMARY KEY, v VECTOR({0})); CREATE TABLE q(id INTEGER "
                    "PRIMARY KEY, v VECTOR({0}));"
                    "CREATE INDEX i ON t USING hnsw (v) WITH (metric = {1}, ef_construction = 64{2})",
                    space_.dimension, space_.metric, space_.options));
    for (Floats& centre : centres_) centre = noise();
  }

  Floats noise() {
    Floats floats(space_.dimension);
    for (float& value : floats) value = normal_(random_);
    return floats;
  }
  /// In clusters, and of many lengths.
  Floats draw() {
    Floats floats = noise();
    const Floats& centre = centres_[random_() % centres_.size()];
    const float length = std::exp(0.3F * normal_(random_));
    for (size_t i = 0; i < floats.size(); ++i)
      floats[i] = (length * (centre[i] + 0.5F * floats[i]) + space_.shift) * space_.scale;
    return floats;
  }
  void put(int64_t id) {
    connection_.execute("REPLACE INTO t VALUES (?, ?)", id, blob_of(model_[id] = draw()));
  }
  void put_all(int64_t first, int64_t end) {
    connection_.transact([&] {
      for (int64_t id = first; id < end; ++id) put(id);
    });
    connection_.execute("PRAGMA wal_checkpoint");
  }

  double distance(const Floats& a, const Floats& b) const {
    double gaps = 0, squared_gaps = 0, product = 0, a_square = 0, b_square = 0;
    for (size_t i = 0; i < a.size(); ++i) {
      const double x = a[i], y = b[i];
      gaps += std::abs(x - y);
      squared_gaps += (x - y) * (x - y);
      product += x * y;
      a_square += x * x;
      b_square += y * y;
    }
    const std::string_view metric = space_.metric;
    return metric == "l2"    ? std::sqrt(squared_gaps)
           : metric == "l1"  ? gaps
           : metric == "dot" ? -product
           : a_square == 0   ? 1
                             : 1 - product / std::sqrt(a_square * b_square);
  }

  std::vector<int64_t> nearest(const Floats& query, int64_t stride) const {
    std::vector<std::pair<double, int64_t>> all;
    for (const auto& [id, floats] : model_) {
      if (id % stride == 0) all.emplace_back(distance(floats, query), id);
    }
    std::ranges::sort(all);
    std::vector<int64_t> ids;
    for (size_t i = 0; i < std::min<size_t>(all.size(), 10); ++i) ids.push_back(all[i].second);
    return ids;
  }

  /// Also requires full results, in order, with exact distances.
  double recall(int64_t stride = 1) {
    Statement search =
        connection_.prepare(fmt::format("SELECT id, v {} ? AS d FROM t {} ORDER BY d LIMIT 10", space_.sign,
                                        stride == 1 ? "" : fmt::format("WHERE id % {} = 0", stride)));
    size_t hits = 0;
    size_t wanted = 0;
    for (int trial = 0; trial < 30; ++trial) {
      const Floats query = draw();
      const std::vector<int64_t> truth = nearest(query, stride);
      std::set<int64_t> found;
      search.bind(1, blob_of(query));
      for (double previous = -INFINITY; search.step();) {
        const int64_t id = search.column(0).integer();
        const double given = search.column(1).real();
        EXPECT_NEAR(given, distance(model_.at(id), query), 1e-9 * std::abs(given) + 1e-14);
        EXPECT_GE(given, std::exchange(previous, given));
        EXPECT_TRUE(id % stride == 0 && found.insert(id).second);
        hits += static_cast<size_t>(std::ranges::count(truth, id));
      }
      EXPECT_EQ(found.size(), truth.size());
      wanted += truth.size();
    }
    return static_cast<double>(hits) / static_cast<double>(wanted);
  }

  void expect_sound(const char* stage) {
    SCOPED_TRACE(stage);
    EXPECT_GE(recall(), 0.95);
    EXPECT_EQ(test::rows_of(connection_, "PRAGMA integrity_check"), "ok");
  }

  Space space_ = GetParam();
  Connection connection_ = Database(":memory:").connect();
  std::mt19937 random_{7};  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  std::normal_distribution<float> normal_;
  std::array<Floats, 40> centres_;
  std::map<int64_t, Floats> model_;
};

TEST_P(Vectors, RecallHoldsThroughGrowthFiltersChurnAndDeletes) {
  put_all(0, 1);
  put_all(1, 500);
  expect_sound("as they are");
  put_all(500, kRows);
  expect_sound("quantized");
  for (const int64_t stride : {2, 100, 1000}) EXPECT_GE(recall(stride), 0.95) << stride;

  // In steps that are mended, and then a few that stay in the delta.
  for (int64_t step = 0; step < 10; ++step) put_all(step * kRows / 10, (step + 1) * kRows / 10);
  for (int64_t id = 0; id < 100; ++id) put(id * 3);
  expect_sound("churned");

  connection_.execute("DELETE FROM t WHERE id >= 600");
  model_.erase(model_.lower_bound(600), model_.end());
  expect_sound("mostly deleted");
  connection_.execute("PRAGMA wal_checkpoint; VACUUM");
  expect_sound("rebuilt");
}

TEST_P(Vectors, RecallHoldsWhileAndAfterPlaceholdersAreFilledIn) {
  connection_.execute("INSERT INTO t SELECT value, zeroblob(?) FROM generate_series(0, ?)",
                      4 * space_.dimension, kRows - 1);
  connection_.execute("PRAGMA wal_checkpoint");
  for (int64_t id = 0; id < kRows; ++id) model_[id] = Floats(space_.dimension);
  for (int64_t step = 0; step < 8; ++step) {
    put_all(step * kRows / 8, (step + 1) * kRows / 8);
    if (step % 4 == 3) expect_sound("filling in");
  }
}

TEST(VectorIndex, AWideSearchOfBinaryCodesNeedsNoEdges) {
  constexpr int64_t kRows = 20000;
  Connection connection = Database(":memory:").connect();
  connection.execute("CREATE TABLE t(v VECTOR(64)); BEGIN");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::normal_distribution<float> normal;
  Floats floats(64);
  for (int64_t row = 0; row < kRows; ++row) {
    for (float& value : floats) value = normal(random);
    connection.execute("INSERT INTO t VALUES (?)", blob_of(floats));
  }
  connection.execute(
      "COMMIT; CREATE INDEX i ON t USING hnsw (v) WITH (m = 2, ef_construction = 2, quantization = 'binary');"
      "PRAGMA wal_checkpoint; DELETE FROM t WHERE rowid % 100 = 1; PRAGMA wal_checkpoint;"
      "DELETE FROM t WHERE rowid % 100 = 2; PRAGMA ef_search = 500");
  for (const char* filter : {"", "WHERE rowid % 10 = 0"}) {
    EXPECT_EQ(
        test::rows_of(connection, fmt::format("SELECT sum(rowid = (SELECT rowid FROM t {} ORDER BY v <-> "
                                              "q.v LIMIT 1)) FROM t q WHERE rowid % 100 = 0",
                                              filter)),
        "200");
  }
}

TEST(VectorIndex, FindsCopiesThatPassAFilter) {
  Connection connection = Database(":memory:").connect();
  connection.execute(
      "CREATE TABLE t(v VECTOR(2)); CREATE INDEX i ON t USING hnsw (v);"
      "INSERT INTO t SELECT iif(value % 10 = 0, '[0, 0]', json_array(sin(value), 2 + cos(value * 3))) FROM "
      "generate_series(1, 20000); PRAGMA wal_checkpoint");
  for (const char* rest :
       {"ORDER BY d LIMIT 10", "ORDER BY d LIMIT 90", "WHERE rowid % 7 = 0 ORDER BY d LIMIT 10",
        "WHERE rowid % 101 = 0 ORDER BY d LIMIT 10"}) {
    EXPECT_EQ(
        test::rows_of(connection,
                      fmt::format("SELECT max(d) = 0 FROM (SELECT v <-> '[0, 0]' AS d FROM t {})", rest)),
        "1")
        << rest;
  }
}

TEST_P(Vectors, ExactSearchIsExactSinglyAndInBatches) {
  put_all(0, 700);
  put(5);
  connection_.execute("PRAGMA vector_search = exact");
  EXPECT_EQ(recall(), 1);
  std::string expected;
  for (int64_t id = 0; id < 70; ++id) {
    const Floats query = draw();
    connection_.execute("INSERT INTO q VALUES (?, ?)", id, blob_of(query));
    for (const int64_t near : nearest(query, 1)) expected += std::to_string(near) + " ";
  }
  const std::string sql =
      "SELECT group_concat((SELECT group_concat(id, ' ') FROM (SELECT id FROM t ORDER BY v {} q.v LIMIT "
      "10)), ' ') || ' ' FROM q";
  EXPECT_EQ(test::rows_of(connection_, fmt::format(fmt::runtime(sql), space_.sign)), expected);
}

INSTANTIATE_TEST_SUITE_P(
    , Vectors,
    testing::Values(Space{"l2", "<->", 3}, Space{"l2", "<->", 37}, Space{"cosine", "<=>", 201},
                    Space{"dot", "<#>", 24}, Space{"l1", "<+>", 20},
                    Space{"cosine", "<=>", 17, ", quantization = 'none'"},
                    Space{"l2", "<->", 33, ", quantization = 'int4'"},
                    Space{"cosine", "<=>", 130, ", quantization = 'binary'"},
                    Space{"l2", "<->", 30, ", quantization = 'pq'"},
                    Space{"l1", "<+>", 130, ", quantization = 'binary'"}, Space{"l2", "<->", 32, "", 1, 5000},
                    Space{"l2", "<->", 32, "", 1e25F}, Space{"dot", "<#>", 32, "", 1e-25F}),
    [](const auto& given) { return given.param.metric + ("_" + std::to_string(given.index)); });

TEST(VectorIndex, IsTheSameForAnyNumberOfThreadsAndSurvivesABackup) {
  const auto build = [](int threads) {
    Connection connection = Database(":memory:").connect();
    connection.execute(fmt::format(
        "PRAGMA threads = {}; PRAGMA ef_search = 1; CREATE TABLE t(v VECTOR(3));"
        "INSERT INTO t SELECT json_array(sin(value), sin(value * 7), sin(value * 31)) FROM "
        "generate_series(1, 6000);"
        "CREATE INDEX i ON t USING hnsw (v) WITH (m = 2, ef_construction = 4); PRAGMA wal_checkpoint",
        threads));
    return connection;
  };
  // So poor a graph misses often, and where it misses shows its edges.
  const std::string sql =
      "SELECT count(*), sum(miss) FROM (SELECT (SELECT rowid FROM t ORDER BY v <-> q.v) AS miss, rowid AS id "
      "FROM t q) WHERE miss <> id";
  Connection one = build(1);
  Connection several = build(4);
  EXPECT_NE(test::rows_of(one, sql), "0|NULL");
  EXPECT_EQ(test::rows_of(one, sql), test::rows_of(several, sql));

  const test::DatabaseFolder folder;
  one.execute("VACUUM INTO ?", folder.path());
  Connection copy = Database(folder.path()).connect();
  EXPECT_EQ(test::rows_of(copy, "PRAGMA integrity_check"), "ok");
  EXPECT_EQ(test::rows_of(copy, "SELECT name FROM pragma_index_list('t')"), "i");
}

}  // namespace
}  // namespace skerry
