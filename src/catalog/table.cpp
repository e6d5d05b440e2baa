#include "catalog/table.h"

#include <algorithm>
#include <charconv>

#include "base/fail.h"
#include "base/float_vector.h"
#include "catalog/search.h"
#include "catalog/settings.h"
#include "sql/walk.h"

namespace skerry::catalog {
namespace {

using Kind = sql::Constraint::Kind;

IndexColumn describe_key_term(const sql::OrderTerm& term, const Table& table, Collations& collations) {
  const sql::Expr* expr = term.expr.get();
  std::optional<Collation> collation;
  for (; expr->kind == sql::ExprKind::Collate; expr = expr->children[0].get()) {
    if (!collation) collation = collations.named(expr->text);
  }
  const bool is_name = expr->kind == sql::ExprKind::Column && !expr->qualifier;
  if (const std::optional<size_t> column = is_name ? table.find_column(expr->text) : std::nullopt)
    return {*column, collation.value_or(table.columns[*column].collation), term.is_descending};
  return {IndexColumn::kExpression, collation.value_or(Collation::Binary), term.is_descending, expr};
}

bool is_same_key(const IndexColumn& a, const IndexColumn& b) {
  return a.column == b.column && a.collation == b.collation;
}

/// Sets what follows from the columns and the condition.
void complete(Index& index, const Table& table) {
  index.declared_count = index.columns.size();
  if (table.is_without_rowid && !index.is_unique && !(index.definition && index.definition->method)) {
    for (const IndexColumn& key : table.primary_key()->columns) {
      if (std::ranges::none_of(index.columns, [&](const IndexColumn& own) { return is_same_key(own, key); }))
        index.columns.push_back(key);
    }
  }
  if (index.condition() != nullptr) index.inputs = table.inputs_of(*index.condition());
  for (const IndexColumn& column : index.columns) {
    index.has_expressions |= column.expression != nullptr;
    index.has_host_collation |= is_host(column.collation);
    for (const size_t input :
         column.expression != nullptr ? table.inputs_of(*column.expression) : List<size_t>{column.column})
      index.inputs.push_back(input);
  }
}

/// Anything else that depends on a column that is not stored would see one value when it is written, and
/// another later.
void check_unstored_columns(const Index& index, const Table& table) {
  const auto refuse_shared = [&](const Index& contentless, std::span<const size_t> inputs,
                                 std::string_view user) {
    const auto shared = std::ranges::find_first_of(contentless.inputs, inputs);
    if (shared == contentless.inputs.end()) return;
    fail(ErrorCode::Sql, "column {} cannot be in both {} and index {}, which has content=false",
         table.columns[*shared].name, user, contentless.name);
  };
  for (const Index& other : table.indexes) {
    if (other.is_contentless) refuse_shared(other, index.inputs, "index " + index.name);
    if (index.is_contentless) refuse_shared(index, other.inputs, "index " + other.name);
  }
  if (!index.is_contentless) return;
  for (const sql::Constraint* check : table.checks)
    refuse_shared(index, table.inputs_of(*check->expr), "a CHECK");
  for (const ForeignKey& key : table.foreign_keys) refuse_shared(index, key.columns, "a foreign key");
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    if (table.is_rowid(i)) refuse_shared(index, {&i, 1}, "the primary key");
    if (column.not_null) refuse_shared(index, {&i, 1}, "a NOT NULL constraint");
    if (column.generated == nullptr) continue;
    refuse_shared(index, {&i, 1}, "a generated column");
    refuse_shared(index, table.inputs_of(*column.generated->expr), "a generated column");
  }
}

/// The names that STRICT allows. SQLite shows them in capitals wherever they are used.
constexpr std::pair<std::string_view, Type> kTypes[] = {{"INT", Type::Integer}, {"INTEGER", Type::Integer},
                                                        {"REAL", Type::Real},   {"TEXT", Type::Text},
                                                        {"BLOB", Type::Blob},   {"ANY", Type::Null}};

const std::pair<std::string_view, Type>* find_standard_type(std::string_view name) {
  const auto* type =
      std::ranges::find_if(kTypes, [&](const auto& known) { return same_name(known.first, name); });
  return type != std::end(kTypes) ? type : nullptr;
}

class TableDescriber {
 public:
  TableDescriber(Table& table, Collations& collations) : table_(table), collations_(collations) {}

  void add_column(const sql::ColumnDefinition& definition) {
    if (table_.find_column(definition.name.text)) {
      fail_at(definition.name.offset, ErrorCode::Sql, "duplicate column name: {}", definition.name.text);
    }
    Column column{definition.name.text, definition.type, affinity_of_type(definition.type)};
    for (const sql::Constraint& constraint : definition.constraints) {
      const bool generates = constraint.kind == Kind::Virtual || constraint.kind == Kind::Stored;
      if (constraint.kind == Kind::Default && column.generated != nullptr)
        fail_at(constraint.offset, ErrorCode::Sql, "cannot use DEFAULT on a generated column");
      if (generates && (column.generated != nullptr || column.default_value != nullptr))
        fail_at(constraint.offset, ErrorCode::Sql, "error in generated column \"{}\"", column.name);
      if (generates) column.generated = &constraint;
      if (constraint.kind == Kind::NotNull) column.not_null = constraint.on_conflict;
      if (constraint.kind == Kind::Default) column.default_value = &constraint;
      if (constraint.kind == Kind::Collate) column.collation = collations_.named(constraint.text);
    }
    if (const auto* type = find_standard_type(column.type)) column.type = type->first;
    column.dimension = dimension_of(definition.type, definition.name.text, definition.name.offset);
    if (column.dimension != 0) column.affinity = Affinity::Blob;
    column.is_int8 = column.dimension != 0 && is_int8_type(definition.type);
    if (table_.is_strict && column.dimension == 0) make_strict(column, definition.name.offset);
    table_.columns.push_back(std::move(column));
  }

  void add_constraint(const sql::Constraint& constraint, bool is_of_column) {
    if (constraint.kind == Kind::PrimaryKey) add_primary_key(constraint, is_of_column);
    if (constraint.kind == Kind::Unique) add_unique_index(constraint);
    if (constraint.kind == Kind::Check) table_.checks.push_back(&constraint);
    if (constraint.kind == Kind::ForeignKey) add_foreign_key(*constraint.foreign_key);
  }

  void finish() {
    if (table_.is_without_rowid && !has_primary_key_)
      fail(ErrorCode::Sql, "PRIMARY KEY missing on table {}", table_.name);
    if (late_primary_key_ != nullptr) add_unique_index(*late_primary_key_).is_primary_key = true;
    for (Index& index : table_.indexes) {
      complete(index, table_);
      if (!index.is_primary_key || !(table_.is_without_rowid || table_.is_strict)) continue;
      for (const size_t position : index.inputs) {
        std::optional<sql::OnConflict>& not_null = table_.columns[position].not_null;
        not_null = not_null.value_or(sql::OnConflict::Default);
      }
    }
    order_generated_columns();
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      if (table_.is_rowid(i)) continue;
      table_.columns[i].stored_id = table_.absent_values.size();
      table_.absent_values.emplace_back();
    }
  }

 private:
  void make_strict(Column& column, size_t offset) const {
    if (column.type.empty())
      fail_at(offset, ErrorCode::Sql, "missing datatype for {}.{}", table_.name, column.name);
    const auto* type = find_standard_type(column.type);
    if (type == nullptr)
      fail_at(offset, ErrorCode::Sql, "unknown datatype for {}.{}: \"{}\"", table_.name, column.name,
              column.type);
    column.strict_type = type->second;
    if (column.strict_type == Type::Null) column.affinity = Affinity::Blob;
  }

  List<IndexColumn> key_of(const sql::Constraint& constraint) const {
    List<IndexColumn> columns;
    for (const sql::OrderTerm& term : constraint.key) {
      const IndexColumn& column = columns.emplace_back(describe_key_term(term, table_, collations_));
      if (const sql::Expr* expr = column.expression) {
        if (expr->kind == sql::ExprKind::Column)
          fail_at(expr->offset, ErrorCode::Sql, "no such column: {}", expr->text);
        fail_at(expr->offset, ErrorCode::Sql, "expressions prohibited in PRIMARY KEY and UNIQUE constraints");
      }
      if (constraint.kind != Kind::PrimaryKey) continue;
      if (table_.columns[column.column].generated != nullptr)
        fail_at(constraint.offset, ErrorCode::Sql, "generated columns cannot be part of the PRIMARY KEY");
      const auto is_twin = [&](const IndexColumn& other) { return is_same_key(other, column); };
      if (table_.is_without_rowid && std::ranges::count_if(columns, is_twin) > 1) columns.pop_back();
    }
    return columns;
  }

  void add_primary_key(const sql::Constraint& constraint, bool is_of_column) {
    if (std::exchange(has_primary_key_, true)) {
      fail_at(constraint.offset, ErrorCode::Sql, "table \"{}\" has more than one primary key", table_.name);
    }
    const IndexColumn first = key_of(constraint)[0];
    // SQLite keeps, for compatibility, an exception for "INTEGER PRIMARY KEY DESC".
    const bool is_integer_key = constraint.key.size() == 1 &&
                                same_name(table_.columns[first.column].type, "integer") &&
                                !(is_of_column && first.is_descending);
    if (constraint.is_autoincrement && (!is_integer_key || table_.is_without_rowid)) {
      fail_at(constraint.offset, ErrorCode::Sql, "AUTOINCREMENT {}",
              is_integer_key ? "not allowed on WITHOUT ROWID tables"
                             : "is only allowed on an INTEGER PRIMARY KEY");
    }
    if (!is_integer_key) {
      add_unique_index(constraint).is_primary_key = true;
    } else if (table_.is_without_rowid) {
      // SQLite makes this index last, which shows in the names and in which conflict is found first.
      late_primary_key_ = &constraint;
    } else {
      table_.rowid_alias = first.column;
      table_.rowid_on_conflict = constraint.on_conflict;
      table_.is_autoincrement = constraint.is_autoincrement;
    }
  }

  Index& add_unique_index(const sql::Constraint& constraint) {
    Index index;
    index.columns = key_of(constraint);
    for (Index& twin : table_.indexes) {
      if (!std::ranges::equal(twin.columns, index.columns, is_same_key)) continue;
      if (twin.on_conflict == sql::OnConflict::Default) twin.on_conflict = constraint.on_conflict;
      if (constraint.on_conflict != sql::OnConflict::Default && constraint.on_conflict != twin.on_conflict) {
        fail_at(constraint.offset, ErrorCode::Sql, "conflicting ON CONFLICT clauses specified");
      }
      return twin;
    }
    index.name = "sqlite_autoindex_" + table_.name + "_" + std::to_string(table_.indexes.size() + 1);
    index.is_unique = true;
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

  void order_generated_columns() {
    List<std::pair<size_t, List<size_t>>> waiting;
    List<bool> is_ready(table_.columns.size() + 1, true);
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      if (table_.columns[i].generated == nullptr) continue;
      waiting.emplace_back(i, table_.inputs_of(*table_.columns[i].generated->expr));
      is_ready[i] = false;
    }
    if (waiting.size() == table_.columns.size())
      fail(ErrorCode::Sql, "must have at least one non-generated column");
    const auto place_if_ready = [&](const auto& column) {
      if (!std::ranges::all_of(column.second, [&](size_t input) { return is_ready[input]; })) return false;
      table_.generated_columns.push_back(column.first);
      is_ready[column.first] = true;
      return true;
    };
    while (!waiting.empty()) {
      if (std::erase_if(waiting, place_if_ready) == 0)
        fail(ErrorCode::Sql, "generated column loop on \"{}\"", table_.columns[waiting.back().first].name);
    }
  }

  Table& table_;
  Collations& collations_;
  bool has_primary_key_ = false;
  const sql::Constraint* late_primary_key_ = nullptr;
};

}  // namespace

size_t dimension_of(std::string_view declared_type, std::string_view subject, uint32_t offset) {
  std::string type = ascii_lower(declared_type);
  std::erase_if(type, [](char letter) { return letter <= ' '; });
  if (!type.starts_with("vector(") && !type.starts_with("vector_int8(")) return 0;
  size_t dimension = 0;
  const char* end = std::from_chars(&type[type.find('(') + 1], type.data() + type.size(), dimension).ptr;
  if (dimension == 0 || dimension > kMostDimensions || *end != ')')
    fail_at(offset, ErrorCode::Sql, "the dimension of {} must be from 1 to {}", subject, kMostDimensions);
  return dimension;
}

bool is_int8_type(std::string_view vector_type) {
  return ascii_lower(vector_type).starts_with("vector_int8");
}

ValueView Column::conform(ValueView value, Arena& arena) const {
  if (dimension == 0 || value.is_null()) return apply_affinity(value, affinity, arena);
  value = unescape_vector(value, arena, name);
  const FloatVector vector = read_vector(value, arena, name);
  check_dimension(vector, dimension, name);
  check_finite(vector, name);
  if (!is_int8) return ValueView::blob(vector.bytes());
  return value.type() == Type::Blob && is_int8_vector(value.bytes())
             ? value
             : ValueView::blob(to_int8(vector, arena));
}

storage::TreeShape Index::shape() const {
  return search ? search->shape() : storage::TreeShape{storage::KeyKind::Bytes, 0, {}};
}

std::optional<size_t> Table::find_column(std::string_view column_name) const {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (same_name(columns[i].name, column_name)) return i;
  }
  return std::nullopt;
}

std::optional<size_t> Table::find_position(std::string_view column_name) const {
  const std::optional<size_t> column = find_column(column_name);
  if (column ? is_rowid(*column) : shows_rowid() && is_rowid_name(column_name)) return rowid_position();
  return column;
}

const Index* Table::primary_key() const {
  const auto found = std::ranges::find_if(indexes, &Index::is_primary_key);
  return found != indexes.end() ? &*found : nullptr;
}

List<const Index*> Table::indexes_in_checking_order() const {
  List<const Index*> ordered;
  for (const bool replaces : {false, true}) {
    for (auto index = indexes.rbegin(); index != indexes.rend(); ++index) {
      if ((index->on_conflict == sql::OnConflict::Replace) == replaces) ordered.push_back(&*index);
    }
  }
  return ordered;
}

List<size_t> Table::inputs_of(const sql::Expr& expr) const {
  List<size_t> inputs;
  const auto note = [&](const sql::Expr& part) {
    if (part.kind != sql::ExprKind::Column) return;
    if (const std::optional<size_t> position = find_position(part.text)) inputs.push_back(*position);
  };
  sql::Walker{note}.walk(expr);
  return inputs;
}

bool is_rowid_name(std::string_view name) {
  return same_name(name, "rowid") || same_name(name, "oid") || same_name(name, "_rowid_");
}

Table describe_table(std::shared_ptr<const sql::CreateTable> definition, Collations& collations) {
  Table table;
  table.name = definition->name.name.text;
  table.is_without_rowid = definition->is_without_rowid;
  table.is_strict = definition->is_strict;
  TableDescriber describer(table, collations);
  for (const sql::ColumnDefinition& column : definition->columns) describer.add_column(column);
  for (const sql::ColumnDefinition& column : definition->columns) {
    for (const sql::Constraint& constraint : column.constraints) describer.add_constraint(constraint, true);
  }
  for (const sql::Constraint& constraint : definition->constraints)
    describer.add_constraint(constraint, false);
  describer.finish();
  table.definition = std::move(definition);
  return table;
}

Index describe_index(std::shared_ptr<const sql::CreateIndex> definition, const Table& table,
                     Collations& collations) {
  Index index;
  index.name = definition->name.name.text;
  index.is_unique = definition->is_unique;
  for (const sql::OrderTerm& term : definition->key)
    index.columns.push_back(describe_key_term(term, table, collations));
  index.definition = std::move(definition);
  complete(index, table);
  if (index.definition->method) {
    index.has_host_collation = false;
    index.search = describe_search_index(index, table);
  }
  check_unstored_columns(index, table);
  return index;
}

}  // namespace skerry::catalog
