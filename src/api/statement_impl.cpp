#include "api/statement_impl.h"

#include "base/fail.h"

namespace skerry {
namespace {

template <typename... Kinds>
bool is_any(const sql::Statement& statement) {
  return (std::holds_alternative<Kinds>(statement) || ...);
}

void refuse_unsupported(const sql::ParsedStatement& parsed) {
  const sql::Statement& statement = *parsed.statement;
  const char* feature = parsed.explain == sql::Explain::Program ? "EXPLAIN without QUERY PLAN"

                        : is_any<sql::CreateTrigger>(statement)       ? "CREATE TRIGGER"
                        : is_any<sql::CreateVirtualTable>(statement)  ? "CREATE VIRTUAL TABLE"
                        : is_any<sql::AlterTable>(statement)          ? "ALTER TABLE"
                        : is_any<sql::Attach, sql::Detach>(statement) ? "attaching databases"

                                                                      : nullptr;
  if (feature != nullptr) fail(ErrorCode::Unsupported, "{} is not supported", feature);
  if (is_any<sql::CreateView>(statement) && parsed.parameter_count != 0)
    fail(ErrorCode::Sql, "parameters are not allowed in views");
}

bool has_plan(const sql::Statement& statement) {
  return is_any<sql::Select, sql::Insert, sql::Update, sql::Delete>(statement);
}

}  // namespace

StatementImpl::StatementImpl(std::shared_ptr<Session> session, sql::ParsedStatement parsed)
    : session_(std::move(session)),
      parsed_(std::move(parsed)),
      sql_(std::exchange(parsed_.text, {})),
      kind_(is_explain()                              ? Kind::Explain
            : is_any<sql::Select>(*parsed_.statement) ? Kind::Query
            : has_plan(*parsed_.statement)            ? Kind::Mutation
                                                      : Kind::Command),
      parameter_bytes_(static_cast<size_t>(parsed_.parameter_count)),
      context_(session_->transaction.engine().budget(), session_->facts,
               Interruption(session_->transaction.interrupts)) {
  refuse_unsupported(parsed_);
  context_.view = &lease_.view;
  context_.parameters.resize(parameter_bytes_.size());
  for (Vector& parameter : context_.parameters) parameter.set_constant({});
  if (has_plan(*parsed_.statement)) session_->transaction.glance(lease_, [&] { refresh_program(); });
  if (kind_ == Kind::Explain) {
    column_names_ = {"id", "parent", "notused", "detail"};
  } else if (const auto* pragma = std::get_if<sql::Pragma>(&*parsed_.statement)) {
    column_names_ = pragma_columns(*pragma);
  }
}

void StatementImpl::fail_no_parameter(int index) const {
  fail(ErrorCode::Range, "no parameter {}: the statement has {}", index, parameter_count());
}

int StatementImpl::parameter_index(std::string_view name) const {
  for (const sql::ParameterName& parameter : parsed_.parameter_names) {
    if (parameter.name == name) return parameter.number;
  }
  fail(ErrorCode::Range, "no parameter named {}", name);
}

std::unique_ptr<plan::Program> StatementImpl::compile(std::vector<plan::PlanLine>* lines) {
  auto program = std::make_unique<plan::Program>(
      environment_of(*session_, context_, session_->schema_in(lease_.view)), lines);
  std::visit(
      [&](const auto& statement) {
        if constexpr (requires { program->compile(statement); }) program->compile(statement);
      },
      *parsed_.statement);
  return program;
}

inline void StatementImpl::refresh_program() {
  if (program_ && program_->schema() == session_->schema_in(lease_.view) &&
      program_->enforces_foreign_keys() == session_->enforces_foreign_keys &&
      !program_->statistics().has_shifted(lease_.view)) [[likely]] {
    return;
  }
  recompile();
}

void StatementImpl::recompile() {
  program_ = compile(nullptr);
  if (kind_ != Kind::Query) return;
  column_names_.clear();
  for (const plan::Output& output : program_->outputs()) column_names_.push_back(output.name);
  const exec::Columns& columns = program_->rows().columns;
  columns_.assign(columns.begin(), columns.begin() + std::ssize(column_names_));
}

inline size_t StatementImpl::next_rows() {
  if (rows_ == nullptr) {
    session_->facts.statement_time_ms.store(0, std::memory_order_relaxed);
    context_.threads = session_->threads;
    context_.interruption.restart();
    session_->transaction.interruption.restart();
    if (kind_ == Kind::Query) {
      start_query();
    } else {
      kind_ == Kind::Mutation ? run_write() : kind_ == Kind::Explain ? explain() : run_command();
      if (rows_ == nullptr) return 0;
    }
    // A short first batch, for callers who want only the first rows.
    want_ = exec::kSmallBatchRows;
  }
  try {
    session_->transaction.check_lease(lease_);
    context_.interruption.check();
    if (const size_t size = rows_->next(std::exchange(want_, kBatchRows))) return size;
  } catch (...) {
    end_run();
    throw;
  }
  end_run();
  return 0;
}

inline void StatementImpl::start_query() {
  session_->transaction.open_lease(lease_);
  try {
    refresh_program();
    rows_ = program_->rows().source.get();
    rows_->open();
  } catch (...) {
    end_run();
    throw;
  }
}

void StatementImpl::end_run() noexcept {
  rows_ = nullptr;
  context_.end_run();
  if (kind_ == Kind::Query) session_->transaction.close_lease(lease_);
}

void StatementImpl::run_write() {
  int64_t changes = 0;
  bool has_started = false;
  const auto record_changes = [&] {
    context_.end_run();
    session_->facts.changes = changes;
    session_->facts.total_changes += changes;
  };
  session_->run_write(
      lease_.view,
      [&] {
        refresh_program();
        has_started = true;
        run_mutation(*session_, *program_, changes);
        record_changes();
      },
      [&] {
        const sql::OnConflict failure = has_started ? program_->writes().failure : sql::OnConflict::Abort;
        if (failure != sql::OnConflict::Fail) changes = 0;
        record_changes();
        return failure;
      });
}

void StatementImpl::explain() {
  std::vector<plan::PlanLine> lines;
  if (has_plan(*parsed_.statement)) session_->transaction.glance(lease_, [&] { compile(&lines); });
  std::vector<Value> values;
  for (size_t i = 0; i < lines.size(); ++i) {
    for (const ValueView value : std::initializer_list<ValueView>{i + 1, lines[i].parent, 0, lines[i].detail})
      values.emplace_back(value);
  }
  show(std::move(values));
}

void StatementImpl::run_command() {
  Session& session = *session_;
  const sql::Statement& statement = *parsed_.statement;
  if (const auto* begin = std::get_if<sql::Begin>(&statement)) {
    session.begin(begin->mode);
  } else if (is_any<sql::Commit>(statement)) {
    session.commit();
  } else if (const auto* rollback = std::get_if<sql::Rollback>(&statement)) {
    rollback->savepoint ? session.roll_back_to_savepoint(rollback->savepoint.text) : session.rollback();
  } else if (const auto* savepoint = std::get_if<sql::Savepoint>(&statement)) {
    session.add_savepoint(savepoint->name.text);
  } else if (const auto* release = std::get_if<sql::Release>(&statement)) {
    session.release_savepoint(release->savepoint.text);
  } else if (const auto* pragma = std::get_if<sql::Pragma>(&statement)) {
    show(run_pragma(session, *pragma));
  } else if (const auto* vacuum = std::get_if<sql::Vacuum>(&statement)) {
    run_vacuum(*vacuum);
  } else if (is_schema_change(statement)) {
    // Programs run CREATE ... IF NOT EXISTS at every start, which should not have to wait for the write lock.
    bool is_done = false;
    const auto look = [&] { is_done = is_already_so(statement, *session.schema_in(lease_.view)); };
    session.transaction.glance(lease_, look);
    if (is_done) session.transaction.read(lease_, look);
    if (is_done) return;
    session.run_write(
        lease_.view, [&] { change_schema(session, context_, statement); },
        [] { return sql::OnConflict::Abort; });
  } else {
    // ANALYZE and REINDEX have nothing to do, since statistics and indexes are always current.
    const auto* analyze = std::get_if<sql::Analyze>(&statement);
    const sql::Name& name =
        (analyze != nullptr ? analyze->target : std::get<sql::Reindex>(statement).target).name;
    if (!name || same_name(name.text, "main") || (analyze == nullptr && find_collation(name.text))) return;
    session.transaction.glance(lease_, [&] {
      const catalog::Schema& schema = *session.schema_in(lease_.view);
      if (schema.find_entry(name.text) != nullptr || schema.find_table(name.text) != nullptr) return;
      fail_at(name.offset, ErrorCode::Sql, "no such table or index: {}", name.text);
    });
  }
}

void StatementImpl::run_vacuum(const sql::Vacuum& vacuum) {
  plan::check_schema_name({vacuum.schema, {}});
  if (session_->transaction.is_explicit()) fail(ErrorCode::Sql, "cannot VACUUM from within a transaction");
  if (!vacuum.into) {
    session_->check_writable();
    session_->transaction.vacuum();
    return;
  }
  const sql::Expr& into = *vacuum.into;
  const ValueView path = into.kind == sql::ExprKind::Parameter ? context_.parameters.back()[0]
                         : into.is_literal()                   ? into.literal()
                                                               : ValueView();
  if (path.type() != Type::Text)
    fail_at(into.offset, ErrorCode::Sql, "VACUUM INTO needs a text literal or parameter");
  back_up(*session_, path.to_string(), false);
}

void StatementImpl::show(std::vector<Value> values) {
  if (values.empty()) return;
  std::vector<exec::ValueCell> cells;
  cells.reserve(values.size());
  for (Value& value : values) cells.push_back({std::move(value), nullptr});
  fixed_rows_ = exec::make_values(std::move(cells), column_names_.size());
  columns_.assign(fixed_rows_.columns.begin(), fixed_rows_.columns.end());
  rows_ = fixed_rows_.source.get();
  rows_->open();
}

// The public class. It is defined here so that each call reaches the code above without a further jump.

void Batch::throw_no_such_column(size_t index) {
  fail(ErrorCode::Range, "no column {} in the current row", index);
}

Statement::Statement(std::unique_ptr<StatementImpl> impl) : impl_(std::move(impl)) {}
Statement::Statement(Statement&&) noexcept = default;
Statement& Statement::operator=(Statement&&) noexcept = default;
Statement::~Statement() = default;

Statement& Statement::bind(int index, ValueView value) {
  impl_->bind(index, value);
  batch_ = {};
  return *this;
}

Statement& Statement::bind(std::string_view name, ValueView value) {
  return bind(impl_->parameter_index(name), value);
}

void Statement::clear_bindings() {
  for (int index = 1; index <= parameter_count(); ++index) bind(index, {});
}

int Statement::parameter_count() const { return impl_->parameter_count(); }

Batch Statement::next_batch() {
  batch_ = {};
  const size_t size = impl_->next_rows();
  return {impl_->columns().data(), impl_->columns().size(), size};
}

bool Statement::advance() {
  row_ = 0;
  batch_ = {};
  const size_t size = impl_->next_rows();
  if (size != 0) batch_ = {impl_->columns().data(), impl_->columns().size(), size};
  return size != 0;
}

void Statement::reset() {
  batch_ = {};
  impl_->reset();
}

size_t Statement::column_count() const { return impl_->column_names().size(); }

std::string_view Statement::column_name(size_t index) const {
  if (index >= column_count())
    fail(ErrorCode::Range, "no column {}: the result has {}", index, column_count());
  return impl_->column_names()[index];
}

std::string_view Statement::sql() const { return impl_->sql(); }
bool Statement::is_explain() const { return impl_->is_explain(); }

}  // namespace skerry
