// skerry import and skerry export, on files that the tests make.

#include <pty.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "shell/transfer_fixture.h"

namespace skerry::runner {
namespace {

namespace fs = std::filesystem;

constexpr const char* kManyRows =
    "CREATE TABLE big(id INTEGER PRIMARY KEY, k, body);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)"
    " INSERT INTO big SELECT i * 3, i * 7919 % 100003, printf('%.*c', i % 150, 'x') FROM n;"
    "CREATE UNIQUE INDEX big_k ON big(k);";

class Transfer : public TransferFixture {
 protected:
  void expect_round_trip() {
    succeed({"import", "in.sqlite", "a.db"});
    succeed({"export", "a.db", "out.sqlite"});
    expect_same(sqlite("out.sqlite").contents(), sqlite("in.sqlite").contents());
  }

  /// Returns the notes.
  std::string import_with_notes(std::vector<std::string> arguments = {}) {
    arguments.insert(arguments.begin(), {"import", "in.sqlite", "a.db"});
    const ShellResult result = run(arguments);
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.errors;
  }

  /// Starts an import whose standard error is a terminal.
  pid_t start_on_terminal(int& terminal) const {
    const pid_t child = forkpty(&terminal, nullptr, nullptr, nullptr);
    if (child < 0) throw std::system_error(errno, std::generic_category(), "forkpty");
    if (child == 0) {
      std::signal(SIGTERM, SIG_DFL);
      become_shell(folder_.path(), {"import", "in.sqlite", "a.db"});
    }
    return child;
  }

  /// Reads until `text` was shown, or to the end.
  static std::string read_until(int terminal, const std::string& text) {
    std::string screen;
    std::array<char, 64> bytes{};
    for (ssize_t size = 0;
         screen.find(text) == std::string::npos && (size = read(terminal, bytes.data(), bytes.size())) > 0;) {
      screen.append(bytes.data(), static_cast<size_t>(size));
    }
    return screen;
  }

  /// So many that their progress lines fill a terminal's buffer, and the import waits for its reader.
  void make_many_tables() const {
    std::string sql = "BEGIN;";
    for (int i = 0; i < 2000; ++i) sql += "CREATE TABLE " + std::string(60, 't') + std::to_string(i) + "(x);";
    sqlite("in.sqlite").ask(sql + "COMMIT");
  }
};

TEST_F(Transfer, EverythingMakesTheRoundTrip) {
  sqlite("in.sqlite").ask(kAwkwardDatabase + std::string(R"(
      INSERT INTO vals VALUES (CAST(x'610062' AS TEXT)), (CAST(x'ff80c3' AS TEXT)), (-0.0), (5e-324);
      PRAGMA user_version=-7; PRAGMA application_id=1234567; ANALYZE;)"));
  expect_round_trip();
  EXPECT_EQ(succeed({"a.db", "PRAGMA integrity_check; SELECT count(*) FROM log"}), "ok\n0\n");
  EXPECT_EQ(sqlite("out.sqlite").ask("PRAGMA integrity_check"), "ok\n");
  EXPECT_EQ(files(), (std::set<std::string>{"a.db", "in.sqlite", "out.sqlite"}));

  // All three go on alike.
  succeed({"a.db", kAwkwardWrites});
  succeed({"export", "a.db", "written.sqlite"});
  for (const char* name : {"in.sqlite", "out.sqlite"}) {
    sqlite(name).ask(kAwkwardWrites);
    expect_same(sqlite("written.sqlite").contents(), sqlite(name).contents());
  }
}

TEST_F(Transfer, ALargeTableMakesTheRoundTrip) {
  sqlite("in.sqlite").ask(kManyRows);
  expect_round_trip();
  EXPECT_EQ(succeed({"import", "in.sqlite", "b.db"}),
            "Imported 1 table with 100000 rows, 1 index, 0 views and 0 triggers into b.db.\n");
}

TEST_F(Transfer, RowsThatBreakConstraintsArriveAsTheyAre) {
  sqlite("in.sqlite").ask(R"(
      PRAGMA foreign_keys=OFF; PRAGMA ignore_check_constraints=ON;
      CREATE TABLE parent(id INTEGER PRIMARY KEY);
      CREATE TABLE t(x CHECK (x > 0), p REFERENCES parent DEFERRABLE INITIALLY DEFERRED);
      INSERT INTO t VALUES (-1, 99);)");
  expect_round_trip();
  expect_failure({"a.db", "INSERT INTO t VALUES (-2, NULL)"}, "CHECK constraint failed");
}

TEST_F(Transfer, AnOldSchemaKeepsItsDoubleQuotedStrings) {
  sqlite("in.sqlite").ask(R"(
      CREATE TABLE t(a DEFAULT "new" CHECK (a <> "bad"));
      CREATE INDEX t_a ON t(a) WHERE a <> "new";
      CREATE VIEW v AS SELECT "is", a FROM t;
      CREATE VIEW broken AS SELECT * FROM gone;)");
  expect_round_trip();
  EXPECT_EQ(succeed({"a.db", "INSERT INTO t DEFAULT VALUES; SELECT * FROM v"}), "is|new\n");
}

TEST_F(Transfer, AnEmptyFileAndAnEmptySequenceTableAreCarried) {
  write_file(path("empty.sqlite"), "");
  expect_holds(succeed({"import", "empty.sqlite", "empty.db"}), "0 tables");
  sqlite("in.sqlite").ask("CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE t");
  expect_round_trip();
}

TEST_F(Transfer, Utf16BecomesUtf8) {
  for (const std::string encoding : {"UTF-16le", "UTF-16be"}) {
    sqlite("in.sqlite")
        .ask("PRAGMA encoding='" + encoding + "'; CREATE TABLE \"tä\"(x);" +
             "INSERT INTO \"tä\" VALUES ('é漢😀'), (''), ('a' || char(0) || 'b'), (x'e900')");
    expect_round_trip();
    EXPECT_EQ(succeed({"a.db", "SELECT hex(x) FROM \"tä\""}), "C3A9E6BCA2F09F9880\n\n610062\nE900\n");

    // The first of two characters becomes half of a surrogate pair, in either byte order.
    sqlite("in.sqlite").ask("INSERT INTO \"tä\" VALUES (char(0x4141, 0x4242))");
    std::string bytes = read_file(path("in.sqlite"));
    write_file(path("in.sqlite"), bytes.replace(bytes.find("AABB"), 2, "\xd8\xd8"));
    expect_failure({"import", "in.sqlite", "b.db"}, "table tä: column x holds text that is not valid UTF-16");
    for (const char* name : {"in.sqlite", "a.db", "out.sqlite"}) fs::remove(path(name));
  }
}

TEST_F(Transfer, AClosedWalSourceIsLeftAsItWas) {
  sqlite("in?#%20.sqlite").ask("PRAGMA journal_mode=WAL; CREATE TABLE t(x); INSERT INTO t VALUES (1)");
  const std::string before = read_file(path("in?#%20.sqlite"));
  succeed({"import", "in?#%20.sqlite", "a.db"});
  EXPECT_EQ(files(), (std::set<std::string>{"a.db", "in?#%20.sqlite"}));
  EXPECT_EQ(read_file(path("in?#%20.sqlite")), before);
  EXPECT_EQ(succeed({"a.db", "SELECT x FROM t"}), "1\n");
}

TEST_F(Transfer, TheCommitsInACrashedWalArriveAndStayInIt) {
  SqliteFile live = sqlite("live.sqlite");
  live.ask(
      "PRAGMA journal_mode=WAL; CREATE TABLE t(x); INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES "
      "(2)");
  const std::string main = read_file(path("live.sqlite"));
  const std::string wal = read_file(path("live.sqlite-wal"));
  write_file(path("in.sqlite"), main);
  write_file(path("in.sqlite-wal"), wal);
  succeed({"import", "in.sqlite", "a.db"});
  EXPECT_EQ(succeed({"a.db", "SELECT x FROM t"}), "1\n");
  EXPECT_EQ(read_file(path("in.sqlite")), main);
  EXPECT_EQ(read_file(path("in.sqlite-wal")), wal);
}

TEST_F(Transfer, ShowsProgressOnATerminalAndCopiesOneSnapshot) {
  make_many_tables();
  SqliteFile writer = sqlite("in.sqlite");
  writer.ask("PRAGMA journal_mode=WAL; CREATE TABLE last(x); INSERT INTO last VALUES ('before')");
  int terminal = -1;
  const pid_t child = start_on_terminal(terminal);
  expect_holds(read_until(terminal, "[2/2003] table t"), "\r\x1b[K[1/2003] table t");
  writer.ask("UPDATE last SET x = 'after'");
  expect_holds(read_until(terminal, "a.db."), "\r\x1b[KImported 2001 tables");
  EXPECT_EQ(wait_for_exit(child), 0);
  close(terminal);
  EXPECT_EQ(succeed({"a.db", "SELECT x FROM last"}), "before\n");
}

TEST_F(Transfer, AStoppedImportLeavesNothing) {
  make_many_tables();
  int terminal = -1;
  const pid_t child = start_on_terminal(terminal);
  read_until(terminal, "table");
  kill(child, SIGTERM);
  expect_holds(read_until(terminal, "interrupted"), "Error: interrupted");
  EXPECT_EQ(wait_for_exit(child), 1);
  close(terminal);
  EXPECT_EQ(files(), std::set<std::string>{"in.sqlite"});
}

TEST_F(Transfer, AFailedWriteLeavesNothing) {
  sqlite("in.sqlite").ask(kManyRows);
  succeed({"import", "in.sqlite", "a.db"});
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{2 << 20, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  expect_failure({"import", "in.sqlite", "b.db"}, "cannot ");
  expect_failure({"export", "a.db", "out.sqlite"}, "cannot copy ");
  setrlimit(RLIMIT_FSIZE, &before);
}

TEST_F(Transfer, AViewThatSqliteCannotParseCanBeSkipped) {
  succeed({"a.db",
           "CREATE TABLE e(a, b); CREATE INDEX g ON e USING graph (a, b); "
           "CREATE VIEW v AS SELECT * FROM graph_neighbors('g', 1, direction => 'in')"});
  expect_failure({"export", "a.db", "out.sqlite"}, "--skip v leaves it out");
  const ShellResult skipped = run({"export", "a.db", "out.sqlite", "--skip", "v"});
  EXPECT_EQ(skipped.status, 0);
  expect_holds(skipped.errors, "view v is left out, as asked");
}

TEST_F(Transfer, SearchTablesArriveAsOrdinaryOnes) {
  sqlite("in.sqlite").ask(R"(
      CREATE VIRTUAL TABLE five USING fts5(title, "the body" UNINDEXED, tokenize='porter');
      CREATE VIRTUAL TABLE four USING fts4(body, languageid=lang);
      CREATE VIRTUAL TABLE three USING fts3;
      CREATE VIRTUAL TABLE boxes USING rtree(id, low, high, +label);
      CREATE VIRTUAL TABLE words USING fts5vocab(five, row);
      CREATE TABLE five_mine(x);
      INSERT INTO five(rowid, title, "the body") VALUES (7, 'gale', 12);
      INSERT INTO four(docid, body, lang) VALUES (8, 'reef', 2);
      INSERT INTO three VALUES ('cove');
      INSERT INTO boxes VALUES (9, 0.5, 2, 'quay');
      CREATE TRIGGER plain AFTER INSERT ON five_mine BEGIN INSERT INTO five(title) VALUES (new.x); END;
      CREATE VIEW hits AS SELECT rank FROM five;)");
  const std::string notes = import_with_notes();
  for (const char* part :
       {"table five (fts5) arrives as an ordinary table", "table four (fts4)", "table three (fts3)",
        "table boxes (rtree)", "table words is left out", "view hits is copied, but SELECT fails"}) {
    expect_holds(notes, part);
  }
  EXPECT_EQ(succeed({"a.db", "INSERT INTO five_mine VALUES ('oar')",
                     "SELECT group_concat(name) FROM sqlite_schema WHERE type = 'table'",
                     "SELECT rowid, * FROM five", "SELECT rowid, * FROM four", "SELECT content FROM three",
                     "SELECT rowid, * FROM boxes"}),
            "five,four,three,boxes,five_mine\n7|gale|12\n8|oar|\n8|reef|2\ncove\n9|9|0.5|2.0|quay\n");
}

TEST_F(Transfer, FullTextTablesGetATextIndex) {
  sqlite("in.sqlite").ask(R"(
      CREATE VIRTUAL TABLE five USING fts5(title, "the body", Url UNINDEXED, tokenize = 'porter unicode61');
      CREATE VIRTUAL TABLE four USING fts4(body, url, notindexed=URL);
      CREATE VIRTUAL TABLE grams USING fts5(body, tokenize=trigram);
      CREATE VIRTUAL TABLE bare USING fts5(body UNINDEXED);
      CREATE VIRTUAL TABLE spared USING fts5(body);
      CREATE TABLE four_text(x);
      INSERT INTO five(rowid, title, "the body", url) VALUES (7, 'gales', 'running boats', 'reef');
      INSERT INTO four VALUES ('boats', 'reef');)");
  const std::string notes = import_with_notes({"--skip", "spared_text"});
  for (const char* part :
       {R"(the index five_text USING fts (title, "the body") WITH (language='english');)",
        "the index four_text_ USING fts (body);", "no longer by substrings",
        "table bare (fts5) arrives as an ordinary table, with its rows but without its full-text index",
        "table spared (fts5) arrives as an ordinary table, with its rows but without its full-text index"}) {
    expect_holds(notes, part);
  }
  EXPECT_EQ(succeed({"a.db", "SELECT rowid, fts_match(five, 'reef') FROM five WHERE fts_match(five, 'boat')",
                     "SELECT fts_match(four, 'boats'), fts_match(four, 'boat reef') FROM four",
                     "PRAGMA integrity_check"}),
            "7|0\n1|0\nok\n");
}

TEST_F(Transfer, ExportLeavesSearchIndexesOut) {
  succeed({"a.db", R"(
      CREATE TABLE "using"(body, v VECTOR(2));
      CREATE INDEX words ON "using" USING fts (body) WITH (b=0.5);
      CREATE INDEX nearest ON "using" USING hnsw (v);
      CREATE INDEX plain ON "using"(body);
      INSERT INTO "using" VALUES ('gale', '[1, 2]');)"});
  const ShellResult result = run({"export", "a.db", "out.sqlite"});
  EXPECT_EQ(result.status, 0);
  expect_holds(result.errors, "index words is left out: SQLite has no index of the kind fts");
  expect_holds(result.errors, "index nearest is left out: SQLite has no index of the kind hnsw");
  EXPECT_EQ(sqlite("out.sqlite").ask(R"(SELECT name FROM sqlite_schema; SELECT body, hex(v) FROM "using")"),
            "using\nplain\ngale|0000803F00000040\n");
}

TEST_F(Transfer, WordsThatOnlyAnIndexHoldsAreReportedAsLost) {
  for (const std::string value : {"false", "'FALSE'", "0"}) {
    std::filesystem::remove(path("a.db"));
    std::filesystem::remove(path("out.sqlite"));
    succeed({"a.db", "CREATE TABLE t(id INTEGER PRIMARY KEY, body, content)",
             "CREATE INDEX words ON T USING fts (body) WITH (b=0, Content = " + value + ")",
             "CREATE INDEX kept ON t USING fts (content) WITH (content=true, b=0)",
             "INSERT INTO t VALUES (1, 'gale', 'reef')"});
    const ShellResult dump = run({"a.db", ".dump"});
    expect_holds(dump.errors, "index words has content=false, so its words are not in the dump");
    EXPECT_EQ(dump.errors.find("kept"), std::string::npos);
    EXPECT_EQ(
        succeed({}, dump.output + "SELECT * FROM t; UPDATE t SET body = 'cove';"
                                  "SELECT id FROM t WHERE fts_match(body, 'cove'); PRAGMA integrity_check;"),
        "1||reef\n1\nok\n");
    expect_holds(run({"export", "a.db", "out.sqlite"}).errors, "content=false, so its words are lost");
  }
}

TEST_F(Transfer, TriggersThatMaintainAFullTextIndexGo) {
  sqlite("in.sqlite").ask(R"(
      CREATE TABLE Search_content(id INTEGER PRIMARY KEY, body);
      CREATE TABLE log(what);
      CREATE VIRTUAL TABLE Search USING fts5(body, content='Search_content', content_rowid=id);
      CREATE VIRTUAL TABLE old_search USING fts4(body, content="Search_content");
      CREATE TRIGGER added AFTER INSERT ON Search_content BEGIN
        INSERT INTO search(rowid, body) VALUES (new.id, new.body);
        INSERT OR REPLACE INTO old_search(docid, body) VALUES (new.id, new.body);
      END;
      CREATE TRIGGER removed AFTER DELETE ON Search_content BEGIN
        INSERT INTO "search"(search, rowid, body) VALUES ('delete', old.id, old.body); /* ; */
        INSERT INTO log VALUES ('removed; ' || old.body);
      END;
      INSERT INTO Search_content VALUES (4, 'gale');)");
  const std::string notes = import_with_notes();
  expect_holds(notes, "trigger added is left out: all it did was maintain old_search, search");
  expect_holds(notes, "trigger removed loses its statements that maintain search");
  EXPECT_EQ(succeed({"a.db", "DELETE FROM Search_content; INSERT INTO Search_content VALUES (4, 'reef')",
                     "SELECT * FROM log; SELECT rowid, * FROM search"}),
            "removed; gale\n4|gale\n");
}

TEST_F(Transfer, AContentlessTableFailsUnlessItIsSkipped) {
  sqlite("in.sqlite").ask(R"(
      CREATE TABLE t(x);
      CREATE VIRTUAL TABLE bare USING fts5(body, content='');
      CREATE TRIGGER added AFTER INSERT ON t BEGIN INSERT INTO bare VALUES (new.x); END;
      INSERT INTO t VALUES ('gale');)");
  expect_failure({"import", "in.sqlite", "a.db"}, "table bare: it is a contentless full-text table");
  expect_failure({"import", "--skip", "bear", "in.sqlite", "a.db"}, "nothing named bear");
  expect_holds(import_with_notes({"--skip", "BARE"}), "table bare is left out, as asked");
  EXPECT_EQ(succeed({"a.db", "INSERT INTO t VALUES ('reef'); SELECT name FROM sqlite_schema"}), "t\n");
}

TEST_F(Transfer, WhatCannotBeCarriedIsNamed) {
  const auto make = [&](const std::string& name, const std::string& change) {
    sqlite(name).ask(
        "CREATE TABLE fine(x); CREATE TABLE t(x); INSERT INTO t VALUES (NULL);"
        "CREATE INDEX t_x ON t(x); PRAGMA writable_schema=ON;" +
        change);
  };
  make("module.sqlite",
       "INSERT INTO sqlite_schema VALUES ('table', 'v', 'v', 0, 'CREATE VIRTUAL TABLE v USING vec0(a)')");
  expect_failure({"import", "module.sqlite", "a.db"}, "table v: it is a virtual table of vec0");
  make("collation.sqlite",
       "UPDATE sqlite_schema SET sql = 'CREATE INDEX t_x ON t(x COLLATE localized)' WHERE name = 't_x'");
  expect_failure({"import", "collation.sqlite", "a.db"}, "index t_x: no such collation sequence: localized");
  make("null.sqlite",
       "UPDATE sqlite_schema SET sql = 'CREATE TABLE t(x NOT NULL ON CONFLICT IGNORE)' WHERE name = 't'");
  expect_failure({"import", "null.sqlite", "a.db"}, "table t: NOT NULL constraint failed");
}

TEST_F(Transfer, ADamagedSourceFails) {
  sqlite("in.sqlite").ask(kManyRows);
  std::string bytes = read_file(path("in.sqlite"));
  bytes.replace(size_t{4096} * 500, 4096, 4096, '\xff');
  write_file(path("in.sqlite"), bytes);
  expect_failure({"import", "in.sqlite", "a.db"}, "table big: database disk image is malformed");
}

TEST_F(Transfer, AWrongSourceIsExplained) {
  sqlite("in.sqlite").ask("CREATE TABLE t(x)");
  succeed({"a.db", "CREATE TABLE t(x)"});
  expect_failure({"import", "missing", "b.db"}, "cannot read missing as a SQLite database: No such file");
  expect_failure({"import", "a.db", "b.db"}, "cannot read a.db as a SQLite database: file is not a database");
  expect_failure({"import", ".", "b.db"}, "not a regular file");
  expect_failure({"export", "missing", "b.db"}, "cannot read missing as a Skerry database");
  expect_failure({"export", "in.sqlite", "b.db"}, "cannot read in.sqlite as a Skerry database");
  expect_failure({"import", "in.sqlite"}, "usage: skerry import");
  expect_failure({"import", "in.sqlite", ":memory:"}, "usage: skerry import");
  expect_failure({"export", "--force", "a.db", "b.db"}, "usage: skerry export");
  expect_holds(succeed({"export", "--help"}), "--skip NAME");
  expect_holds(succeed({"--help"}), "skerry import SOURCE.sqlite DB");
}

TEST_F(Transfer, OnlyAnEmptyTargetIsReplaced) {
  sqlite("in.sqlite").ask("CREATE TABLE t(x)");
  fs::permissions(path("in.sqlite"), fs::perms::owner_read);
  write_file(path("a.db"), "");
  succeed({"import", "in.sqlite", "a.db"});
  EXPECT_EQ(fs::status(path("a.db")).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  const std::string before = read_file(path("a.db")) + read_file(path("in.sqlite"));
  expect_failure({"import", "in.sqlite", "a.db"}, "a.db already exists");
  expect_failure({"import", "in.sqlite", "in.sqlite"}, "in.sqlite already exists");
  expect_failure({"export", "a.db", "in.sqlite"}, "in.sqlite already exists");
  EXPECT_EQ(read_file(path("a.db")) + read_file(path("in.sqlite")), before);
  write_file(path("out.sqlite-wal"), "left by a crash");
  expect_failure({"export", "a.db", "out.sqlite"}, "out.sqlite-wal belongs to another database");
  expect_failure({"export", "a.db", "no/such/folder"}, "cannot create no/such/folder");
}

TEST_F(Transfer, OnlyTheRealLibraryWillDo) {
  sqlite("in.sqlite").ask("CREATE TABLE t(x)");
  setenv("SKERRY_SQLITE_LIBRARY", path("missing.so").c_str(), 1);
  expect_failure({"import", "in.sqlite", "a.db"}, "cannot load SQLite");
  EXPECT_EQ(succeed({":memory:", "SELECT 1"}), "1\n");
  setenv("SKERRY_SQLITE_LIBRARY", SKERRY_SQLITE3_LIBRARY, 1);
  expect_failure({"import", "in.sqlite", "a.db"}, "is Skerry's own");
  unsetenv("SKERRY_SQLITE_LIBRARY");

  // Those who run their programs on Skerry have this set, and can still import.
  const std::string search_path =
      "LD_LIBRARY_PATH=" + fs::path(SKERRY_SQLITE3_LIBRARY).parent_path().string();
  EXPECT_EQ(
      run_program("env", folder_.path(), {search_path, SKERRY_SHELL, "import", "in.sqlite", "a.db"}).errors,
      "");
  EXPECT_EQ(succeed({"a.db", ".tables"}), "t\n");
}

}  // namespace
}  // namespace skerry::runner
