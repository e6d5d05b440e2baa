#include "catalog/table.h"

#include <algorithm>

#include "base/fail.h"

namespace skerry::catalog {
namespace {

using Kind = sql::Constraint::Kind;

IndexColumn describe_key_term(const sql::OrderTerm& term, const Table& table) {
  const sql::Expr* expr = term.expr.get();
  std::optional<Collation> collation;
  for (; expr->kind == sql::ExprKind::Collate; expr = expr->children[0].get()) {
    if (!collation) collation = collation_named(expr->text, expr->offset);
  }
  if (expr->kind != sql::ExprKind::Column && expr->kind != sql::ExprKind::Text) {
    fail_at(expr->offset, ErrorCode::Unsupported, "indexes on expressions are not supported");
  }
  if (term.nulls != sql::NullsOrder::Default) {
    fail_at(expr->offset, ErrorCode::Sql, "unsupported use of NULLS {}",
            term.nulls == sql::NullsOrder::First ? "FIRST" : "LAST");
  }
  const std::optional<size_t> column = table.find_column(expr->text);
  if (!column) fail_at(expr->offset, ErrorCode::Sql, "no such column: {}", expr->text);
  return {*column, collation.value_or(table.columns[*column].collation), term.is_descending};
}

class TableDescriber {
 public:
  explicit TableDescriber(Table& table) : table_(table) {}

  void add_column(const sql::ColumnDefinition& definition) {
    if (table_.find_column(definition.name.text)) {
      fail_at(definition.name.offset, ErrorCode::Sql, "duplicate column name: {}", definition.name.text);
    }
    Column column{definition.name.text, definition.type, affinity_of_type(definition.type)};
    for (const sql::Constraint& constraint : definition.constraints) {
      if (constraint.kind == Kind::NotNull) column.not_null = &constraint;
      if (constraint.kind == Kind::Default) column.default_value = &constraint;
      if (constraint.kind == Kind::Collate)
        column.collation = collation_named(constraint.text, constraint.offset);
    }
    table_.columns.push_back(std::move(column));
  }

  void add_constraint(const sql::Constraint& constraint, bool is_of_column) {
    switch (constraint.kind) {
      case Kind::Virtual:
      case Kind::Stored:
        fail_at(constraint.offset, ErrorCode::Unsupported, "generated columns are not supported");
      case Kind::PrimaryKey:
        add_primary_key(constraint, is_of_column);
        break;
      case Kind::Unique:
        add_unique_index(constraint);
        break;
      case Kind::Check:
        table_.checks.push_back(&constraint);
        break;
      case Kind::ForeignKey:
        add_foreign_key(*constraint.foreign_key);
        break;
      default:
        break;
    }
  }

 private:
  void add_primary_key(const sql::Constraint& constraint, bool is_of_column) {
    if (std::exchange(has_primary_key_, true)) {
      fail_at(constraint.offset, ErrorCode::Sql, "table \"{}\" has more than one primary key", table_.name);
    }
    const IndexColumn first = describe_key_term(constraint.key[0], table_);
    // SQLite keeps, for compatibility, an exception for "INTEGER PRIMARY KEY DESC".
    if (constraint.key.size() == 1 && same_name(table_.columns[first.column].type, "integer") &&
        !(is_of_column && first.is_descending)) {
      table_.rowid_alias = first.column;
      table_.rowid_on_conflict = constraint.on_conflict;
      table_.is_autoincrement = constraint.is_autoincrement;
    } else if (constraint.is_autoincrement) {
      fail_at(constraint.offset, ErrorCode::Sql, "AUTOINCREMENT is only allowed on an INTEGER PRIMARY KEY");
    } else {
      add_unique_index(constraint).is_primary_key = true;
    }
  }

  Index& add_unique_index(const sql::Constraint& constraint) {
    Index index;
    for (const sql::OrderTerm& term : constraint.key)
      index.columns.push_back(describe_key_term(term, table_));
    for (Index& twin : table_.indexes) {
      const auto same = [](const IndexColumn& a, const IndexColumn& b) {
        return a.column == b.column && a.collation == b.collation;
      };
      if (!std::ranges::equal(twin.columns, index.columns, same)) continue;
      if (twin.on_conflict == sql::OnConflict::Default) twin.on_conflict = constraint.on_conflict;
      if (constraint.on_conflict != sql::OnConflict::Default && constraint.on_conflict != twin.on_conflict) {
        fail_at(constraint.offset, ErrorCode::Sql, "conflicting ON CONFLICT clauses specified");
      }
      return twin;
    }
    index.name = "sqlite_autoindex_" + table_.name + "_" + std::to_string(table_.indexes.size() + 1);
    index.is_unique = index.is_automatic = true;
    index.on_conflict = constraint.on_conflict;
    return table_.indexes.emplace_back(std::move(index));
  }

  void add_foreign_key(const sql::ForeignKey& definition) {
    ForeignKey key{{}, &definition};
    for (const sql::Name& name : definition.columns) {
      const std::optional<size_t> column = table_.find_column(name.text);
      if (!column)
        fail_at(name.offset, ErrorCode::Sql, "unknown column \"{}\" in foreign key definition", name.text);
      key.columns.push_back(*column);
    }
    table_.foreign_keys.push_back(std::move(key));
  }

  Table& table_;
  bool has_primary_key_ = false;
};

}  // namespace

std::optional<size_t> Table::find_column(std::string_view column_name) const {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (same_name(columns[i].name, column_name)) return i;
  }
  return std::nullopt;
}

bool is_rowid_name(std::string_view name) {
  return same_name(name, "rowid") || same_name(name, "oid") || same_name(name, "_rowid_");
}

Collation collation_named(std::string_view name, size_t offset) {
  const std::optional<Collation> collation = find_collation(name);
  if (!collation) fail_at(offset, ErrorCode::Sql, "no such collation sequence: {}", name);
  return *collation;
}

Table describe_table(std::shared_ptr<const sql::CreateTable> definition) {
  const sql::Name& name = definition->name.name;
  if (definition->is_without_rowid)
    fail_at(name.offset, ErrorCode::Unsupported, "WITHOUT ROWID tables are not supported");
  if (definition->is_strict) fail_at(name.offset, ErrorCode::Unsupported, "STRICT tables are not supported");
  Table table;
  table.name = name.text;
  TableDescriber describer(table);
  for (const sql::ColumnDefinition& column : definition->columns) describer.add_column(column);
  for (const sql::ColumnDefinition& column : definition->columns) {
    for (const sql::Constraint& constraint : column.constraints) describer.add_constraint(constraint, true);
  }
  for (const sql::Constraint& constraint : definition->constraints)
    describer.add_constraint(constraint, false);
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (table.is_rowid(i)) continue;
    table.columns[i].stored_id = table.absent_values.size();
    table.absent_values.emplace_back();
  }
  table.definition = std::move(definition);
  return table;
}

Index describe_index(const sql::CreateIndex& definition, const Table& table) {
  if (definition.where)
    fail_at(definition.where->offset, ErrorCode::Unsupported, "partial indexes are not supported");
  Index index;
  index.name = definition.name.name.text;
  index.is_unique = definition.is_unique;
  for (const sql::OrderTerm& term : definition.key) index.columns.push_back(describe_key_term(term, table));
  return index;
}

}  // namespace skerry::catalog
