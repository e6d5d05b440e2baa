#include "exec/table_writer.h"

#include <algorithm>

#include "base/fail.h"
#include "exec/foreign_keys.h"
#include "exec/index_key.h"

namespace skerry::exec {
namespace {

using sql::OnConflict;
using storage::Key;

OnConflict resolve(OnConflict of_statement, OnConflict of_constraint) {
  if (of_statement != OnConflict::Default) return of_statement;
  return of_constraint != OnConflict::Default ? of_constraint : OnConflict::Abort;
}

bool keeps_as_it_is(ValueView value, Affinity affinity) {
  return value.type() == Type::Integer ? affinity != Affinity::Text && affinity != Affinity::Real
                                       : value.type() == Type::Text && !is_numeric(affinity);
}

}  // namespace

Assigned::Assigned(const catalog::Table& table, std::span<const size_t> positions)
    : flags_(table.columns.size() + 1) {
  for (const size_t position : positions) {
    if (table.is_rowid(position)) {
      flags_.back() = flags_[table.rowid_alias.value_or(position)] = 1;
    } else {
      flags_[position] = 1;
      stored_mask_ |= storage::column_bit(table.columns[position].stored_id);
    }
  }
}

bool Assigned::has_any(std::span<const size_t> positions) const {
  return std::ranges::any_of(positions, [&](size_t position) { return has(position); });
}

bool Assigned::touches(const catalog::Index& index) const {
  return std::ranges::any_of(index.columns,
                             [&](const catalog::IndexColumn& column) { return has(column.column); });
}

WriteContext::WriteContext(Context& statement, txn::Transaction& open_transaction,
                           const catalog::Schema& current_schema,
                           std::function<RowRules(const catalog::Table&)> compile_rules)
    : context(statement),
      transaction(open_transaction),
      schema(current_schema),
      compile_rules_(std::move(compile_rules)) {}

WriteContext::~WriteContext() = default;

TableWriter& WriteContext::writer_for(const catalog::Table& table) {
  std::unique_ptr<TableWriter>& writer = writers_[&table];
  if (!writer) writer = std::make_unique<TableWriter>(*this, table, compile_rules_(table));
  return *writer;
}

TableWriter::TableWriter(WriteContext& writes, const catalog::Table& table, RowRules rules)
    : writes_(writes),
      table_(table),
      rules_(std::move(rules)),
      reader_(table),
      foreign_keys_(ForeignKeys::of(writes, table)),
      has_not_null_(std::ranges::any_of(
          table.columns, [](const catalog::Column& column) { return column.not_null != nullptr; })),
      stored_row_(table.absent_values.size()) {}

TableWriter::~TableWriter() = default;

bool TableWriter::has_side_effects(OnConflict policy) const {
  const auto replaces = [&](OnConflict own) { return resolve(policy, own) == OnConflict::Replace; };
  return (foreign_keys_ && foreign_keys_->has_actions()) || replaces(table_.rowid_on_conflict) ||
         std::ranges::any_of(table_.indexes, replaces, &catalog::Index::on_conflict);
}

void TableWriter::convert(Row& row, const Assigned* assigned, Arena& arena) const {
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    const Affinity affinity = table_.columns[i].affinity;
    if (!keeps_as_it_is(row[i], affinity) && (assigned == nullptr || assigned->has(i))) {
      row[i] = apply_affinity(row[i], affinity, arena);
    }
  }
  ValueView& rowid = row.back();
  if (rowid.type() == Type::Integer || (rowid.is_null() && assigned == nullptr)) return;
  rowid = apply_affinity(rowid, Affinity::Integer, arena);
  if (rowid.type() != Type::Integer) fail(ErrorCode::Mismatch, "datatype mismatch");
}

bool TableWriter::exists(int64_t rowid) const {
  Arena unused;
  return storage::fetch_row(writes_.transaction.view().tree(table_.tree), Key::of_rowid(rowid), {}, unused);
}

int64_t TableWriter::new_rowid(std::optional<int64_t> floor) {
  txn::Transaction& transaction = writes_.transaction;
  const int64_t largest = std::max(
      transaction.largest_rowid(transaction.view().tree(table_.tree)).value_or(0), floor.value_or(INT64_MIN));
  if (largest != INT64_MAX && !transaction.is_concurrent()) return largest + 1;
  if (largest != INT64_MAX) {
    // The look-up makes this transaction lose to one that took the same id without the counter.
    const int64_t rowid = transaction.engine().control().draw_rowid(table_.tree, largest + 1);
    if (!exists(rowid)) return rowid;
  }
  for (int attempt = 0; !floor && attempt < 100; ++attempt) {
    const auto rowid = static_cast<int64_t>(io::random_word() >> 2) + 1;
    if (!exists(rowid)) return rowid;
  }
  fail(ErrorCode::Full, "database or disk is full: {} has run out of row ids", table_.name);
}

void TableWriter::fail_constraint(OnConflict action, std::string_view kind, std::string_view subject) {
  writes_.failure = action == OnConflict::Replace ? OnConflict::Abort : action;
  fail(ErrorCode::Constraint, "{} constraint failed: {}", kind, subject);
}

bool TableWriter::check_values(Row& row, const Assigned* assigned, OnConflict policy, Arena& arena) {
  for (size_t i = 0; has_not_null_ && i < table_.columns.size(); ++i) {
    const catalog::Column& column = table_.columns[i];
    if (column.not_null == nullptr || !row[i].is_null() || (assigned != nullptr && !assigned->has(i)))
      continue;
    const OnConflict action = resolve(policy, column.not_null->on_conflict);
    if (action == OnConflict::Ignore) return false;
    if (action == OnConflict::Replace)
      row[i] = arena.keep(apply_affinity(default_value(i), column.affinity, arena));
    if (row[i].is_null()) fail_constraint(action, "NOT NULL", table_.name + "." + column.name);
  }
  if (rules_.checks.empty()) return true;
  for (size_t i = 0; i < row.size(); ++i) rules_.row[i].set_constant(row[i]);
  for (const RowRules::Check& check : rules_.checks) {
    const ValueView outcome = check.test->evaluate(kOneRow)[0];
    if (outcome.is_null() || is_true(outcome)) continue;
    if (policy == OnConflict::Ignore) return false;
    fail_constraint(resolve(policy, OnConflict::Default), "CHECK", check.name);
  }
  return true;
}

// Rows are replaced only once every other constraint has passed, so that a skipped row changes nothing.
bool TableWriter::check_uniqueness(const Row& row, const Row* old, const Assigned* assigned,
                                   bool checks_rowid, OnConflict policy) {
  std::vector<int64_t> in_the_way;
  const auto clash = [&](int64_t other, OnConflict own, const auto& subject) {
    if (old != nullptr && other == old->back().integer()) return true;
    const OnConflict action = resolve(policy, own);
    if (action == OnConflict::Replace) {
      in_the_way.push_back(other);
    } else if (action != OnConflict::Ignore) {
      fail_constraint(action, "UNIQUE", subject());
    }
    return action == OnConflict::Replace;
  };
  const int64_t rowid = row.back().integer();
  const auto rowid_name = [&] {
    return table_.name + "." + (table_.rowid_alias ? table_.columns[*table_.rowid_alias].name : "rowid");
  };
  if (checks_rowid && exists(rowid) && !clash(rowid, table_.rowid_on_conflict, rowid_name)) return false;
  for (auto index = table_.indexes.rbegin(); index != table_.indexes.rend(); ++index) {
    if (!index->is_unique || (assigned != nullptr && !assigned->touches(*index))) continue;
    if (!encode_index_prefix(key_, *index, [&](size_t position) { return row[position]; })) continue;
    const std::optional<int64_t> other =
        storage::first_rowid_with_prefix(writes_.transaction.view().tree(index->tree), key_);
    if (other && !clash(*other, index->on_conflict, [&] { return qualified_column_names(table_, *index); }))
      return false;
  }
  if (in_the_way.empty()) return true;
  Row replaced;
  Arena arena;
  for (const int64_t other : in_the_way) {
    if (fetch(other, replaced, arena)) erase(replaced);
  }
  if (!foreign_keys_ || !foreign_keys_->has_actions()) return true;
  // The actions of those deletes may have removed the row being updated, or moved others into its way.
  return (old == nullptr || exists(old->back().integer())) &&
         check_uniqueness(row, old, assigned, checks_rowid, OnConflict::Abort);
}

Key TableWriter::index_key(const catalog::Index& index, const Row& row, std::string& key) const {
  encode_index_prefix(key, index, [&](size_t position) { return row[position]; });
  storage::append_key_rowid(key, row[table_.rowid_position()].integer());
  return Key::of_bytes(key);
}

void TableWriter::put_row(const Row& row, storage::ColumnMask changed) {
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    if (i != table_.rowid_alias) stored_row_[table_.columns[i].stored_id] = row[i];
  }
  writes_.transaction.put(table_.tree, Key::of_rowid(row.back().integer()), stored_row_, changed);
}

bool TableWriter::insert(Row& row, OnConflict policy, std::optional<int64_t> rowid_floor, Arena& arena) {
  convert(row, nullptr, arena);
  const bool has_own_rowid = !row.back().is_null();
  if (!has_own_rowid) row.back() = new_rowid(rowid_floor);
  if (table_.rowid_alias) row[*table_.rowid_alias] = row.back();
  if (!check_values(row, nullptr, policy, arena) ||
      !check_uniqueness(row, nullptr, nullptr, has_own_rowid, policy))
    return false;
  if (foreign_keys_) foreign_keys_->before_write(nullptr, &row, nullptr);
  put_row(row, storage::kAllColumns);
  for (const catalog::Index& index : table_.indexes)
    writes_.transaction.put(index.tree, index_key(index, row, key_), {});
  if (foreign_keys_) foreign_keys_->after_write(nullptr, &row, nullptr);
  return true;
}

bool TableWriter::update(const Row& given_old, Row& row, const Assigned& assigned, OnConflict policy,
                         Arena& arena) {
  convert(row, &assigned, arena);
  if (table_.rowid_alias) row[*table_.rowid_alias] = row.back();
  const int64_t old_rowid = given_old.back().integer();
  const bool moves = row.back().integer() != old_rowid;
  const uint64_t erased_before = erased_rows_;
  if (!check_values(row, &assigned, policy, arena) ||
      !check_uniqueness(row, &given_old, &assigned, moves, policy))
    return false;

  // Replacing another row can, through a foreign key's action, have changed this one.
  Row current;
  if (erased_rows_ != erased_before && foreign_keys_ && fetch(old_rowid, current, arena)) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = assigned.has(i) ? row[i] : current[i];
  }
  const Row& old = current.empty() ? given_old : current;

  txn::Transaction& transaction = writes_.transaction;
  if (foreign_keys_) foreign_keys_->before_write(&old, &row, &assigned);
  if (moves) transaction.erase(table_.tree, Key::of_rowid(old_rowid));
  put_row(row, moves ? storage::kAllColumns : assigned.stored_mask());
  for (const catalog::Index& index : table_.indexes) {
    if (!moves && !assigned.touches(index)) continue;
    const Key before = index_key(index, old, old_key_);
    const Key after = index_key(index, row, key_);
    if (before == after) continue;
    transaction.erase(index.tree, before);
    transaction.put(index.tree, after, {});
  }
  if (foreign_keys_) foreign_keys_->after_write(&old, &row, &assigned);
  return true;
}

void TableWriter::erase(const Row& old) {
  ++erased_rows_;
  if (foreign_keys_) foreign_keys_->before_write(&old, nullptr, nullptr);
  writes_.transaction.erase(table_.tree, Key::of_rowid(old.back().integer()));
  for (const catalog::Index& index : table_.indexes)
    writes_.transaction.erase(index.tree, index_key(index, old, key_));
  if (foreign_keys_) foreign_keys_->after_write(&old, nullptr, nullptr);
}

}  // namespace skerry::exec
