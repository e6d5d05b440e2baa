// What a case file cannot express: options, exit statuses, odd bytes and failing streams.

#include <gtest/gtest.h>

#include "runner/scratch_folder.h"
#include "runner/shell_process.h"

namespace skerry::runner {
namespace {

using namespace std::string_literals;

class CommandLine : public testing::Test {
 protected:
  ShellResult run(const std::vector<std::string>& arguments, std::string_view input = "") {
    return run_shell(folder_.path(), arguments, input);
  }
  std::filesystem::path file(const char* name) const { return folder_.path() / name; }

  static void expect_success(const ShellResult& result, const std::string& output) {
    EXPECT_EQ(result.errors, "");
    EXPECT_EQ(result.output, output);
    EXPECT_EQ(result.status, 0);
  }
  static void expect_failure(const ShellResult& result, const char* message, const std::string& output = "") {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, message, result.errors);
    EXPECT_EQ(result.output, output);
    EXPECT_EQ(result.status, 1);
  }

  ScratchFolder folder_;
};

TEST_F(CommandLine, OptionsChooseTheFormat) {
  const std::string sql = "SELECT 1 AS a, 'x y' AS b, NULL AS c";
  expect_success(run({":memory:", sql}), "1|x y|\n");
  expect_success(run({"-csv", "-header", ":memory:", sql}), "a,b,c\n1,\"x y\",\n");
  expect_success(run({":memory:", sql, "--json"}), "[{\"a\":1,\"b\":\"x y\",\"c\":null}]\n");
  expect_success(run({"-separator", ";", "-list", "-nullvalue", "-", ":memory:", sql}), "1;x y;-\n");
  expect_success(run({"-box", ":memory:", "SELECT 1 AS a"}), "┌───┐\n│ a │\n├───┤\n│ 1 │\n└───┘\n");
  expect_success(run({":memory:", ".mode csv", sql}), "1,\"x y\",\r\n");
}

TEST_F(CommandLine, BadOptionsCreateNothing) {
  expect_failure(run({"-cvs", "a.db"}), "unknown option -cvs");
  expect_failure(run({"a.db", "-cmd"}), "-cmd needs a value");
  EXPECT_TRUE(run({"a.db", "--help"}).output.starts_with("Usage: skerry"));
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
}

TEST_F(CommandLine, CommandsComeBeforeInputAndArgumentsReplaceIt) {
  expect_success(run({"-cmd", "SELECT 1", ":memory:"}, "SELECT 2;"), "1\n2\n");
  expect_success(run({":memory:", "SELECT 1", "-- a comment\nSELECT 3"}, "SELECT 2;"), "1\n3\n");
}

TEST_F(CommandLine, OnlyScriptsCarryOnAfterAFailure) {
  const std::string script = "SELECT 1;\nSELECT x; SELECT 2;\nSELECT 3;\n";
  expect_failure(run({}, script), "near line 2: no such column", "1\n2\n3\n");
  expect_failure(run({"-bail"}, script), "no such column", "1\n");
  expect_failure(run({":memory:", script, "SELECT 4"}), "no such column", "1\n");
}

TEST_F(CommandLine, ExitTakesAStatusButHidesNoFailure) {
  EXPECT_EQ(run({}, ".exit 3\n").status, 3);
  EXPECT_EQ(run({}, "SELECT x;\n.exit 0\n").status, 1);
}

TEST_F(CommandLine, CaretStandsUnderTheFault) {
  const ShellResult result = run({}, "\n-- first\nSELECT 1,\n\t'日本' FROM FROM t;\n");
  expect_failure(result, "Parse error near line 4: ");
  expect_failure(result, "\n   '日本' FROM FROM t;\n               ^--- error here\n");
}

TEST_F(CommandLine, LongLineIsShortenedAroundTheFault) {
  const std::string padding(5000, ' ');
  const ShellResult result = run({}, "SELECT 1" + padding + "FROM FROM" + padding + "t;");
  expect_failure(result, "^--- error here");
  EXPECT_LT(result.errors.size(), 400U);
}

TEST_F(CommandLine, ReadOnlyChangesAndCreatesNothing) {
  expect_success(run({"a.db", "CREATE TABLE t(x)"}), "");
  const ShellResult result = run({"-readonly", "a.db"}, "INSERT INTO t VALUES (1);\nSELECT count(*) FROM t;");
  expect_failure(result, "readonly", "0\n");
  EXPECT_EQ(run({"-readonly", "missing.db", "SELECT 1"}).status, 1);
  EXPECT_FALSE(std::filesystem::exists(file("missing.db")));
}

TEST_F(CommandLine, OtherFileIsLeftAlone) {
  const std::string text(10'000, 'x');
  write_file(file("notes.txt"), text);
  expect_failure(run({"notes.txt", "CREATE TABLE t(x)"}), "database");
  EXPECT_EQ(read_file(file("notes.txt")), text);
}

TEST_F(CommandLine, FailedOutputEndsTheRun) {
  expect_failure(run_shell(folder_.path(), {"a.db"}, "SELECT 1;\nCREATE TABLE t(x);", "/dev/full"),
                 "cannot write to standard output");
  expect_success(run({"a.db", ".tables"}), "");
  expect_failure(run({}, ".once /dev/full\nSELECT 1;\nSELECT 2;"), "cannot write to /dev/full", "2\n");
}

TEST_F(CommandLine, OutputAndOnceWriteFiles) {
  expect_success(run({}, ".once a\nSELECT 1;\nSELECT 2;\n.output b\nSELECT 3;\n.print 4\n.output\nSELECT 5;"),
                 "2\n5\n");
  EXPECT_EQ(read_file(file("a")), "1\n");
  EXPECT_EQ(read_file(file("b")), "3\n4\n");
}

TEST_F(CommandLine, ScriptsFromOtherSystems) {
  expect_success(run({}, "\xEF\xBB\xBF.headers on\r\nSELECT length('a\r\nb') AS n;\r\n"), "n\n3\n");
  expect_failure(run({}, "\xFF\xFES\0E\0L\0"s), "save it as UTF-8");
  expect_failure(run({}, "-- first\rSELECT 1;\r"), "lines end in CR alone");
}

TEST_F(CommandLine, ImportRefusesOtherEncodings) {
  write_file(file("a.csv"), "name\nAnn\nRen\xE9\n");
  expect_failure(run({}, ".import a.csv t\n.tables\n"), "line 3 of a.csv: the text is not UTF-8");
}

// Rescanning the statement at every line would outlast the shell's time limit many times over.
TEST_F(CommandLine, HugeStatementIsReadOnce) {
  constexpr size_t kLines = 2'000'000;
  std::string script = "SELECT length('";
  for (size_t i = 0; i < kLines; ++i) script += "abc;\n";
  expect_success(run({}, script + "');"), std::to_string(kLines * 5) + '\n');
}

TEST_F(CommandLine, DumpRestoresEveryValueExactly) {
  const std::string values =
      R"((0.1 + 0.2), (1e999), (-9223372036854775807 - 1), (2.0), (x'00ff'), (NULL), (''), ('it''s'),
         ('\n' || char(13, 10) || '\r'), (CAST(x'610062' AS TEXT)))";
  expect_success(run({"a.db", R"(CREATE TABLE "a ""b"(x); INSERT INTO "a ""b" VALUES )" + values}), "");
  expect_success(run({"b.db"}, run({"a.db", ".dump"}).output), "");
  expect_success(
      run({"b.db", "WITH v(y) AS (VALUES " + values +
                       R"() SELECT count(*) FROM "a ""b", v WHERE x IS y AND typeof(x) = typeof(y))"}),
      "10\n");
}

TEST_F(CommandLine, TimerReportsEachStatement) {
  EXPECT_TRUE(run({}, ".timer on\nSELECT 1;").output.starts_with("1\nRun Time: real "));
}

}  // namespace
}  // namespace skerry::runner
