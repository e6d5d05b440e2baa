#include "api/session.h"

#include "base/fail.h"

namespace skerry {

Session::Session(std::shared_ptr<txn::Engine> engine, bool is_read_only)
    : transaction(std::move(engine)), threads(io::usable_cores()), is_read_only_(is_read_only) {
  transaction.describe_tree = [this](storage::TreeId tree) { return describe_tree(tree); };
}

std::string Session::describe_tree(storage::TreeId tree) const {
  for (const catalog::Entry* entry : schema_ ? schema_->entries() : std::vector<const catalog::Entry*>()) {
    if (entry->tree == tree) return "table " + entry->table_name;
  }
  return "the schema";
}

void Session::check_schema(const storage::View& view) {
  const storage::LogPosition position = transaction.position();
  const bool may_differ =
      transaction.engine().replica().last_catalog_change() > std::min(position, schema_checked_at_);
  if (schema_checked_at_ == 0 ||
      (may_differ && catalog::read_setting(view, catalog::Setting::SchemaVersion) != schema_->version)) {
    schema_ = std::make_shared<const catalog::Schema>(catalog::Schema::load(view));
  }
  schema_checked_at_ = position;
}

void Session::adopt_schema(std::shared_ptr<const catalog::Schema> schema) {
  schema_ = std::move(schema);
  has_uncommitted_schema_ = true;
}

// Its version number may come round again with other contents.
void Session::forget_uncommitted_schema() {
  if (has_uncommitted_schema_) schema_checked_at_ = 0;
}

void Session::check_writable() const {
  if (is_read_only_) fail(ErrorCode::ReadOnly, "attempt to write a readonly database");
}

void Session::begin(sql::Begin::Mode mode) {
  if (transaction.is_explicit()) fail(ErrorCode::Sql, "cannot start a transaction within a transaction");
  if (mode == sql::Begin::Mode::Immediate || mode == sql::Begin::Mode::Exclusive) {
    transaction.interruption.restart();
    begin_writing();
  }
  mode == sql::Begin::Mode::Concurrent ? transaction.begin_concurrent() : transaction.begin();
  began_with_savepoint_ = has_just_lost_ = false;
}

void Session::commit() {
  if (!transaction.is_explicit()) fail(ErrorCode::Sql, "cannot commit - no transaction is active");
  if (deferred_violations > 0) fail(ErrorCode::Constraint, "FOREIGN KEY constraint failed");
  transaction.interruption.restart();
  // Like SQLite's, a COMMIT that finds the lock busy leaves the transaction open.
  try {
    transaction.serialize();
  } catch (const Error& error) {
    has_just_lost_ = error.code() == ErrorCode::Conflict;
    if (has_just_lost_) undo_all();
    throw;
  }
  commit_writes();
}

void Session::store_sequences() {
  const storage::View view = transaction.begin_statement();
  const catalog::Schema& schema = *schema_in(view);
  for (const auto& [name, largest] : std::exchange(pending_sequences, {})) {
    const catalog::Table* table = schema.find_table(name);
    if (table != nullptr && table->is_autoincrement)
      exec::Sequence(transaction, schema, *table).raise_to(largest);
  }
  transaction.end_statement();
}

void Session::commit_writes() {
  try {
    if (!pending_sequences.empty()) store_sequences();
    transaction.commit();
  } catch (...) {
    undo_all();
    throw;
  }
  has_uncommitted_schema_ = false;
  deferred_violations = 0;
  savepoints_.clear();
}

void Session::rollback() {
  if (std::exchange(has_just_lost_, false)) return;
  if (!transaction.is_explicit()) fail(ErrorCode::Sql, "cannot rollback - no transaction is active");
  undo_all();
}

void Session::undo_all() noexcept {
  transaction.rollback();
  pending_sequences.clear();
  forget_uncommitted_schema();
  has_uncommitted_schema_ = false;
  deferred_violations = 0;
  savepoints_.clear();
}

void Session::abandon_statement(sql::OnConflict failure) {
  const storage::LogPosition base = transaction.position();
  if (transaction.has_lost()) {
    has_just_lost_ = true;
    failure = sql::OnConflict::Rollback;
  }
  if (failure == sql::OnConflict::Fail) {
    transaction.end_statement();
    if (!transaction.is_explicit()) commit_writes();
  } else if (failure == sql::OnConflict::Rollback || !transaction.is_explicit()) {
    undo_all();
  } else {
    transaction.roll_back_statement();
  }
  // The error may rest on a commit that is not durable yet.
  transaction.engine().make_visible(base);
}

void Session::add_savepoint(const std::string& name) {
  if (!transaction.is_explicit()) {
    begin(sql::Begin::Mode::Deferred);
    began_with_savepoint_ = true;
  }
  savepoints_.push_back({name, deferred_violations, pending_sequences});
  transaction.add_savepoint();
}

size_t Session::find_savepoint(std::string_view name) const {
  for (size_t depth = savepoints_.size(); depth-- > 0;) {
    if (same_name(savepoints_[depth].name, name)) return depth;
  }
  fail(ErrorCode::Sql, "no such savepoint: {}", name);
}

void Session::release_savepoint(std::string_view name) {
  const size_t depth = find_savepoint(name);
  if (depth == 0 && began_with_savepoint_) {
    commit();
    return;
  }
  savepoints_.resize(depth);
  transaction.release_savepoint(depth);
}

void Session::roll_back_to_savepoint(std::string_view name) {
  const size_t depth = find_savepoint(name);
  savepoints_.resize(depth + 1);
  transaction.roll_back_to_savepoint(depth);
  deferred_violations = savepoints_.back().deferred_violations;
  pending_sequences = savepoints_.back().pending_sequences;
  forget_uncommitted_schema();
}

}  // namespace skerry
