// Each shard logs the schema changes that it has, by number. So a change that reached only some can be
// completed, and a new shard can be given them all.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "admin/operations.h"
#include "admin/rows.h"
#include "config_rules.h"
#include "fan_out/colocation.h"

namespace skerry::shard {
namespace {

struct Change {
  enum class Kind : uint8_t { Rows, Schema, Upkeep };

  Sql sql;
  Kind kind;
  bool fits_transaction;
  /// The one whose rows it changes, if that is shared.
  std::string shared_table{};
  int64_t number = 0;

  Sql log_entry() const { return {"INSERT INTO skerry_schema VALUES (?, ?)", number, sql.text}; }
};

/// Gives the table if it is shared. Throws if the shards would not do together what one database does.
std::string check_row_change(Tokens statement, const Config& config) {
  if (statement[0].is_any({"insert", "replace"})) {
    size_t at = find_word(statement, {"into"}) + 1;
    while (token_at(statement, at + 1).is(".")) at += 2;
    std::string table = token_at(statement, at).name();
    if (!is_shared(config, table))
      fail(Fault::Misuse, "an INSERT on all shards needs a table under `shared_tables`; a row of " + table +
                              " goes by its key");
    for (const Token& token : statement.subspan(at + 1)) {
      if (token.is_name() && key_column_of(config, token.name()) != nullptr)
        fail(Fault::Misuse, "a shared table cannot be filled from the sharded table " + token.name());
    }
    return table;
  }
  const std::vector<TableUse> tables = check_colocation(statement, config);
  if (tables.empty()) fail(Fault::Sql, "the statement names no table");
  if (tables[0].key_column.empty()) {
    if (std::ranges::any_of(tables, [](const TableUse& use) { return !use.key_column.empty(); }))
      fail(Fault::Misuse, "a shared table cannot be changed by the rows of a sharded one");
    return tables[0].table;
  }
  if (find_word(statement, {"limit"}) != statement.size())
    fail(Fault::Misuse, "a LIMIT would count on each shard anew");
  const size_t start = std::min(find_word(statement, {"set"}) + 1, statement.size());
  const size_t end = find_word(statement, {"from", "where", "returning"}, start);
  for (const Tokens assignment : split_at(statement.subspan(start, end - start), ",")) {
    for (const Token& token : assignment.first(find_word(assignment, {"="}))) {
      if (same_name(token.name(), tables[0].key_column) || token.is_any({"rowid", "_rowid_"}))
        fail(Fault::Misuse, "changing the key column would leave rows on the wrong shard");
    }
  }
  return "";
}

Change classify(Tokens statement, const Cluster& cluster) {
  const Sql sql(std::string(source_of(statement)));
  if (std::ranges::any_of(statement, [](const Token& token) {
        return token.is_name() && lower_case(token.name()).starts_with("skerry_");
      }))
    fail(Fault::Misuse, "names that start with skerry_ are the router's own");
  if (statement[0].is_any({"insert", "replace", "update", "delete"}))
    return {sql, Change::Kind::Rows, true, check_row_change(statement, cluster.config)};
  if (statement[0].is_any({"vacuum", "analyze", "optimize", "reindex", "truncate"}))
    return {sql, Change::Kind::Upkeep, false};
  if (!statement[0].is_any({"create", "alter", "drop", "rename", "comment", "grant", "revoke"}))
    fail(Fault::Misuse, std::string(statement[0].text) + " cannot be run on all shards among changes");
  return {sql, Change::Kind::Schema,
          cluster.dialect != Dialect::Mysql && find_word(statement, {"concurrently"}) == statement.size()};
}

std::vector<Change> logged_changes(Shard& shard, int64_t after, const Cluster& cluster) {
  const Result rows =
      shard.read(Sql("SELECT number, statement FROM skerry_schema WHERE number > ? ORDER BY number", after));
  std::vector<Change> changes;
  for (size_t row = 0; row < rows.size(); ++row) {
    const std::string text = rows.at(row, 1).to_string();
    changes.push_back(classify(tokenize(text, cluster.dialect), cluster));
    changes.back().number = rows.at(row, 0).to_integer();
  }
  return changes;
}

int64_t last_number(Shard& shard) {
  return shard.read(Sql("SELECT max(number) FROM skerry_schema")).at(0).to_integer();
}

void apply_alone(Maintenance& maintenance, Shard& shard, const Change& change) {
  maintenance.lease.check();
  const Session session = shard.borrow(Role::Migrator);
  Steps steps{Step(&change.sql).once()};
  // MySQL runs the rest of a script even if the client dies.
  const bool is_logged_at_once = change.fits_transaction || shard.dialect() == Dialect::Mysql;
  if (change.kind == Change::Kind::Schema && is_logged_at_once) steps.emplace_back(change.log_entry());
  session->run(steps, change.fits_transaction ? Begin::Write : Begin::None, End::Commit);
  if (change.kind == Change::Kind::Schema && !is_logged_at_once) session->run(change.log_entry());
}

[[noreturn]] void fail_partly(const Maintenance& maintenance, const ShardError& cause, size_t done,
                              bool is_logged) {
  if (done == 0) throw cause;
  std::vector<std::string> names;
  for (size_t place = 0; place < done; ++place) names.push_back(maintenance.name(place));
  throw ShardError(Fault::Partial,
                   fmt::format("{}. It is done only on {}{}", cause.what(), fmt::join(names, ", "),
                               is_logged ? ". Mend the cause, and recover does the rest" : ""),
                   cause.shards());
}

void compare_shared_tables(const Maintenance& maintenance, std::span<const Change> changes,
                           std::span<const Session> sessions) {
  if (std::ranges::all_of(changes, [](const Change& change) { return change.shared_table.empty(); })) return;
  for (const Table& table : Schema::read(*sessions[0], maintenance.cluster.config).tables) {
    if (std::ranges::none_of(
            changes, [&](const Change& change) { return same_name(change.shared_table, table.name); }))
      continue;
    const Rows rows(table, {}, maintenance.cluster.dialect);
    const Digest first = rows.digest(*sessions[0]);
    for (size_t place = 1; place < sessions.size(); ++place) {
      if (rows.digest(*sessions[place]) == first) continue;
      fail_at(maintenance.name(place), Fault::Inconsistent,
              "the shared table " + table.name + " would differ from that of shard " + maintenance.name(0) +
                  ". Give the values that each would make up, such as ids and times");
    }
  }
}

/// No shard commits before all have run every statement.
int64_t apply_together(Maintenance& maintenance, std::span<const Change> changes) {
  Steps steps;
  for (const Change& change : changes) steps.push_back(Step(&change.sql).once());
  for (const Change& change : changes) {
    if (change.kind == Change::Kind::Schema) steps.emplace_back(change.log_entry());
  }
  std::vector<Session> sessions(maintenance.size());
  std::atomic<int64_t> rows = 0;
  in_parallel(sessions.size(), [&](size_t place) {
    sessions[place] = maintenance.shard(place).borrow(Role::Migrator);
    const std::vector<Result> results = sessions[place]->run(steps, Begin::Write);
    for (size_t i = 0; i < changes.size(); ++i) {
      if (changes[i].kind == Change::Kind::Rows && (place == 0 || changes[i].shared_table.empty()))
        rows += results[i].changes;
    }
  });
  compare_shared_tables(maintenance, changes, sessions);
  for (size_t place = 0; place < sessions.size(); ++place) {
    try {
      maintenance.commit(*sessions[place], {});
    } catch (const ShardError& error) {
      fail_partly(maintenance, error, place,
                  std::ranges::count(changes, Change::Kind::Rows, &Change::kind) == 0);
    }
    maintenance.step_done("schema");
  }
  return rows;
}

void copy_shared_tables(Maintenance& maintenance, Shard& member, Shard& newcomer) {
  const Session source = member.borrow(Role::Mover);
  const Session target = newcomer.borrow(Role::Mover);
  target->run(defer_constraints(member.dialect()), Begin::Write);
  for (const Table& table : member.schema().tables) {
    if (!is_shared(maintenance.cluster.config, table.name)) continue;
    const Rows rows(table, {}, member.dialect());
    if (rows.digest(*target).rows == 0) rows.copy(*source, *target);
  }
  target->run({}, Begin::None, End::Commit);
}

}  // namespace

int64_t execute_on_all(Maintenance& maintenance, const Sql& script) {
  const std::vector<Token> tokens = tokenize(script.text, maintenance.cluster.dialect);
  maintenance.require_all();
  if (maintenance.report.problem_count != 0) fail(Fault::Partial, maintenance.report.problems[0]);
  std::vector<Change> changes;
  int64_t number = last_number(maintenance.shard(0));
  for (const Tokens statement : split_statements(tokens)) {
    changes.push_back(classify(statement, maintenance.cluster));
    if (changes.back().kind == Change::Kind::Schema) changes.back().number = ++number;
  }
  if (!script.parameters.empty()) {
    if (changes.size() != 1 || changes[0].kind != Change::Kind::Rows)
      fail(Fault::Misuse, "only a single INSERT, UPDATE or DELETE can have values");
    changes[0].sql.parameters = script.parameters;
  }
  int64_t rows = 0;
  for (auto next = changes.begin(); next != changes.end();) {
    if (const auto end = std::find_if_not(next, changes.end(),
                                          [](const Change& change) { return change.fits_transaction; });
        end != next) {
      rows += apply_together(maintenance, {std::exchange(next, end), end});
      continue;
    }
    for (size_t place = 0; place < maintenance.size(); ++place) {
      try {
        apply_alone(maintenance, maintenance.shard(place), *next);
      } catch (const ShardError& error) {
        fail_partly(maintenance, error, place, next->kind == Change::Kind::Schema);
      }
      maintenance.step_done("schema");
    }
    ++next;
  }
  if (number != 0) maintenance.view().schema(true);
  return rows;
}

void complete_schema_changes(Maintenance& maintenance) {
  std::vector<int64_t> numbers(maintenance.size(), -1);
  try_in_parallel(numbers.size(),
                  [&](size_t place) { numbers[place] = last_number(maintenance.shard(place)); });
  const size_t foremost = std::ranges::max_element(numbers) - numbers.begin();
  for (size_t place = 0; place < numbers.size(); ++place) {
    if (numbers[place] < 0 || numbers[place] == numbers[foremost]) continue;
    Shard& shard = maintenance.shard(place);
    for (const Change& change :
         logged_changes(maintenance.shard(foremost), numbers[place], maintenance.cluster)) {
      try {
        apply_alone(maintenance, shard, change);
        maintenance.report.actions.push_back(
            fmt::format("Completed schema change {} on shard {}", change.number, shard.name()));
      } catch (const ShardError& error) {
        if (error.fault() == Fault::LeaseLost) throw;
        maintenance.add_problem(
            fmt::format("schema change {} is unfinished: {}", change.number, error.what()));
        break;
      }
    }
    maintenance.forget_schemas();
  }
}

void copy_schema(Maintenance& maintenance, Shard& member, Shard& newcomer) {
  const int64_t applied = last_number(newcomer);
  const bool has_own_schema = applied == 0 && !newcomer.schema().tables.empty();
  Steps log;
  for (const Change& change : logged_changes(member, applied, maintenance.cluster)) {
    try {
      if (has_own_schema)
        log.emplace_back(change.log_entry());
      else
        apply_alone(maintenance, newcomer, change);
    } catch (const ShardError& error) {
      if (error.fault() != Fault::Sql) throw;
      newcomer.borrow(Role::Mover)->run(Sql("DELETE FROM skerry_schema"));
      throw ShardError(Fault::Inconsistent,
                       error.what() + std::string(". The router did not make all of the schema, so give this "
                                                  "shard the same tables as the others first"),
                       error.shards());
    }
  }
  if (!newcomer.schema().difference_from(member.schema()).empty()) return;
  newcomer.borrow(Role::Mover)->run(log, Begin::Write, End::Commit);
  copy_shared_tables(maintenance, member, newcomer);
}

}  // namespace skerry::shard
