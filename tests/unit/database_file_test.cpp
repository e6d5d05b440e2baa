// Real files: those that are no whole database, what closing leaves, and the reuse of space.

#include <random>

#include "storage/checksum.h"
#include "storage/header.h"
#include "unit/database_helpers.h"

namespace skerry::test {
namespace {

class DatabaseFile : public testing::Test {
 protected:
  Connection open() const { return Database(folder_.path()).connect(); }
  uint64_t file_size() const { return std::filesystem::file_size(folder_.path()); }

  /// The bytes of a closed database with an index and long values.
  std::string sample() const {
    open().execute("CREATE TABLE t(id INTEGER PRIMARY KEY, n UNIQUE, body);" +
                   insert_series("t", 1, 600, "i, i * 7, printf('%0*d', 20 + (i % 100 = 0) * 3000, i)"));
    return folder_.files().at("db");
  }
  std::string read_everything() const {
    Connection connection = open();
    return rows_of(connection, "SELECT * FROM t") + rows_of(connection, "SELECT id FROM t WHERE n = 700");
  }

  void expect_refused(const std::string& bytes, ErrorCode code, std::string_view message_part) const {
    folder_.write("db", bytes);
    const DatabaseFolder::Files before = folder_.files();
    EXPECT_TRUE(fails_with(code, [&] { open(); }, message_part)) << bytes.size() << " bytes";
    EXPECT_TRUE(folder_.files() == before) << bytes.size() << " bytes";
  }

  DatabaseFolder folder_;
  uint64_t seed_ = 1;
};

TEST_F(DatabaseFile, OtherFilesAreRefused) {
  folder_.write("db-log", "somebody's notes");
  for (const size_t size : {1, 100, 8192, 50000})
    expect_refused(std::string(size, 'x'), ErrorCode::NotADatabase, "is not a database");
}

TEST_F(DatabaseFile, ASqliteFileIsNamedAsSuch) {
  std::string bytes("SQLite format 3\0\x10\0\1\1", 20);
  bytes.resize(8192);
  expect_refused(bytes, ErrorCode::NotADatabase, "is a SQLite file");
}

TEST_F(DatabaseFile, ATruncatedFileIsRefused) {
  const std::string bytes = sample();
  for (const size_t size : {size_t{20}, size_t{4096}, size_t{8192}, bytes.size() / 2, bytes.size() - 1})
    expect_refused(bytes.substr(0, size), ErrorCode::Corrupt, "is truncated");
}

TEST_F(DatabaseFile, ANewerFormatIsRefused) {
  constexpr size_t kVersionOffset = 16;
  constexpr size_t kChecksumOffset = 24 + sizeof(storage::Header);
  std::string bytes = sample();
  // One slot is enough: a newer release may have stopped between the two.
  for (char* slot : {&bytes[0], &bytes[storage::kHeaderSlotBytes]}) {
    store(slot + kVersionOffset, storage::kFormatVersion + 1);
    store(slot + kChecksumOffset, storage::checksum({slot, kChecksumOffset}));
    expect_refused(bytes, ErrorCode::NewerFormat, "needs a newer Skerry");
  }
}

TEST_F(DatabaseFile, OneDamagedHeaderSlotIsRepairedAndTwoAreRefused) {
  const std::string whole = sample();
  const std::string answer = read_everything();
  for (const size_t at : {0, 16, 40, 4096, 4096 + 16, 4096 + 40}) {
    std::string bytes = whole;
    bytes[at] ^= 4;
    folder_.write("db", bytes);
    EXPECT_TRUE(read_everything() == answer) << at;
    EXPECT_TRUE(folder_.files() == (DatabaseFolder::Files{{"db", whole}})) << at;
  }
  std::string bytes = whole;
  bytes[40] ^= 4;
  bytes[4096 + 40] ^= 4;
  expect_refused(bytes, ErrorCode::Corrupt, "both header slots");
}

TEST_F(DatabaseFile, AFlippedBitIsAnErrorOrHarmless) {
  const std::string whole = sample();
  const std::string answer = read_everything();
  std::mt19937_64 random(seed_);
  size_t errors = 0;
  for (size_t at = storage::kFirstPageOffset; at < whole.size(); at += 1 + random() % 400) {
    SCOPED_TRACE(at);
    std::string bytes = whole;
    bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
    folder_.write("db", bytes);
    if (const std::optional<Error> error = error_from([&] { EXPECT_TRUE(read_everything() == answer); })) {
      ++errors;
      ASSERT_EQ(error->code(), ErrorCode::Corrupt) << error->what();
      ASSERT_NE(std::string_view(error->what()).find("at byte"), std::string_view::npos) << error->what();
      std::string report;
      error_from([&] {
        Connection connection = open();
        report = rows_of(connection, "PRAGMA integrity_check");
      });
      ASSERT_NE(report, "ok");
    }
    ASSERT_TRUE(folder_.files() == (DatabaseFolder::Files{{"db", bytes}}));
  }
  EXPECT_GT(errors, 50U);
}

TEST_F(DatabaseFile, APathThatCannotBeOpenedCreatesNothing) {
  for (const Options options : {Options{.create = false}, Options{.read_only = true}})
    EXPECT_TRUE(fails_with(ErrorCode::CannotOpen, [&] { const Database database(folder_.path(), options); }));
  for (const std::string& path : {folder_.path("missing/db"), folder_.path(""), std::string()})
    EXPECT_TRUE(fails_with(ErrorCode::CannotOpen, [&] { const Database database(path); })) << path;
  EXPECT_TRUE(folder_.files().empty());
}

TEST_F(DatabaseFile, AClosedDatabaseIsOneFileThatCanBeMoved) {
  sample();
  const std::string answer = read_everything();
  ASSERT_EQ(folder_.files().size(), 1U);
  const DatabaseFolder elsewhere;
  std::filesystem::rename(folder_.path(), elsewhere.path("moved"));
  Connection connection = Database(elsewhere.path("moved")).connect();
  EXPECT_TRUE(answer.starts_with(rows_of(connection, "SELECT * FROM t")));
  EXPECT_EQ(rows_of(connection, "SELECT count(*) FROM t"), "600");
}

TEST_F(DatabaseFile, ASymbolicLinkReachesTheSameDatabase) {
  Connection direct = open();
  std::filesystem::create_symlink(folder_.path(), folder_.path("link"));
  Connection linked = Database(folder_.path("link")).connect();
  direct.execute("CREATE TABLE t(a); INSERT INTO t VALUES (1)");
  EXPECT_EQ(rows_of(linked, "SELECT a FROM t"), "1");
}

TEST_F(DatabaseFile, SpaceFreedByDeletesAndDropsIsReused) {
  uint64_t first_size = 0;
  {
    Connection connection = open();
    for (int round = 0; round < 10; ++round) {
      connection.execute(
          "CREATE TABLE IF NOT EXISTS t(id INTEGER PRIMARY KEY, n UNIQUE, body);" +
          insert_series("t", round * 1000, round * 1000 + 999, "i, i, printf('%0*d', i % 4 * 900, i)") +
          "; PRAGMA wal_checkpoint");
      if (round == 0) first_size = file_size();
      EXPECT_LT(file_size(), first_size * 5 / 4) << "round " << round;
      connection.execute(round % 2 == 0 ? "DELETE FROM t WHERE id >= 0" : "DROP TABLE t");
      connection.execute("PRAGMA wal_checkpoint");
    }
    EXPECT_EQ(rows_of(connection, "PRAGMA integrity_check"), "ok");
  }
  EXPECT_LT(file_size(), first_size / 20);
}

}  // namespace
}  // namespace skerry::test
