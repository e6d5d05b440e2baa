#pragma once

// The interfaces that SQL functions implement.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/arena.h"
#include "base/compare.h"
#include "base/interruption.h"
#include "base/rows.h"
#include "base/vector.h"
#include "catalog/usage.h"

namespace skerry::catalog {

/// What a function may know of the connection that runs it.
struct SessionFacts {
  int64_t changes = 0;
  int64_t total_changes = 0;
  int64_t last_insert_rowid = 0;
  /// Counts the write statements that have started. It rises within one if a host's function runs another.
  uint64_t write_serial = 0;
  /// Unix time, read on first use within a statement's run. Zero until then.
  std::atomic<int64_t> statement_time_ms{0};
  /// The width of a vector search's beam, or zero for the index's choice.
  size_t ef_search = 0;
  bool has_exact_vectors = false;
  Usage usage;
};

/// What a function keeps between the calls made at one place of a statement, such as a parsed pattern.
class CallMemo {
 public:
  virtual ~CallMemo() = default;
};

struct CallContext {
  /// Holds the bytes of results. A result may also point into an argument.
  Arena& arena;
  /// That of the leftmost argument which has one.
  Collation collation;
  SessionFacts& session;
  /// The function's own `state`.
  const void* state = nullptr;
  /// Null where there is no place to keep one. It lasts from run to run.
  std::unique_ptr<CallMemo>* memo = nullptr;
  /// "an index", "a CHECK constraint" or "a generated column", where a result must not depend on the clock.
  const char* stored_in = nullptr;
  /// For a function that runs long. Null outside a statement.
  const Interruption* interruption = nullptr;
  size_t threads = 1;
};

/// A distance is an ordinary function, by which a vector index may order rows. The other three name a text
/// index in their first argument, and its searcher computes them.
enum class SearchRole : uint8_t { None, Distance, Match, Score, Excerpt };

/// What the binder must know of a function.
struct FunctionTraits {
  /// The result can differ from one statement to the next, so it may not be stored in an index or a generated
  /// column. Implied if it is not pure.
  bool varies = false;
  bool reads_subtypes = false;
  /// Supplied by the program, and so called on its thread alone.
  bool is_host = false;
  bool is_direct_only = false;
  bool is_innocuous = false;
  SearchRole search_role = SearchRole::None;
};

inline constexpr int kAnyArgumentCount = 1000;

struct ScalarFunction {
  std::string_view name;
  int min_arguments;
  int max_arguments;
  ValueView (*call)(CallContext& context, std::span<const ValueView> arguments);
  /// True when, within one run of a statement, the result depends on the arguments alone. It may then be
  /// computed once, or on any thread.
  bool is_pure = true;
  FunctionTraits traits{};
  const void* state = nullptr;
  /// A quicker way to the same results for the rows of a batch. It returns false to leave them to `call`.
  bool (*call_batch)(CallContext& context, std::span<const Vector* const> arguments, Rows rows,
                     Vector& out) = nullptr;
  size_t fewest_batch_rows = 16;
  /// Takes its place in views, triggers and table definitions, which whoever made the file has written.
  const ScalarFunction* when_stored = nullptr;
};

/// The running state of one aggregate for many groups, which are numbered from 0. Used by one thread.
class Accumulator : public Pooled {
 public:
  virtual ~Accumulator() = default;

  /// Grows to this many groups. A new group has seen no row.
  virtual void resize(size_t groups) = 0;
  /// Forgets all groups.
  virtual void clear() = 0;
  /// Adds row i to group `groups[i]`, or every row to group 0 if `groups` is null. Arguments may be
  /// constant, and their bytes do not outlive the call.
  virtual void update(std::span<const Vector* const> arguments, const uint32_t* groups, size_t rows) = 0;
  /// Adds group `from[i]` of `other`, an accumulator of the same function, to group `into[i]`. Called only
  /// if the function is order-free.
  virtual void merge(const Accumulator& other, const uint32_t* from, const uint32_t* into, size_t count) = 0;
  /// Row i of `out` becomes the result of `groups[i]`. Its bytes stay valid until the next change.
  virtual void finish(const uint32_t* groups, size_t count, Vector& out) = 0;
  virtual size_t reserved_bytes() const = 0;

  /// For a function that Keeps::Values: this many values, NULLs aside, will come for the group, in ascending
  /// order and before those of any later group. It need then keep only what its result rests on.
  virtual void expect_sorted(uint32_t /*group*/, uint64_t /*count*/) {}

  /// For windows, which use group 0 alone: its result so far, after which more rows may come.
  virtual void peek(Vector& out) {
    const uint32_t group = 0;
    finish(&group, 1, out);
  }
  /// Takes the oldest rows out of group 0 again. False, with nothing done, if the function cannot.
  virtual bool remove(std::span<const Vector* const> /*arguments*/, size_t /*rows*/) { return false; }
};

/// How an aggregate's state grows with its input.
enum class Keeps : uint8_t {
  Little,
  Rows,    ///< As its result does.
  Values,  ///< It holds its first argument's values, to pick from them by their order.
};

struct AggregateFunction {
  std::string_view name;
  int min_arguments;
  int max_arguments;
  std::unique_ptr<Accumulator> (*create)(Collation collation);
  /// True when rows may arrive in any order, split over accumulators that are then merged.
  bool is_order_free = true;
  FunctionTraits traits{};
  /// In place of `create`, for a function that has state of its own.
  const std::function<std::unique_ptr<Accumulator>()>* create_host = nullptr;
  bool allows_window = true;
  Keeps keeps = Keeps::Little;

  std::unique_ptr<Accumulator> start(Collation collation) const {
    return create_host != nullptr ? (*create_host)() : create(collation);
  }
};

/// Steps through the rows of a table-valued function.
class TableCursor {
 public:
  virtual ~TableCursor() = default;
  /// Starts over. The arguments' bytes stay valid until the next open().
  virtual void open(std::span<const ValueView> arguments) = 0;
  virtual bool next() = 0;
  /// Of the current row. Bytes must lie in `arena` or in an argument.
  virtual ValueView column(size_t index, Arena& arena) = 0;
};

struct IndexFunction;

struct TableFunction {
  std::string_view name;
  int min_arguments;
  int max_arguments;
  /// Names, separated by spaces. The hidden ones, which `*` leaves out, are numbered after the others.
  std::string_view columns;
  std::string_view hidden_columns;
  std::unique_ptr<TableCursor> (*create)(const void* state);
  const void* state = nullptr;
  /// In place of `create`.
  const IndexFunction* of_index = nullptr;
};

struct FunctionListing {
  std::string_view name;
  bool is_aggregate;
  int min_arguments;
  int max_arguments;
  bool is_deterministic;
};

inline List<std::string> split_names(std::string_view names) {
  List<std::string> split(names.empty() ? 0 : 1);
  for (const char c : names) c == ' ' ? void(split.emplace_back()) : split.back().push_back(c);
  return split;
}

/// Looks functions up by name, in any case, and argument count.
class FunctionLibrary {
 public:
  virtual ~FunctionLibrary() = default;
  virtual const ScalarFunction* find_scalar(std::string_view name, int argument_count) const = 0;
  virtual const AggregateFunction* find_aggregate(std::string_view name, int argument_count) const = 0;
  virtual const TableFunction* find_table_function(std::string_view name) const = 0;
  /// Whether any function has this name, for telling a wrong argument count from an unknown function.
  virtual bool has_name(std::string_view name) const = 0;
};

}  // namespace skerry::catalog
