#include "differential_schema.h"

namespace skerry::test {
namespace {

/// A number below `limit` that jumps about from row to row.
std::string scattered(Dice& dice, int64_t limit) {
  return join({"(i * ", dice.number(1000, 99'999), " % 1000003 % ", std::to_string(limit), ")"});
}

std::string mixed_formula(Dice& dice) {
  const int64_t count = dice.between(2, 12);
  std::string formula = "CASE " + scattered(dice, count);
  for (int64_t i = 0; i < count; ++i)
    formula += join({" WHEN ", std::to_string(i), " THEN ", dice.literal()});
  return formula + " END";
}

/// Between them, these reach every encoding of a column chunk.
std::string uniform_formula(Dice& dice) {
  std::string number = scattered(dice, dice.pick<int64_t>({3, 10, 10, 200, 5000, 1'000'000}));
  switch (dice.between(0, 13)) {
    case 0:
      return "i";
    case 1:
      return "i / " + dice.word({"3", "50", "2000"});
    case 2:
      return join({number, " - ", dice.word({"5", "130", "40000", "3000000000"})});
    case 3:
      return number + (has_current_sqlite() ? dice.word({" / 100.0", " / 10.0 - 3", " / 7.0"}) : " / 4.0");
    case 4:
      return number + " * 0.25";
    case 5:
      return join({"date('2020-12-25', (", number, " % 4000) || ' days')"});
    case 6:
      return join({"datetime(1600000000 + 977 * ", number, ", 'unixepoch')"});
    case 7:
      return join({"substr('aAbB', 1 + i % 4, 1) || ", number, " || substr(' ', 1, i % 3)"});
    case 8:
      return join({"printf('%.*c', CASE WHEN i % 97 = 5 THEN ", dice.word({"300", "5000", "20000"}),
                   " ELSE 20 END, 'a') || ", number});
    case 9:
      return "1000 / (1 + " + scattered(dice, 1000) + ")";
    case 10:
      return has_current_sqlite() ? "(" + scattered(dice, 19) + " - 9) * 1024819115206086200" : number;
    default:
      return number;
  }
}

std::string random_formula(Dice& dice) {
  if (dice.one_in(5)) return mixed_formula(dice);
  std::string formula = uniform_formula(dice);
  if (dice.one_in(2)) return formula;
  return join({"CASE WHEN ", dice.word({"i % 5 = 2", "i % 701 = 3", "i / 600 % 2 = 1", "i % 9 > 0"}),
               " THEN ", dice.one_in(3) ? dice.literal() : "NULL", " ELSE ", formula, " END"});
}

std::string conflict_clause(Dice& dice, TableModel& table) {
  if (!dice.one_in(4)) return "";
  table.resolves_conflicts = true;
  return " ON CONFLICT " + dice.word({"IGNORE", "REPLACE", "FAIL", "ABORT", "ROLLBACK"});
}

std::string add_column(Dice& dice, TableModel& table, const std::string& name) {
  const std::string type = dice.word({" INTEGER", " INT", " REAL", " TEXT", " NUMERIC", " BLOB", ""});
  const std::string collation = dice.one_in(5) ? dice.word({" COLLATE NOCASE", " COLLATE RTRIM"}) : "";
  ColumnModel column{name, random_formula(dice), collation.empty() && !type.empty() && type != " BLOB"};
  std::string definition = name + type + collation;
  if (dice.one_in(10)) definition += " NOT NULL" + conflict_clause(dice, table);
  if (dice.one_in(12)) {
    definition += " UNIQUE" + conflict_clause(dice, table);
    column.is_key = column.is_unique = true;
    if (!dice.one_in(4)) column.formula = dice.word({"i", "'k' || i", "i * 0.5", "nullif(i % 7, 0) * 0 + i"});
  }
  if (dice.one_in(12)) definition += join({" CHECK (", name, " <> ", dice.literal(), ")"});
  if (dice.one_in(4)) definition += " DEFAULT " + dice.literal();
  table.columns.push_back(std::move(column));
  return definition;
}

std::string add_foreign_key(Dice& dice, TableModel& table, const TableModel& parent) {
  std::vector<ColumnModel> keys = parent.columns;
  std::erase_if(keys, [](const ColumnModel& column) { return !column.is_unique; });
  if (keys.empty()) return "";
  const std::string key = dice.element(keys).name;
  const std::string rowid = "1 + " + scattered(dice, parent.rows + 1);
  const std::string formula = join({"(SELECT ", key, " FROM ", parent.name, " WHERE rowid = ", rowid, ")"});
  const auto action = [&] {
    return dice.word({"CASCADE", "CASCADE", "SET NULL", "SET DEFAULT", "RESTRICT", "NO ACTION"});
  };
  // Older releases find no row id for a child key that is stored as a real.
  const char* real = has_current_sqlite() ? " REAL" : "";
  table.columns.push_back({"p", formula, false, false, true});
  return join({", p", key == "id" ? dice.word({" INTEGER", " INTEGER", real, ""}) : "", " REFERENCES ",
               parent.name, "(", key, ") ON DELETE ", action(), " ON UPDATE ", action(),
               dice.maybe(4, " DEFERRABLE INITIALLY DEFERRED")});
}

/// ON DELETE SET NULL is left out: with it, SQLite lets a REPLACE insert orphans.
std::string add_self_reference(Dice& dice, TableModel& table) {
  table.columns[0].formula = "i";
  table.columns.push_back({"p", "nullif(i / 3, 0)", true, false, true});
  return join({", p INTEGER REFERENCES ", table.name, " ON DELETE ", dice.word({"CASCADE", "NO ACTION"}),
               " ON UPDATE ", dice.word({"CASCADE", "SET NULL", "NO ACTION"})});
}

/// A column to sum as it is stored.
std::string add_measure(Dice& dice, TableModel& table) {
  const std::string number = join({"(", scattered(dice, dice.pick<int64_t>({2, 200, 60'000, 1'000'000})),
                                   " - 9)", dice.maybe(3, " * 0.25")});
  table.columns.push_back({"m", dice.one_in(2) ? number : "nullif(i % 11, 0) * 0 + " + number, true, true});
  return join(
      {", m", dice.word({" INTEGER", " REAL"}), " CHECK (m BETWEEN -1e7 AND 1e7 AND m * 4 = round(m * 4))"});
}

}  // namespace

SchemaModel random_schema(Dice& dice, int64_t first_rows) {
  SchemaModel schema;
  const int64_t most_rows = dice.pick<int64_t>({8, 40, 40, 300, 5000});
  for (int64_t count = dice.between(2, 4); count > 0; --count) {
    TableModel table;
    table.name = "t" + std::to_string(schema.size());
    table.rows = dice.one_in(12) ? 0 : dice.between(1, dice.one_in(3) ? 12 : most_rows);
    if (schema.empty() && first_rows != 0) table.rows = first_rows;
    table.has_id = !dice.one_in(3);
    std::string body;
    if (table.has_id) {
      body = join({"id INTEGER PRIMARY KEY", conflict_clause(dice, table), dice.maybe(6, " AUTOINCREMENT")});
      table.columns.push_back({"id", dice.word({"i", "i", "i * 3 - 20"}), true, true, true, true});
    }
    const int64_t width = first_rows != 0 ? 6 : dice.between(2, 5);
    for (int64_t i = 0; i < width; ++i)
      append_item(body, add_column(dice, table, std::string(1, static_cast<char>('a' + i))));
    if (first_rows != 0 || dice.one_in(2)) body += add_measure(dice, table);
    if (!schema.empty() && dice.one_in(2)) {
      body += add_foreign_key(dice, table, dice.element(schema));
    } else if (first_rows == 0 && table.has_id && dice.one_in(4)) {
      body += add_self_reference(dice, table);
    }
    if (first_rows == 0 && dice.one_in(8)) {
      body += table.has_id ? ", UNIQUE (b, a)" : ", PRIMARY KEY (a, b DESC)";
      body += conflict_clause(dice, table);
      for (ColumnModel& column : table.columns) column.is_key |= column.name == "a" || column.name == "b";
    }
    table.definition = "CREATE TABLE " + table.name + "(" + body + ")";
    schema.push_back(std::move(table));
  }
  return schema;
}

std::string random_index(Dice& dice, TableModel& table, const std::string& name) {
  const bool is_unique = dice.one_in(8);
  std::string terms;
  for (int64_t count = dice.between(1, 3); count > 0; --count) {
    ColumnModel& column = table.columns[dice.between(0, std::ssize(table.columns) - 1)];
    column.is_key |= is_unique;
    append_item(terms, join({column.name, dice.maybe(8, " COLLATE NOCASE"), dice.maybe(3, " DESC")}));
  }
  return join({"CREATE ", is_unique ? "UNIQUE " : "", "INDEX ", name, " ON ", table.name, "(", terms, ")"});
}

std::string bulk_load(const TableModel& table, int64_t first, int64_t last) {
  std::string formulas;
  for (const ColumnModel& column : table.columns) append_item(formulas, column.formula);
  return join({"WITH RECURSIVE n(i) AS (SELECT ", std::to_string(first),
               " UNION ALL SELECT i + 1 FROM n WHERE i < ", std::to_string(last), ") INSERT OR IGNORE INTO ",
               table.name, " SELECT ", formulas, " FROM n"});
}

}  // namespace skerry::test
