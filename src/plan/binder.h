#pragma once

#include <deque>
#include <optional>

#include "catalog/schema.h"
#include "plan/bound.h"

namespace skerry::plan {

/// What one name in a FROM clause stands for.
struct ScopeItem {
  std::string name;
  /// A table's columns are made on demand from `first_id`. Anything else has `columns`.
  const catalog::Table* table = nullptr;
  ColumnId first_id = 0;
  std::vector<Output> columns{};
  /// The columns that USING or NATURAL has merged into one further left.
  std::vector<size_t> merged{};

  size_t size() const { return table != nullptr ? table->columns.size() : columns.size(); }
  const std::string& name_of(size_t index) const {
    return table != nullptr ? table->columns[index].name : columns[index].name;
  }
  ExprPtr column(size_t index) const {
    return table != nullptr ? make_table_column(*table, first_id, index) : columns[index].expr;
  }
  std::optional<size_t> find(std::string_view column_name) const;
  bool is_merged(size_t index) const { return std::ranges::count(merged, index) != 0; }
};

/// The names that the expressions of one SELECT can see.
struct Scope {
  Scope* parent = nullptr;
  /// How many scopes, and how many expression subqueries, lie around it.
  size_t level = 0;
  size_t subquery_depth = 0;
  std::vector<ScopeItem> items{};
  /// The result columns that have an alias, once they are bound.
  std::vector<Output> aliases{};
  /// Where aggregates go, while they are allowed.
  Query* aggregating = nullptr;
};

/// Resolves the names of one statement.
class Binder {
 public:
  Binder(const catalog::Schema& schema, const catalog::FunctionLibrary& functions)
      : schema_(schema), functions_(functions) {}

  QueryPtr bind_select(const sql::Select& select, Scope* outer = nullptr);
  ExprPtr bind(const sql::Expr& expr, Scope& scope);

  /// Makes the common tables of a write statement visible from now on.
  void enter_with(const sql::With& with, Scope* outer = nullptr);
  /// Adds a stored table, and no common table or view of that name.
  void add_table(const catalog::Table& table, const sql::Source& source, Query& query, Scope& scope);
  Scope make_scope(Scope* parent) const {
    return {parent, parent != nullptr ? parent->level + 1 : 1, captures_.size()};
  }

 private:
  /// What an expression subquery takes from the row that encloses it.
  struct Capture {
    Exprs arguments;
    std::vector<ColumnId> slots;
  };
  struct CommonTable {
    const sql::CommonTable* definition;
    Scope* outer;
    /// The common tables that its body can see end at this one.
    CommonTable* last_visible;
    CommonTable* previous;
    QueryPtr bound{};
    bool is_being_bound = false;
    /// While a recursive arm is bound: the table, and the one source that may name it.
    const Query* recursive = nullptr;
    const sql::Source* recursive_source = nullptr;
  };

  /// Whether, and how, a subquery in FROM may be flattened into the query around it.
  enum class Merge : uint8_t { Never, AsInner, AsLeft };
  static Merge merge_for(const sql::Source& source) {
    return source.join == sql::JoinKind::Left ? Merge::AsLeft : Merge::AsInner;
  }

  ColumnId new_ids(size_t count);

  // Expressions
  ExprPtr bind_column(const sql::Expr& expr, Scope& scope);
  ExprPtr capture(ExprPtr expr, size_t from_depth);
  Exprs bind_all(std::span<const sql::ExprPtr> exprs, Scope& scope);
  ExprPtr bind_chain(const sql::Expr& expr, Op op, Scope& scope);
  ExprPtr bind_binary(const sql::Expr& expr, Scope& scope);
  ExprPtr bind_unary(const sql::Expr& expr, Scope& scope);
  ExprPtr bind_case(const sql::Expr& expr, Scope& scope);
  ExprPtr bind_between(const sql::Expr& expr, Scope& scope);
  ExprPtr bind_in_list(const sql::Expr& expr, Scope& scope);
  ExprPtr bind_subquery(const sql::Expr& expr, Scope& scope);
  ExprPtr bind_call(const sql::Expr& expr, Scope& scope);
  ExprPtr bind_aggregate(const sql::Expr& expr, const catalog::AggregateFunction* function, Scope& scope);
  /// `body` may use its argument many times, and `value` is still computed once.
  ExprPtr share(ExprPtr value, const std::function<ExprPtr(const ExprPtr&)>& body);

  // Queries
  QueryPtr bind_body(const sql::Select& select, Scope* outer, CommonTable* recursive);
  QueryPtr bind_core(const sql::SelectCore& core, const sql::Select* whole, Scope& scope);
  QueryPtr bind_values(const sql::SelectCore& core, Scope& scope);
  void bind_outputs(const sql::SelectCore& core, Query& query, Scope& scope);
  ExprPtr bind_term(const sql::Expr& term, size_t number, const char* clause, Query& query, Scope& scope);
  void describe_compound(Query& query);
  void bind_compound_order(const sql::Select& select, Query& query, std::span<Scope> scopes);

  // FROM
  void bind_sources(const std::vector<sql::Source>& sources, Query& query, Scope& scope);
  void bind_named_source(const sql::Source& source, Query& query, Scope& scope);
  void bind_common_table(CommonTable& table, const sql::Source& source, Query& query, Scope& scope);
  void bind_group(const sql::Source& source, Query& query, Scope& scope);
  std::vector<Output> add_query(QueryPtr inner, const std::string& name, Merge merge, Query& query);
  std::vector<Output> add_relation(Relation relation, const std::vector<Output>& outputs, Query& query);

  const catalog::Schema& schema_;
  const catalog::FunctionLibrary& functions_;
  ColumnId next_id_ = 0;
  std::vector<Capture> captures_;
  std::deque<CommonTable> common_tables_;
  CommonTable* visible_tables_ = nullptr;
  std::vector<const sql::CreateView*> open_views_;
  size_t nesting_ = 0;
  size_t select_count_ = 0;
  /// The level of the scope of each column resolved so far, for telling what a part of a query refers to.
  std::vector<size_t> levels_used_;
};

/// A comparison, with the operands' affinities and collations taken into account.
ExprPtr make_comparison(exec::Comparison comparison, const ExprPtr& left, const ExprPtr& right);

/// Throws unless the name is in the one schema that there is.
void check_schema_name(const sql::QualifiedName& name);

/// The names that the columns of a result have when it is used as a table: "a", "a:1" and so on.
void make_names_distinct(std::vector<Output>& columns);

}  // namespace skerry::plan
