#include "runner/logic_record.h"

#include "runner/scratch_folder.h"

namespace skerry::runner {
namespace {

constexpr std::string_view kEngine = "sqlite";

class Parser {
 public:
  explicit Parser(const std::string& path) : path_(path), lines_(read_file(path)) {}

  std::vector<LogicRecord> parse() {
    std::vector<LogicRecord> records;
    bool skipped = false;
    while (next_line()) {
      std::istringstream words(line_);
      std::string keyword;
      std::string argument;
      if (!(words >> keyword)) continue;
      words >> argument;
      if (keyword == "skipif" || keyword == "onlyif") {
        skipped |= (argument == kEngine) == (keyword == "skipif");
        continue;
      }
      if (keyword == "statement" || keyword == "query") {
        LogicRecord record = keyword == "query" ? query_head(argument, words) : statement_head(argument);
        read_body(record);
        if (!skipped) records.push_back(std::move(record));
      } else if (keyword == "halt") {
        if (!skipped) break;
      } else if (keyword !=
                 "hash-threshold") {  // Each expected result shows for itself whether it is a hash.
        fail("unknown record '" + keyword + "'");
      }
      skipped = false;
    }
    return records;
  }

 private:
  [[noreturn]] void fail(const std::string& message) const {
    throw std::runtime_error(path_ + ':' + std::to_string(number_) + ": " + message);
  }

  bool next_line() {
    while (std::getline(lines_, line_)) {
      ++number_;
      if (line_.ends_with('\r')) line_.pop_back();
      if (!line_.starts_with('#')) return true;
    }
    return false;
  }

  LogicRecord statement_head(const std::string& outcome) const {
    if (outcome != "ok" && outcome != "error") fail("a statement is 'ok' or 'error'");
    LogicRecord record;
    record.kind = outcome == "ok" ? LogicRecord::Kind::StatementOk : LogicRecord::Kind::StatementError;
    return record;
  }

  LogicRecord query_head(const std::string& types, std::istream& words) const {
    if (types.empty() || types.find_first_not_of("IRT") != std::string::npos) fail("types are I, R and T");
    LogicRecord record;
    record.types = types;
    std::string sort;
    words >> sort >> record.label;
    if (sort == "rowsort") {
      record.sort = LogicRecord::Sort::Rows;
    } else if (sort == "valuesort") {
      record.sort = LogicRecord::Sort::Values;
    } else if (!sort.empty() && sort != "nosort") {
      fail("unknown sort mode '" + sort + "'");
    }
    return record;
  }

  void read_body(LogicRecord& record) {
    record.line = number_;
    bool in_result = false;
    while (next_line() && !line_.empty()) {
      if (in_result) {
        record.expected.push_back(line_);
      } else if (line_ == "----") {
        in_result = true;
      } else {
        record.sql += line_ + '\n';
      }
    }
  }

  std::string path_;
  std::istringstream lines_;
  std::string line_;
  size_t number_ = 0;
};

}  // namespace

std::vector<LogicRecord> read_logic_records(const std::string& path) { return Parser(path).parse(); }

}  // namespace skerry::runner
