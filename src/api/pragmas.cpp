#include <algorithm>
#include <array>
#include <cmath>

#include "api/commands.h"
#include "base/fail.h"
#include "catalog/schema_editor.h"
#include "exec/index_maintenance.h"

namespace skerry {
namespace {

using Argument = std::optional<std::string>;
using Values = std::vector<Value>;

Values row_of(std::initializer_list<ValueView> values) { return {values.begin(), values.end()}; }

[[noreturn]] void fail_value(std::string_view pragma, std::string_view value, std::string_view expected) {
  fail(ErrorCode::Sql, "invalid value '{}' for PRAGMA {}: expected {}", value, pragma, expected);
}

int64_t integer_in(std::string_view pragma, const std::string& text, int64_t lowest, int64_t highest) {
  const std::optional<ValueView> number = parse_number(text);
  if (!number || number->type() != Type::Integer || number->integer() < lowest ||
      number->integer() > highest) {
    fail_value(pragma, text, "an integer from " + std::to_string(lowest) + " to " + std::to_string(highest));
  }
  return number->integer();
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::any_of(choices, [&](std::string_view choice) { return same_name(word, choice); });
}

template <typename Read>
Values reading(Session& session, const Read& read) {
  txn::Lease lease;
  Values values;
  session.transaction.read(lease, [&] { values = read(lease.view); });
  return values;
}

Values busy_timeout(Session& session, const Argument& value) {
  std::chrono::milliseconds& timeout = session.transaction.busy_timeout;
  if (value)
    timeout = std::chrono::milliseconds(
        std::max<int64_t>(0, integer_in("busy_timeout", *value, INT32_MIN, INT32_MAX)));
  return row_of({timeout.count()});
}

Values foreign_keys(Session& session, const Argument& value) {
  if (!value) return row_of({session.enforces_foreign_keys});
  const bool is_on = is_one_of(*value, {"on", "yes", "true", "1"});
  if (!is_on && !is_one_of(*value, {"off", "no", "false", "0"}))
    fail_value("foreign_keys", *value, "ON or OFF");
  // As in SQLite, it stays as it is within a transaction.
  if (!session.transaction.is_explicit()) session.enforces_foreign_keys = is_on;
  return {};
}

Values integrity_check(Session& session, const Argument& value) {
  constexpr int64_t kDefaultMostFaults = 100;
  const int64_t asked = value ? ValueView(*value).to_integer() : 0;
  return reading(session, [&](const storage::View& view) {
    Values faults;
    for (const std::string& fault : exec::check_integrity(
             view, session.transaction.base_checkpoint(), *session.schema_in(view),
             session.transaction.interruption, static_cast<size_t>(asked > 0 ? asked : kDefaultMostFaults))) {
      faults.emplace_back(fault);
    }
    return faults.empty() ? row_of({"ok"}) : faults;
  });
}

Values journal_mode(Session& /*session*/, const Argument& /*value*/) { return row_of({"wal"}); }

Values memory_limit(Session& session, const Argument& value) {
  constexpr double kSmallestLimit = 16 << 20;
  MemoryBudget& budget = session.transaction.engine().budget();
  if (!value) return row_of({budget.limit()});
  const size_t unit_start = std::min(value->find_first_not_of("0123456789. "), value->size());
  const std::string unit = ascii_lower(std::string_view(*value).substr(unit_start));
  const size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const std::optional<ValueView> number = parse_number(std::string_view(*value).substr(0, unit_start));
  const bool is_unit = unit.size() <= 1 || (power != 0 && is_one_of(unit.substr(1), {"b", "ib"}));
  const double bytes = number && is_unit && power != std::string_view::npos
                           ? std::ldexp(number->to_real(), 10 * static_cast<int>(power))
                           : 0;
  if (bytes < kSmallestLimit || bytes > 0x1p60)
    fail_value("memory_limit", *value, "a size of at least 16MB, such as '512MB' or '2GB'");
  budget.set_limit(static_cast<size_t>(bytes));
  return {};
}

Values schema_version(Session& session, const Argument& /*value*/) {
  return reading(session, [](const storage::View& view) {
    return row_of({catalog::read_setting(view, catalog::Setting::SchemaVersion)});
  });
}

Values synchronous(Session& session, const Argument& value) {
  txn::Durability& durability = session.transaction.durability;
  if (!value) return row_of({durability == txn::Durability::Full ? 2 : 1});
  const bool is_full = is_one_of(*value, {"full", "extra", "2", "3"});
  if (!is_full && !is_one_of(*value, {"normal", "off", "on", "0", "1"}))
    fail_value("synchronous", *value, "FULL or NORMAL");
  durability = is_full ? txn::Durability::Full : txn::Durability::Normal;
  return {};
}

Values table_info(Session& session, const Argument& value) {
  return reading(session, [&](const storage::View& view) {
    const catalog::Schema& schema = *session.schema_in(view);
    if (schema.find_view(value.value_or("")) != nullptr)
      fail(ErrorCode::Unsupported, "PRAGMA table_info of a view is not supported");
    const catalog::Table* table = schema.find_table(value.value_or(""));
    Values values;
    for (size_t i = 0; table != nullptr && i < table->columns.size(); ++i) {
      const catalog::Column& column = table->columns[i];
      size_t key_place = table->is_rowid(i) ? 1 : 0;
      for (const catalog::Index& index : table->indexes) {
        for (size_t k = 0; index.is_primary_key && k < index.columns.size(); ++k)
          key_place = index.columns[k].column == i ? k + 1 : key_place;
      }
      const ValueView default_text =
          column.default_value != nullptr ? ValueView(column.default_value->text) : ValueView();
      std::ranges::move(
          row_of({i, column.name, column.type, column.not_null != nullptr, default_text, key_place}),
          std::back_inserter(values));
    }
    return values;
  });
}

Values threads(Session& session, const Argument& value) {
  constexpr int64_t kMostThreads = 1024;
  if (value)
    session.threads =
        static_cast<size_t>(std::max<int64_t>(1, integer_in("threads", *value, 0, kMostThreads)));
  return value ? Values() : row_of({session.threads});
}

Values user_version(Session& session, const Argument& value) {
  constexpr catalog::Setting kSetting = catalog::Setting::UserVersion;
  if (!value)
    return reading(session,
                   [](const storage::View& view) { return row_of({catalog::read_setting(view, kSetting)}); });
  const int64_t version = integer_in("user_version", *value, INT32_MIN, INT32_MAX);
  storage::View before;
  session.run_write(
      before, [&] { catalog::write_setting(session.transaction, kSetting, version); },
      [] { return sql::OnConflict::Abort; });
  return {};
}

Values wal_checkpoint(Session& session, const Argument& /*value*/) {
  session.check_writable();
  session.transaction.checkpoint();
  // Not busy, and nothing left in the log.
  return row_of({0, 0, 0});
}

struct PragmaDefinition {
  std::string_view name;
  /// Separated by spaces.
  std::string_view columns;
  /// Whether it returns rows when it is given a value, too.
  bool always_answers;
  Values (*run)(Session& session, const Argument& value);
};

constexpr PragmaDefinition kPragmas[] = {
    {"busy_timeout", "timeout", true, busy_timeout},
    {"foreign_keys", "foreign_keys", false, foreign_keys},
    {"integrity_check", "integrity_check", true, integrity_check},
    {"journal_mode", "journal_mode", true, journal_mode},
    {"memory_limit", "memory_limit", false, memory_limit},
    {"quick_check", "quick_check", true, integrity_check},
    {"schema_version", "schema_version", true, schema_version},
    {"synchronous", "synchronous", false, synchronous},
    {"table_info", "cid name type notnull dflt_value pk", true, table_info},
    {"threads", "threads", false, threads},
    {"user_version", "user_version", false, user_version},
    {"wal_checkpoint", "busy log checkpointed", true, wal_checkpoint},
};

const PragmaDefinition* find_pragma(const sql::Pragma& pragma) {
  plan::check_schema_name(pragma.name);
  const sql::Name& name = pragma.name.name;
  for (const PragmaDefinition& definition : kPragmas) {
    if (same_name(definition.name, name.text)) return &definition;
  }
  // SQLite ignores pragmas that it does not know. Ignoring these would give a wrong answer or a false
  // assurance.
  if (is_one_of(name.text,
                {"application_id", "case_sensitive_like", "database_list", "defer_foreign_keys",
                 "foreign_key_check", "foreign_key_list", "index_info", "index_list", "index_xinfo", "key",
                 "max_page_count", "query_only", "secure_delete", "table_list", "table_xinfo"})) {
    fail_at(name.offset, ErrorCode::Unsupported, "PRAGMA {} is not supported", name.text);
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> pragma_columns(const sql::Pragma& pragma) {
  const PragmaDefinition* definition = find_pragma(pragma);
  std::vector<std::string> names;
  if (definition == nullptr || (pragma.value && !definition->always_answers)) return names;
  names.emplace_back();
  for (const char c : definition->columns) c == ' ' ? void(names.emplace_back()) : names.back().push_back(c);
  return names;
}

std::vector<Value> run_pragma(Session& session, const sql::Pragma& pragma) {
  const PragmaDefinition* definition = find_pragma(pragma);
  return definition != nullptr ? definition->run(session, pragma.value) : Values();
}

}  // namespace skerry
