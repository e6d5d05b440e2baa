#include "exec/table_writer.h"

#include "base/fail.h"
#include "exec/foreign_keys.h"
#include "exec/index_tree.h"
#include "exec/trigger.h"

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

/// The words of a column that is left out would be lost.
void check_sets_all_or_none(const catalog::Table& table, const catalog::Index& index,
                            const Assigned& assigned) {
  if (!assigned.has(table.rowid_position()) && !assigned.has_any(index.inputs)) return;
  for (const size_t column : index.inputs) {
    if (assigned.has(column)) continue;
    fail(ErrorCode::Sql, "this UPDATE must also set {}, because index {} has content=false",
         table.columns[column].name, index.name);
  }
}

bool fire(const List<Trigger*>& triggers, const Row* old, const Row* row) {
  return std::ranges::all_of(triggers, [&](Trigger* trigger) { return trigger->fire(old, row); });
}

}  // namespace

TableWriter::TableWriter(WriteContext& writes, const catalog::Table& table, RowRules rules)
    : writes_(writes),
      table_(table),
      transaction_(writes.databases.transaction(table.database)),
      rules_(std::move(rules)),
      foreign_keys_(ForeignKeys::of(writes, table)),
      has_value_rules_(
          table.is_strict || !rules_.checks.empty() ||
          std::ranges::any_of(table.columns,
                              [](const catalog::Column& column) { return column.not_null.has_value(); })),
      has_vectors_(std::ranges::any_of(table.columns, &catalog::Column::dimension)),
      stored_row_(table.absent_values.size()) {
  for (const catalog::Index* index : table.indexes_in_checking_order()) {
    if (index->is_unique) unique_indexes_.push_back(&rules_of(*index));
    if (!index->is_contentless) continue;
    for (const size_t column : index->inputs) unstored_ids_.push_back(table.columns[column].stored_id);
  }
}

TableWriter::~TableWriter() = default;

void TableWriter::prepare(Change& change) {
  io::check_stack_room();
  ++change_count_;
  if (change.event == Event::Update) change.assigned.emplace(table_, change.set_positions);
  if (change.event == Event::Insert && table_.is_autoincrement) writes_.keep_sequence_of(*this);
  for (const catalog::Index& index : table_.indexes) {
    if (index.is_contentless && change.assigned) check_sets_all_or_none(table_, index, *change.assigned);
    if (!index.has_host_collation || !change.touches(index.inputs)) continue;
    for (const catalog::IndexColumn& column : index.columns) writes_.settings.require(column.collation);
  }
  // The rows that REPLACE deletes fire triggers only if those may recurse.
  const bool is_replacement = change.event == Event::Delete && change.policy == OnConflict::Replace;
  if (!is_replacement || writes_.settings.is_on(Switch::RecursiveTriggers))
    writes_.compiler.add_triggers(table_, change);
  const auto replaces = [&](OnConflict own) { return resolve(change.policy, own) == OnConflict::Replace; };
  if (change.event != Event::Delete && !table_.is_view &&
      (replaces(table_.rowid_on_conflict) ||
       std::ranges::any_of(table_.indexes, replaces, &catalog::Index::on_conflict))) {
    change.replacement = std::make_unique<Change>(Change{Event::Delete, OnConflict::Replace});
    prepare(*change.replacement);
  }
  const bool has_actions = foreign_keys_ && foreign_keys_->prepare_actions(change);
  change.has_side_effects =
      has_actions || change.replacement || !change.before.empty() || !change.after.empty();
}

bool TableWriter::fetch(int64_t rowid, Row& row, Arena& arena) {
  if (!reader_) reader_.emplace(table_);
  return reader_->fetch(transaction_.view(), rowid, row, arena);
}

bool TableWriter::fetch_again(const Row& old, Row& row, Arena& arena) {
  if (!table_.is_without_rowid) return fetch(old.back().integer(), row, arena);
  const catalog::Index& key = *table_.primary_key();
  IndexRules{&key}.encode_prefix(old, key_);
  const std::optional<int64_t> rowid = find_in_index(transaction_.view().tree(key.tree), key, key_);
  return rowid && fetch(*rowid, row, arena);
}

void TableWriter::load_sequence() {
  const Sequence& sequence = sequence_.emplace(transaction_, writes_.catalog.schema(table_.database), table_);
  rowid_floor_ = sequence.value();
  if (!transaction_.is_concurrent()) return;
  sequence_.reset();
  const PendingSequences& pending = writes_.databases.pending_sequences(table_.database);
  if (const auto earlier = pending.find(table_.name); earlier != pending.end())
    rowid_floor_ = std::max(*rowid_floor_, earlier->second);
}

void TableWriter::store_sequence() {
  const int64_t largest = rowid_floor_.value_or(0);
  if (transaction_.is_concurrent()) {
    writes_.databases.pending_sequences(table_.database)[table_.name] = largest;
    return;
  }
  if (!sequence_) sequence_.emplace(transaction_, writes_.catalog.schema(table_.database), table_);
  sequence_->raise_to(largest);
}

void TableWriter::convert(Row& row, const Assigned* assigned, Arena& arena) const {
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    const Affinity affinity = table_.columns[i].affinity;
    if ((has_vectors_ || !keeps_as_it_is(row[i], affinity)) && (assigned == nullptr || assigned->has(i))) {
      row[i] = table_.columns[i].conform(row[i], arena);
    }
  }
  ValueView& rowid = row.back();
  if (rowid.type() == Type::Integer || (rowid.is_null() && (assigned == nullptr || table_.is_view))) return;
  rowid = apply_affinity(rowid, Affinity::Integer, arena);
  if (rowid.type() != Type::Integer) fail(ErrorCode::Mismatch, "datatype mismatch");
}

/// Sets the columns that follow from the others.
inline void TableWriter::complete(Row& row, Arena& arena) {
  if (table_.rowid_alias) row[*table_.rowid_alias] = row.back();
  if (!table_.generated_columns.empty()) rules_.generate(table_, row, arena);
}

bool TableWriter::exists(int64_t rowid) const {
  Arena unused;
  return storage::fetch_row(transaction_.view().tree(table_.tree), Key::of_rowid(rowid), {}, unused);
}

int64_t TableWriter::new_rowid() {
  if (!knows_largest_rowid()) {
    const std::optional<int64_t> found = transaction_.largest_rowid(transaction_.view().tree(table_.tree));
    largest_rowid_ = found.value_or(0);
    if (found && !transaction_.is_concurrent()) largest_known_at_ = writes_.context.session.write_serial;
  }
  const int64_t largest = std::max(largest_rowid_, rowid_floor_.value_or(INT64_MIN));
  if (largest != INT64_MAX && !transaction_.is_concurrent()) return largest + 1;
  if (largest != INT64_MAX) {
    // The look-up makes this transaction lose to one that took the same id without the counter.
    const int64_t rowid = transaction_.engine().control().draw_rowid(table_.tree, largest + 1);
    if (!exists(rowid)) return rowid;
  }
  for (int attempt = 0; !rowid_floor_ && attempt < 100; ++attempt) {
    const auto rowid = static_cast<int64_t>(io::random_word() >> 2) + 1;
    if (!exists(rowid)) return rowid;
  }
  fail(ErrorCode::Full, "database or disk is full: {} has run out of row ids", table_.name);
}

void TableWriter::fail_constraint(OnConflict action, const Error& error) {
  writes_.failure = action == OnConflict::Replace ? OnConflict::Abort : action;
  throw error;
}

void TableWriter::check_types(const Row& row) const {
  for (size_t i = 0; table_.is_strict && i < table_.columns.size(); ++i) {
    if (row[i].type() == table_.columns[i].strict_type) continue;
    if (const std::string fault = describe_wrong_type(table_, i, row[i]); !fault.empty())
      throw Error(ConstraintKind::DataType, fault);
  }
}

bool TableWriter::check_values(Row& row, const Change& change, Arena& arena) {
  // Generated columns and defaults that are NULL come second, once every default has been put in.
  bool has_second_pass = !table_.generated_columns.empty();
  for (const bool is_second : {false, true}) {
    if (is_second && !has_second_pass) break;
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      const catalog::Column& column = table_.columns[i];
      if (!row[i].is_null() || !column.not_null || (column.generated != nullptr && !is_second) ||
          !change.touches({&i, 1}))
        continue;
      const OnConflict action = resolve(change.policy, *column.not_null);
      if (action == OnConflict::Ignore) return false;
      if (action != OnConflict::Replace || is_second || column.default_value == nullptr) {
        fail_constraint(action, {ConstraintKind::NotNull,
                                 "NOT NULL constraint failed: " + table_.name + "." + column.name});
      }
      row[i] = column.conform(default_value(i, arena), arena);
      complete(row, arena);
      has_second_pass = true;
    }
  }
  check_types(row);
  for (RowRules::Check& check : rules_.checks) {
    if (!change.touches(check.test.inputs()) || check.passes(row)) continue;
    if (change.policy == OnConflict::Ignore) return false;
    fail_constraint(resolve(change.policy, OnConflict::Default),
                    {ConstraintKind::Check, "CHECK constraint failed: " + check.name});
  }
  return true;
}

Error TableWriter::rowid_conflict() const {
  return {table_.rowid_alias ? ConstraintKind::PrimaryKey : ConstraintKind::RowId,
          "UNIQUE constraint failed: " + table_.name + "." +
              (table_.rowid_alias ? table_.columns[*table_.rowid_alias].name : "rowid")};
}

TableWriter::Outcome TableWriter::apply(Upsert& upsert, int64_t rowid, const Row& excluded) {
  Row old;
  Arena arena;
  if (!upsert.update) return Outcome::Skipped;
  if (!fetch(rowid, old, arena)) return Outcome::Passed;
  if (upsert.condition && !is_true(upsert.condition(old, excluded))) return Outcome::Skipped;
  Row row = old;
  for (Assignment& assignment : upsert.assignments) assignment.store(assignment.value(old, excluded), row);
  return update(old, row, *upsert.update, arena) ? Outcome::Updated : Outcome::Skipped;
}

// Rows are replaced only once every other constraint has passed, so that a skipped row changes nothing.
TableWriter::Outcome TableWriter::check_uniqueness(const Row& row, const Row* old, Change& change,
                                                   bool checks_rowid, bool is_recheck) {
  // A null `rules` stands for the row id.
  List<IndexRules*> violated;
  const auto find_other = [&](IndexRules* rules, bool is_fetched_anyway) -> std::optional<int64_t> {
    std::optional<int64_t> other;
    if (rules == nullptr) {
      if (checks_rowid && (is_fetched_anyway || exists(row.back().integer()))) other = row.back().integer();
    } else if (const catalog::Index& index = *rules->index;
               change.touches(index.inputs) && rules->covers(row) && rules->encode_prefix(row, key_)) {
      other = find_in_index(transaction_.view().tree(index.tree), index, key_);
    }
    return old != nullptr && other == old->back().integer() ? std::nullopt : other;
  };
  const auto check = [&](IndexRules* rules, Upsert* upsert) {
    const std::optional<int64_t> other = find_other(rules, upsert != nullptr && upsert->update);
    if (!other) return Outcome::Passed;
    if (upsert != nullptr) return apply(*upsert, *other, row);
    const OnConflict own = rules != nullptr ? rules->index->on_conflict : table_.rowid_on_conflict;
    const OnConflict action = is_recheck ? OnConflict::Abort : resolve(change.policy, own);
    if (action == OnConflict::Ignore) return Outcome::Skipped;
    if (action != OnConflict::Replace)
      fail_constraint(action, rules != nullptr ? rules->conflict_in(table_) : rowid_conflict());
    violated.push_back(rules);
    return Outcome::Passed;
  };
  Upsert* for_any = nullptr;
  for (Upsert& upsert : is_recheck ? std::span<Upsert>() : change.upserts) {
    if (!upsert.has_target) {
      for_any = &upsert;
      break;
    }
    IndexRules* rules = upsert.target != nullptr ? &rules_of(*upsert.target) : nullptr;
    if (const Outcome outcome = check(rules, &upsert); outcome != Outcome::Passed) return outcome;
  }
  const auto check_rest = [&](IndexRules* rules) {
    const auto names_it = [&](const Upsert& upsert) {
      return upsert.has_target && upsert.target == (rules != nullptr ? rules->index : nullptr);
    };
    return !is_recheck && std::ranges::any_of(change.upserts, names_it) ? Outcome::Passed
                                                                        : check(rules, for_any);
  };
  Outcome outcome = checks_rowid ? check_rest(nullptr) : Outcome::Passed;
  for (size_t i = 0; outcome == Outcome::Passed && i < unique_indexes_.size(); ++i)
    outcome = check_rest(unique_indexes_[i]);
  if (outcome != Outcome::Passed || violated.empty()) return outcome;

  Row replaced;
  Arena arena;
  for (IndexRules* rules : violated) {
    // It is looked up anew, since what an earlier delete set off may have given its id to another row.
    const std::optional<int64_t> other = find_other(rules, true);
    if (other && fetch(*other, replaced, arena)) remove(replaced, *change.replacement, true);
  }
  if (!change.replacement->has_side_effects) return outcome;
  // What those deletes set off may have removed the row being updated, or moved others into its way.
  if (old != nullptr && !exists(old->back().integer())) return Outcome::Skipped;
  return check_uniqueness(row, old, change, checks_rowid || (old == nullptr && !table_.is_without_rowid),
                          true);
}

void TableWriter::put_row(const Row& row, storage::ColumnMask changed) {
  for (size_t i = 0; i < table_.columns.size(); ++i) {
    if (i != table_.rowid_alias) stored_row_[table_.columns[i].stored_id] = row[i];
  }
  for (const size_t id : unstored_ids_) stored_row_[id] = {};
  largest_rowid_ = std::max(largest_rowid_, row.back().integer());
  transaction_.put(table_.tree, Key::of_rowid(row.back().integer()), stored_row_, changed);
}

void TableWriter::report(Action action, const Row& row) const {
  if (!table_.shows_rowid() || table_.name.starts_with("sqlite_")) return;
  writes_.settings.hooks.on_change(
      {action, writes_.catalog.name_of(table_.database).c_str(), table_.name.c_str(), row.back().integer()});
}

/// All that follows the write of a row, or for a view stands in its place.
inline bool TableWriter::finish(const Row* old, const Row* row, Change& change, bool is_replaced) {
  const Row& latest = row != nullptr ? *row : *old;
  if (writes_.settings.hooks.on_change && !is_replaced) [[unlikely]] {
    report(old == nullptr ? Action::Insert : row == nullptr ? Action::Delete : Action::Update, latest);
  }
  if (foreign_keys_) foreign_keys_->after_write(old, row, change.columns());
  if (change.returning != nullptr) change.returning->add(latest);
  if (!change.after.empty()) fire(change.after, old, row);
  return !table_.is_view;
}

bool TableWriter::fire_before_insert(const Row& row, Change& change, Arena& arena) {
  Row shown = row;
  if (shown.back().is_null()) shown.back() = -1;
  complete(shown, arena);
  check_types(shown);
  return fire(change.before, nullptr, &shown);
}

bool TableWriter::insert(Row& row, Change& change, Arena& arena) {
  if (table_.is_view) return fire_before_insert(row, change, arena) && finish(nullptr, &row, change);
  convert(row, nullptr, arena);
  if (!change.before.empty() && !fire_before_insert(row, change, arena)) return false;
  const bool has_own_rowid = !row.back().is_null();
  if (!has_own_rowid) row.back() = new_rowid();
  if (rowid_floor_) rowid_floor_ = std::max(*rowid_floor_, row.back().integer());
  complete(row, arena);
  if (has_value_rules_ && !check_values(row, change, arena)) return false;
  if (has_own_rowid || !unique_indexes_.empty()) {
    const Outcome outcome = check_uniqueness(row, nullptr, change, has_own_rowid);
    if (outcome != Outcome::Passed) return outcome == Outcome::Updated;
    // A trigger of a replaced row may have taken the hidden row id.
    if (table_.is_without_rowid && change.replacement && change.replacement->has_side_effects)
      row.back() = new_rowid();
  }
  if (foreign_keys_) foreign_keys_->before_write(nullptr, &row, nullptr);
  put_row(row, storage::kAllColumns);
  for (IndexRules& rules : rules_.indexes) {
    if (rules.index->search) {
      entries_.write(transaction_, *rules.index, nullptr, &row);
    } else if (const std::string_view key = rules.key_of(row, key_); !key.empty()) {
      add_to_index(transaction_, *rules.index, key);
    }
  }
  if (!table_.is_without_rowid) writes_.context.session.last_insert_rowid = row.back().integer();
  return finish(nullptr, &row, change);
}

/// After something else may have changed the row: reads it again, and takes from it what is not being set.
bool TableWriter::reload(const Row& old, Row& current, Row& row, const Change& change, Arena& arena) {
  if (!fetch_again(old, current, arena)) return false;
  for (size_t i = 0; i < row.size(); ++i) row[i] = change.touches({&i, 1}) ? row[i] : current[i];
  complete(row, arena);
  return true;
}

bool TableWriter::update(const Row& old, Row& row, Change& change, Arena& arena) {
  const Assigned& assigned = *change.columns();
  convert(row, &assigned, arena);
  complete(row, arena);
  Row reloaded;
  if (!change.before.empty()) {
    check_types(row);
    if (!fire(change.before, &old, &row)) return false;
    if (!table_.is_view && !reload(old, reloaded, row, change, arena)) return false;
  }
  if (table_.is_view) return finish(&old, &row, change);
  if (writes_.has_seen_other_writes() && !reload(old, reloaded, row, change, arena)) return false;
  const auto current = [&]() -> const Row& { return reloaded.empty() ? old : reloaded; };
  const bool moves = row.back().integer() != current().back().integer();
  const uint64_t erased_before = erased_rows_;
  if (has_value_rules_ && !check_values(row, change, arena)) return false;
  if ((moves || !unique_indexes_.empty()) &&
      check_uniqueness(row, &current(), change, moves) != Outcome::Passed)
    return false;
  if (erased_rows_ != erased_before && change.replacement->has_side_effects) {
    // The rest of the row may have changed, and the keys that it then has must be free too.
    if (!reload(old, reloaded, row, change, arena)) return false;
    check_uniqueness(row, &current(), change, moves, true);
  }
  if (foreign_keys_) foreign_keys_->before_write(&current(), &row, &assigned);
  if (moves) largest_known_at_ = 0;
  if (moves) transaction_.erase(table_.tree, Key::of_rowid(current().back().integer()));
  put_row(row, moves ? storage::kAllColumns : assigned.stored_mask());
  for (IndexRules& rules : rules_.indexes) {
    if (!moves && !assigned.has_any(rules.index->inputs)) continue;
    if (rules.index->search) {
      entries_.write(transaction_, *rules.index, &current(), &row);
      continue;
    }
    const std::string_view before = rules.key_of(current(), old_key_);
    const std::string_view after = rules.key_of(row, key_);
    if (before == after) continue;
    if (!before.empty()) remove_from_index(transaction_, *rules.index, before);
    if (!after.empty()) add_to_index(transaction_, *rules.index, after);
  }
  return finish(&current(), &row, change);
}

int64_t TableWriter::erase_all(const storage::View& before) {
  largest_known_at_ = 0;
  storage::TreeScanner scanner;
  Vector batch;
  List<int64_t> rowids;
  const storage::TreeView tree = before.tree(table_.tree);
  scanner.open(tree, false);
  for (size_t count = scanner.next(kBatchRows); count != 0; count = scanner.next(kBatchRows)) {
    scanner.read_rowids(batch, nullptr, count);
    rowids.insert(rowids.end(), batch.integers(), batch.integers() + count);
  }
  for (IndexRules& rules : rules_.indexes) {
    const catalog::Index& index = *rules.index;
    const storage::TreeView keys = before.tree(index.tree);
    // A scan steps through the keys that were deleted earlier too.
    if (constexpr size_t kStepsPerFetch = 4;
        index.search && index.search->key_kind == storage::KeyKind::Bytes) {
      TableReader(table_, index.inputs).scan(before, [&](const Row& row) {
        entries_.write(transaction_, index, &row, nullptr);
      });
    } else if (index.search) {
      for (const int64_t rowid : rowids) transaction_.erase(index.tree, Key::of_rowid(rowid));
    } else if (keys.rows_at_most() > kStepsPerFetch * rowids.size()) {
      Row row;
      Arena arena;
      for (const int64_t rowid : rowids) {
        arena.clear();
        if (const std::string_view key = fetch(rowid, row, arena) ? rules.key_of(row, key_) : "";
            !key.empty())
          remove_from_index(transaction_, index, key);
      }
    } else {
      for (scanner.open(keys, false); scanner.next(kBatchRows) != 0;)
        scanner.for_each_key([&](size_t /*row*/, std::string_view key) {
          transaction_.erase(index.tree, Key::of_bytes(key));
        });
    }
  }
  for (const int64_t rowid : rowids) transaction_.erase(table_.tree, Key::of_rowid(rowid));
  make_room();
  return std::ssize(rowids);
}

bool TableWriter::erase(const Row& old, Change& change) { return remove(old, change, false); }

bool TableWriter::remove(const Row& old, Change& change, bool is_replaced) {
  Row reloaded;
  Arena arena;
  if (!change.before.empty() &&
      (!fire(change.before, &old, nullptr) || (!table_.is_view && !fetch_again(old, reloaded, arena))))
    return false;
  if (table_.is_view) return finish(&old, nullptr, change);
  if (writes_.has_seen_other_writes() && !fetch_again(old, reloaded, arena)) return false;
  const Row& current = reloaded.empty() ? old : reloaded;
  ++erased_rows_;
  largest_known_at_ = 0;
  if (foreign_keys_) foreign_keys_->before_write(&current, nullptr, nullptr);
  transaction_.erase(table_.tree, Key::of_rowid(current.back().integer()));
  for (IndexRules& rules : rules_.indexes) {
    if (rules.index->search) {
      entries_.write(transaction_, *rules.index, &current, nullptr);
    } else if (const std::string_view key = rules.key_of(current, key_); !key.empty()) {
      remove_from_index(transaction_, *rules.index, key);
    }
  }
  return finish(&current, nullptr, change, is_replaced);
}

}  // namespace skerry::exec
