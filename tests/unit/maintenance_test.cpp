// Backup, VACUUM, cancelling, and reading what one may not write.

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "database_helpers.h"

namespace skerry::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kEndless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) ";

void fill(Connection& connection, int rows) {
  connection.execute(
      "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT, k UNIQUE, body); CREATE INDEX t_body ON t(body)");
  connection.execute(std::string(kEndless) + "INSERT INTO t SELECT i, -i, hex(randomblob(40)) FROM n LIMIT ?",
                     rows);
}

TEST(Backup, CopiesOneSnapshotBesideAWriter) {
  const DatabaseFolder folder;
  const Database database(folder.path());
  Connection connection = database.connect();
  fill(connection, 50'000);
  connection.execute("CREATE VIEW v AS SELECT sum(id + k) AS balance FROM t; PRAGMA user_version = 7");
  fs::permissions(folder.path(), fs::perms::owner_read | fs::perms::owner_write);
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      Connection own = database.connect();
      own.execute("PRAGMA synchronous = NORMAL");
      while (!stop.stop_requested())
        own.execute(
            "BEGIN; UPDATE t SET k = k + 1 WHERE id = 1; UPDATE t SET k = k - 1 WHERE id = 50000; COMMIT");
    });
    connection.backup(folder.path("copy"));
  }
  EXPECT_EQ(fs::status(folder.path("copy")).permissions(), fs::status(folder.path()).permissions());
  Connection copy = Database(folder.path("copy")).connect();
  EXPECT_EQ(rows_of(copy,
                    "SELECT balance || ' ' || (SELECT count(*) FROM t) || ' ' || (SELECT seq FROM "
                    "sqlite_sequence) FROM v"),
            "0 50000 50000");
  EXPECT_EQ(rows_of(copy, "PRAGMA user_version"), "7");
  EXPECT_EQ(rows_of(copy, "PRAGMA integrity_check"), "ok");
}

TEST(Backup, ReplacesADatabaseButNothingElse) {
  const DatabaseFolder folder;
  Connection connection = Database(folder.path()).connect();
  fill(connection, 10);
  Connection target = Database(folder.path("copy")).connect();
  target.execute(
      "CREATE TABLE old(id INTEGER PRIMARY KEY AUTOINCREMENT); CREATE TABLE t(x); INSERT INTO old VALUES "
      "(9)");
  EXPECT_TRUE(fails_with(
      ErrorCode::Sql, [&] { connection.execute("VACUUM INTO ?", folder.path("copy")); }, "already exists"));
  connection.backup(folder.path("copy"));
  const char* names = "SELECT group_concat(name) FROM sqlite_schema";
  EXPECT_EQ(rows_of(target, names), rows_of(connection, names));
  EXPECT_EQ(rows_of(target, "SELECT sum(k) FROM t"), "-55");

  folder.write("letter", "Dear reader");
  EXPECT_TRUE(fails_with(ErrorCode::NotADatabase, [&] { connection.backup(folder.path("letter")); }));
  EXPECT_EQ(folder.files().at("letter"), "Dear reader");
  EXPECT_TRUE(fails_with(ErrorCode::Sql, [&] { connection.backup(folder.path()); }, "itself"));
}

TEST(Backup, KeepsTheWordsThatOnlyAnIndexHolds) {
  const DatabaseFolder folder;
  Connection connection = Database(folder.path()).connect();
  connection.execute(R"(
    CREATE TABLE t(id INTEGER PRIMARY KEY, body);
    CREATE INDEX words ON t USING fts (body) WITH (content=false);
    INSERT INTO t SELECT value, 'all w' || value || ' r' || (value % 10) FROM generate_series(1, 30000);
    PRAGMA wal_checkpoint;
    DELETE FROM t WHERE id % 3 = 0;
    PRAGMA wal_checkpoint;
    DELETE FROM t WHERE id = 1;
    UPDATE t SET body = 'changed' WHERE id = 2;
    INSERT INTO t VALUES (40000, 'changed r1'))");
  connection.backup(folder.path("copy"));
  Connection copy = Database(folder.path("copy")).connect();
  Connection image = Database(":memory:").connect();
  image.deserialize(connection.serialize());
  connection.execute("VACUUM");
  for (Connection* each : {&connection, &copy, &image}) {
    EXPECT_EQ(rows_of(*each, "SELECT count(*) FROM t WHERE fts_match(t, 'all')"), "19998");
    EXPECT_EQ(rows_of(*each, "SELECT sum(id) FROM t WHERE fts_match(t, 'changed w1 w2 w3 w4')"), "40006");
    EXPECT_EQ(rows_of(*each, "PRAGMA integrity_check"), "ok");
  }
}

TEST(Vacuum, ShrinksTheFileAndLeavesAnOldReaderItsRows) {
  const DatabaseFolder folder;
  const Database database(folder.path());
  Connection connection = database.connect();
  Connection reader = database.connect();
  fill(connection, 60'000);
  const auto full_size = fs::file_size(folder.path());
  reader.execute("BEGIN; SELECT 1 FROM t LIMIT 1");
  connection.execute("PRAGMA busy_timeout = 1; DELETE FROM t WHERE id % 10 != 0; VACUUM");
  EXPECT_EQ(rows_of(reader, "SELECT sum(length(body)) FROM t"), "4800000");
  reader.execute("COMMIT");
  connection.execute("VACUUM");
  EXPECT_LT(fs::file_size(folder.path()), full_size / 7);
  EXPECT_EQ(rows_of(reader, "SELECT sum(length(body)) FROM t"), "480000");
  EXPECT_EQ(rows_of(reader, "PRAGMA integrity_check"), "ok");
  EXPECT_TRUE(fails_with(ErrorCode::Sql, connection, "BEGIN; VACUUM"));
}

TEST(OldReaders, KeepTheirSnapshotsWhenTheirChangesArePagedOut) {
  const DatabaseFolder folder;
  const Database database(folder.path());
  Connection writer = database.connect();
  writer.execute("PRAGMA memory_limit = '16MB'; PRAGMA synchronous = NORMAL; CREATE TABLE t(body)");
  std::vector<Connection> readers;
  for (int round = 0; round < 5; ++round) {
    writer.execute(std::string(kEndless) + "INSERT INTO t SELECT printf('%.1000c', 'x') FROM n LIMIT 2000");
    readers.push_back(database.connect());
    readers.back().execute("BEGIN; SELECT 1 FROM t LIMIT 1");
    writer.execute("PRAGMA wal_checkpoint");
  }
  for (size_t i = 0; i < readers.size(); ++i) {
    EXPECT_EQ(rows_of(readers[i], "SELECT count(*) FROM t WHERE body = printf('%.1000c', 'x')"),
              std::to_string(2000 * (i + 1)));
  }
}

testing::AssertionResult is_stopped(Connection& connection, const std::string& sql) {
  const std::jthread interrupter([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(5)))
      connection.interrupt();
  });
  return fails_with(ErrorCode::Interrupted, connection, sql);
}

TEST(Interrupt, StopsWhatRunsAndNothingLater) {
  const Database database(":memory:");
  Connection connection = database.connect();
  fill(connection, 20'000);
  EXPECT_TRUE(is_stopped(connection, std::string(kEndless) + "SELECT count(*) FROM n"));
  EXPECT_TRUE(is_stopped(connection, "SELECT count(*) FROM t a, t b, t c WHERE a.k + b.k + c.k = 1"));
  connection.execute("BEGIN; DELETE FROM t WHERE id = 1");
  EXPECT_TRUE(is_stopped(connection, std::string(kEndless) + "INSERT INTO t(k) SELECT i FROM n"));

  Connection waiter = database.connect();
  waiter.execute("PRAGMA busy_timeout = 1000000");
  EXPECT_TRUE(is_stopped(waiter, "DELETE FROM t"));
  connection.interrupt();
  connection.execute("COMMIT");
  EXPECT_EQ(rows_of(connection, "SELECT count(*) FROM t"), "19999");
}

/// Answers SQL in another process, which may read the folder but not write it.
class UnprivilegedReader {
 public:
  explicit UnprivilegedReader(const std::string& path) {
    std::array<int, 2> down{};
    std::array<int, 2> up{};
    if (::pipe(down.data()) != 0 || ::pipe(up.data()) != 0) throw std::runtime_error("no pipe");
    pid_ = ::fork();
    ::close(down[pid_ == 0 ? 1 : 0]);
    ::close(up[pid_ == 0 ? 0 : 1]);
    if (pid_ == 0) serve(path, down[0], up[1]);
    requests_ = down[1];
    answers_ = up[0];
  }
  UnprivilegedReader(const UnprivilegedReader&) = delete;
  UnprivilegedReader& operator=(const UnprivilegedReader&) = delete;
  ~UnprivilegedReader() {
    ::close(requests_);
    ::close(answers_);
    ::waitpid(pid_, nullptr, 0);
  }

  std::string ask(const std::string& sql) const {
    send(requests_, sql);
    return receive(answers_).substr(1);
  }

 private:
  static void send(int descriptor, const std::string& text) {
    if (::write(descriptor, text.data(), text.size()) != std::ssize(text)) std::abort();
  }
  static std::string receive(int descriptor) {
    std::string text(1000, '\0');
    text.resize(static_cast<size_t>(std::max<ssize_t>(::read(descriptor, text.data(), text.size()), 0)));
    return text;
  }
  [[noreturn]] static void serve(const std::string& path, int requests, int answers) {
    constexpr uid_t kNobody = 65534;
    if (::setuid(kNobody) != 0) ::_exit(1);
    std::optional<Connection> connection;
    for (std::string sql; !(sql = receive(requests)).empty();) {
      try {
        if (!connection) connection = Database(path).connect();
        send(answers, "=" + rows_of(*connection, sql));
      } catch (const Error& error) {
        send(answers, "=" + std::string(error.what()));
      }
    }
    ::_exit(0);
  }

  pid_t pid_;
  int requests_;
  int answers_;
};

TEST(ReadOnlyFolder, IsReadWhileClosedWhileWrittenAndAfterACrash) {
  if (::geteuid() != 0) GTEST_SKIP() << "it takes root to act as two users";
  const DatabaseFolder folder;
  const auto share = [&](const std::string& name) { ASSERT_EQ(::chmod(folder.path(name).c_str(), 0755), 0); };
  std::optional<Connection> writer = Database(folder.path()).connect();
  fill(*writer, 20'000);
  writer.reset();
  share(".");
  share("db");
  const DatabaseFolder::Files closed = folder.files();
  {
    const UnprivilegedReader reader(folder.path());
    const std::string total = "SELECT sum(length(body)) FROM t";
    EXPECT_EQ(reader.ask("SELECT count(*) FROM t"), "20000");
    EXPECT_EQ(reader.ask("DELETE FROM t"), "attempt to write a readonly database");
    EXPECT_EQ(folder.files(), closed);

    writer = Database(folder.path()).connect();
    writer->execute("DELETE FROM t WHERE id <= 10");
    reader.ask("BEGIN");
    EXPECT_EQ(reader.ask("SELECT count(*) FROM t"), "19990");
    writer->execute("PRAGMA busy_timeout = 1");
    for (int round = 0; round < 3; ++round)
      writer->execute("UPDATE t SET body = hex(randomblob(10)); VACUUM");
    writer.reset();
    EXPECT_EQ(reader.ask(total), std::to_string(19'990 * 80));
    reader.ask("COMMIT");
    EXPECT_EQ(reader.ask(total), std::to_string(19'990 * 20));
  }
  writer = Database(folder.path()).connect();
  writer->execute("DELETE FROM t WHERE id <= 20");
  for (const char* suffix : {"", "-log"})
    fs::copy_file(folder.path() + suffix, folder.path("crashed") + suffix);
  EXPECT_EQ(UnprivilegedReader(folder.path("crashed")).ask("SELECT count(*) FROM t"), "19980");
}

}  // namespace
}  // namespace skerry::test
