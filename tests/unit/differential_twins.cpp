#include "differential_twins.h"

#include <algorithm>
#include <cstdlib>

namespace skerry::test {
namespace {

std::string with_literals(std::string sql) {
  std::erase_if(sql, [](char c) { return c == '{' || c == '}'; });
  return sql;
}

std::string with_placeholders(std::string sql) {
  for (size_t at = 0; (at = sql.find('{', at)) != std::string::npos;)
    sql.replace(at, sql.find('}', at) - at + 1, "?");
  return sql;
}

/// The same for all values that are equal under some collation.
std::string describe_loosely(ValueView value) {
  if (value.type() == Type::Real && std::abs(value.real()) < 0x1p63 &&
      value.real() == std::trunc(value.real()))
    return describe(static_cast<int64_t>(value.real()));
  if (value.type() == Type::Real && value.real() == -0x1p63) return describe(INT64_MIN);
  if (value.type() != Type::Text) return describe(value);
  std::string text(value.bytes());
  text.erase(text.find_last_not_of(' ') + 1);
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return "'" + text + "'";
}

void add_value(std::string& row, ValueView value, bool has_lookalikes) {
  if (has_lookalikes) {
    append_item(row, describe_loosely(value));
  } else {
    append_item(row, value.type() == Type::Text ? join({"'", value.bytes(), "'"}) : describe(value));
  }
}

void bind_parameter(sqlite3_stmt* statement, int index, ValueView value) {
  if (value.type() == Type::Integer) sqlite3_bind_int64(statement, index, value.integer());
  if (value.type() == Type::Real) sqlite3_bind_double(statement, index, value.real());
  if (!value.has_bytes()) return;
  const std::string bytes(value.bytes());
  const auto size = static_cast<int>(bytes.size());
  if (value.type() == Type::Text) sqlite3_bind_text(statement, index, bytes.data(), size, SQLITE_TRANSIENT);
  if (value.type() == Type::Blob) sqlite3_bind_blob(statement, index, bytes.data(), size, SQLITE_TRANSIENT);
}

ValueView column_of(sqlite3_stmt* statement, int index) {
  const int type = sqlite3_column_type(statement, index);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, index);
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, index);
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, index));
  return {type == SQLITE_TEXT ? Type::Text : Type::Blob,
          {bytes, static_cast<size_t>(sqlite3_column_bytes(statement, index))}};
}

ErrorCode class_of(int sqlite_code) {
  switch (sqlite_code) {
    case SQLITE_CONSTRAINT:
      return ErrorCode::Constraint;
    case SQLITE_MISMATCH:
      return ErrorCode::Mismatch;
    case SQLITE_INTERRUPT:
      return ErrorCode::TooBig;
    default:
      return ErrorCode::Sql;
  }
}

}  // namespace

Twins::Twins(int most_steps) : most_steps_(most_steps) {
  std::string pattern = std::filesystem::temp_directory_path() / "skerry-differential-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  folder_ = pattern;
  sqlite3_open(":memory:", &sqlite_);
  // In a build with ICU, the second puts SQLite's own LIKE back.
  sqlite3_exec(sqlite_, "PRAGMA foreign_keys = ON; PRAGMA case_sensitive_like = OFF", nullptr, nullptr,
               nullptr);
  open();
}

Twins::~Twins() {
  sqlite3_close(sqlite_);
  prepared_.clear();
  connection_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Twins::open() {
  connection_ = Database(folder_ / "twin.db").connect();
  connection_->execute("PRAGMA synchronous = NORMAL; PRAGMA threads = 4");
}

std::vector<Value> Twins::parameters_of(const std::string& sql) {
  std::vector<Value> values;
  for (size_t at = 0; (at = sql.find('{', at)) != std::string::npos;) {
    ++at;
    values.emplace_back(calculator_.query("SELECT " + sql.substr(at, sql.find('}', at) - at)));
  }
  return values;
}

Twins::Outcome Twins::run_sqlite(const GeneratedQuery& query) {
  Outcome outcome;
  sqlite3_stmt* statement = nullptr;
  int code = sqlite3_prepare_v2(sqlite_, with_placeholders(query.sql).c_str(), -1, &statement, nullptr);
  if (code == SQLITE_OK) {
    int index = 0;
    for (const Value& value : parameters_of(query.sql)) bind_parameter(statement, ++index, value);
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
      std::string& row = outcome.rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement); ++i)
        add_value(row, column_of(statement, i), query.has_lookalikes);
    }
  }
  if (code != SQLITE_DONE) outcome = {class_of(code), sqlite3_errmsg(sqlite_), {}};
  sqlite3_finalize(statement);
  return outcome;
}

Twins::Outcome Twins::run_skerry(const GeneratedQuery& query) {
  Outcome outcome;
  try {
    const std::string sql = with_placeholders(query.sql);
    if (!prepared_.contains(sql)) prepared_.emplace(sql, connection_->prepare(sql));
    Statement& statement = prepared_.at(sql);
    int index = 0;
    for (const Value& value : parameters_of(query.sql)) statement.bind(++index, value);
    while (statement.step()) {
      std::string& row = outcome.rows.emplace_back();
      for (size_t i = 0; i < statement.column_count(); ++i)
        add_value(row, statement.column(i), query.has_lookalikes);
    }
  } catch (const Error& error) {
    outcome = {error.code(), error.what(), {}};
  }
  return outcome;
}

void Twins::disagree(const std::string& what, const std::string& sql) const {
  throw Disagreement(
      join({what, "\n--- script\n", script_, with_literals(sql), ";\n--- end of script",
            sql.find('{') == std::string::npos ? "" : "\nThe values in braces were parameters: " + sql}));
}

void Twins::require_same(const GeneratedQuery& query, Outcome expected, Outcome actual) const {
  if (expected.failure != actual.failure) {
    const auto verdict = [](const Outcome& outcome) { return outcome.failure ? outcome.message : "success"; };
    disagree("SQLite: " + verdict(expected) + "\nSkerry: " + verdict(actual), query.sql);
  }
  if (!query.is_ordered) {
    std::ranges::sort(expected.rows);
    std::ranges::sort(actual.rows);
  }
  if (expected.rows == actual.rows) return;
  const auto place =
      static_cast<size_t>(std::ranges::mismatch(expected.rows, actual.rows).in1 - expected.rows.begin());
  const auto summary = [&](const Outcome& outcome) {
    return join({std::to_string(outcome.rows.size()), " rows, with ",
                 place < outcome.rows.size() ? outcome.rows[place].substr(0, 300) : "nothing", " at ",
                 std::to_string(place)});
  };
  disagree("SQLite: " + summary(expected) + "\nSkerry: " + summary(actual), query.sql);
}

void Twins::execute(const std::string& sql) {
  const GeneratedQuery statement{sql};
  const Outcome expected = run_sqlite(statement);
  require_same(statement, expected, run_skerry(statement));
  if (in_transaction() == (sqlite3_get_autocommit(sqlite_) != 0))
    disagree("Only one of the two is in a transaction", sql);
  const bool counts_rows =
      sql.starts_with("INSERT") || sql.starts_with("UPDATE") || sql.starts_with("DELETE");
  if (counts_rows && !expected.failure && connection_->changes() != sqlite3_changes(sqlite_)) {
    disagree(join({"SQLite: ", std::to_string(sqlite3_changes(sqlite_)),
                   " changes\nSkerry: ", std::to_string(connection_->changes()), " changes"}),
             sql + ";\nSELECT changes()");
  }
  script_ += with_literals(sql) + ";\n";
}

bool Twins::compare(const GeneratedQuery& query) {
  sqlite3_progress_handler(sqlite_, most_steps_, [](void*) { return 1; }, nullptr);
  Outcome expected = run_sqlite(query);
  sqlite3_progress_handler(sqlite_, 0, nullptr, nullptr);
  if (expected.failure == class_of(SQLITE_INTERRUPT)) return false;
  if (expected.failure) disagree("SQLite refuses a generated query: " + expected.message, query.sql);
  require_same(query, std::move(expected), run_skerry(query));
  return true;
}

void Twins::checkpoint() {
  const GeneratedQuery pragma{"PRAGMA wal_checkpoint"};
  if (const Outcome outcome = run_skerry(pragma); outcome.failure) disagree(outcome.message, pragma.sql);
  script_ += pragma.sql + ";\n";
}

void Twins::reopen() {
  prepared_.clear();
  connection_.reset();
  script_ += ".open twin.db\n";
  open();
}

void Twins::check_integrity() {
  const GeneratedQuery pragma{"PRAGMA integrity_check"};
  require_same(pragma, {{}, "", {"'ok'"}}, run_skerry(pragma));
}

}  // namespace skerry::test
