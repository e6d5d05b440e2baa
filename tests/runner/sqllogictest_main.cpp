// Runs files in the format of SQLite's sqllogictest, each on a new database.

#include <fmt/format.h>
#include <skerry/skerry.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>

#include "runner/logic_record.h"
#include "runner/md5.h"
#include "runner/scratch_folder.h"

namespace skerry::runner {
namespace {

using Values = std::vector<std::string>;

constexpr size_t kMaxFailuresShown = 20;
constexpr size_t kMaxValuesShown = 40;

std::string render(ValueView value, char type) {
  if (value.is_null()) return "NULL";
  if (type == 'I') return std::to_string(value.to_integer());
  if (type == 'R') return fmt::format("{:.3f}", value.to_real() + 0.0);  // The sum drops the sign of a zero.
  std::string text = value.to_string();
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, '@');
  return text.empty() ? "(empty)" : text;
}

Values fetch(Statement& query, const LogicRecord& record) {
  std::vector<Values> rows;
  while (query.step()) {
    Values& row = rows.emplace_back();
    for (size_t i = 0; i < record.types.size(); ++i) row.push_back(render(query.column(i), record.types[i]));
  }
  if (record.sort == LogicRecord::Sort::Rows) std::ranges::sort(rows);
  Values values;
  for (const Values& row : rows) values.insert(values.end(), row.begin(), row.end());
  if (record.sort == LogicRecord::Sort::Values) std::ranges::sort(values);
  return values;
}

std::string digest(const Values& values) {
  std::string text;
  for (const std::string& value : values) text.append(value) += '\n';
  return fmt::format("{} values hashing to {}", values.size(), md5_hex(std::move(text)));
}

std::string excerpt(const Values& values) {
  std::string text;
  for (size_t i = 0; i < std::min(values.size(), kMaxValuesShown); ++i) text.append(" ").append(values[i]);
  return values.size() > kMaxValuesShown ? text + " ..." : text;
}

class FileRun {
 public:
  /// With `checkpoints`, queries read stored pages rather than recent changes in memory.
  explicit FileRun(bool checkpoints)
      : checkpoints_(checkpoints),
        connection_(Database(checkpoints ? (folder_.path() / "logic.db").string() : ":memory:").connect()) {
    // A sync for each of thousands of inserts would test nothing here.
    if (checkpoints) connection_.execute("PRAGMA synchronous=NORMAL");
  }

  /// What went wrong, or nothing if the record passes.
  std::string check(const LogicRecord& record) {
    try {
      if (record.kind == LogicRecord::Kind::Query) return check_query(record);
      written_ = true;
      connection_.execute(record.sql);
      return record.kind == LogicRecord::Kind::StatementOk ? "" : "the statement should have failed";
    } catch (const Error& error) {
      return record.kind == LogicRecord::Kind::StatementError ? "" : std::string("error: ") + error.what();
    }
  }

 private:
  std::string check_query(const LogicRecord& record) {
    if (checkpoints_ && written_ && !connection_.in_transaction()) {
      connection_.execute("PRAGMA wal_checkpoint");
      written_ = false;
    }
    Statement query = connection_.prepare(record.sql);
    if (query.column_count() != record.types.size()) {
      return fmt::format("expected {} columns, got {}", record.types.size(), query.column_count());
    }
    const Values values = fetch(query, record);
    const std::string hash = digest(values);
    if (values != record.expected && Values{hash} != record.expected) {
      return fmt::format("wrong result\n  expected:{}\n  actual:  {} ({})", excerpt(record.expected),
                         excerpt(values), hash);
    }
    if (!record.label.empty() && labels_.try_emplace(record.label, hash).first->second != hash) {
      return "the result differs from the earlier one of " + record.label;
    }
    return "";
  }

  bool checkpoints_;
  ScratchFolder folder_;
  Connection connection_;
  bool written_ = false;
  std::map<std::string, std::string> labels_;
};

bool run_file(const std::string& path, bool checkpoints) {
  const std::vector<LogicRecord> records = read_logic_records(path);
  const auto start = std::chrono::steady_clock::now();
  FileRun run(checkpoints);
  size_t failures = 0;
  for (const LogicRecord& record : records) {
    const std::string fault = run.check(record);
    if (fault.empty() || ++failures > kMaxFailuresShown) continue;
    fmt::print("{}:{}: {}\n{}\n", path, record.line, fault, record.sql);
    std::fflush(stdout);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("{}: {} passed, {} failed in {:.2f} s\n", path, records.size() - failures, failures,
             elapsed.count());
  std::fflush(stdout);
  return failures == 0;
}

int run(std::vector<std::string> paths) {
  const bool checkpoints = std::erase(paths, "--checkpoint") != 0;
  if (paths.empty() || paths[0].starts_with('-')) {
    throw std::runtime_error(
        "Usage: skerry-sqllogictest [--checkpoint] FILE...\n"
        "  --checkpoint  use a database file, and checkpoint it before the first query after any write");
  }
  bool passed = true;
  for (const std::string& path : paths) passed &= run_file(path, checkpoints);
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace skerry::runner

int main(int argc, char** argv) {
  try {
    return skerry::runner::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
