#pragma once

// The interfaces that search indexes implement: those made by CREATE INDEX ... USING.
//
// A search index has a tree keyed by the table's row ids. Writing a row puts an entry there, which the index
// has computed from the row, and deleting it erases the entry. Entries live only in write sets, the log and
// the delta: at a checkpoint the kind's hook takes them into its own pages. So a snapshot of the index is
// those pages, less every row that has a version in a layer of changes, plus the entries of those layers.
//
// A kind that must know what a deleted row held has byte keys instead: the entry, and then the row id.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/convert.h"
#include "base/function_ref.h"
#include "base/interruption.h"
#include "catalog/function.h"
#include "sql/ast.h"
#include "storage/checkpoint_writer.h"
#include "storage/view.h"

namespace skerry::catalog {

class SearchIndex;
struct Index;
struct Table;

/// One index in one snapshot. It is valid for as long as the statement runs.
struct SearchView {
  const storage::View* database = nullptr;
  /// For the layers of changes.
  storage::TreeView tree;
  /// Never null.
  const storage::PageArrays* pages = nullptr;

  /// Counts as a read of the whole index.
  SearchView(const storage::View& view, storage::TreeId id);
  SearchView() = default;

  bool is_changed(int64_t rowid) const { return tree.find_change(storage::Key::of_rowid(rowid)) != nullptr; }
  /// Visits the changed rows in order, with their entries, or with none where they were deleted. `weight` is
  /// the cost of one visit, in rows of a plain scan: enough of them bring the next checkpoint forward.
  void for_each_change(size_t weight,
                       FunctionRef<void(int64_t, std::optional<std::string_view>)> visit) const;
  /// The same for either kind of key.
  void for_each_version(size_t weight, FunctionRef<void(storage::Key, const storage::Version&)> visit) const;
};

/// Nothing for a deletion.
std::optional<std::string_view> entry_of(const storage::Version& version);

/// For a hook: the same over the changes that it is given.
void for_each_change(const storage::ChangeTree& changes,
                     FunctionRef<void(int64_t, std::optional<std::string_view>)> visit);
void for_each_version(const storage::ChangeTree& changes,
                      FunctionRef<void(storage::Key, const storage::Version&)> visit);

struct SearchHit {
  int64_t rowid;
  /// A distance, or a score.
  double value;
};

/// Removes the rows that fail the query's conditions, and keeps the order of the rest.
using RowFilter = std::function<void(std::vector<int64_t>& rowids)>;

/// What a searcher may use of the statement that owns it.
struct SearchContext {
  const Table& table;
  MemoryBudget& budget;
  const Interruption& interruption;
  const SessionFacts& session;
};

/// One place in a statement that searches. Used by one thread.
class Searcher {
 public:
  virtual ~Searcher() = default;

  /// Starts a query, which is not NULL. Its bytes do not outlast the call. A malformed one is ErrorCode::Sql.
  virtual void open(const SearchView& view, ValueView query) = 0;
  /// These are likely to be opened next, in order and with their bytes at the same addresses. They are valid
  /// until the next call.
  virtual void foresee(std::span<const ValueView> /*queries*/) {}
  /// The statement's run has ended, and with it the view. Frees what is large.
  virtual void release() {}

  /// Sets `hits` to the next best rows that pass `filter`, which may be empty, best first: `want` of them, or
  /// fewer at the end. In an exact order, ties go by row id. An approximate search may end early, when a scan
  /// would be quicker.
  virtual void next_best(size_t want, const RowFilter& filter, std::vector<SearchHit>& hits) = 0;
};

/// The searcher of an index whose rows match a query or do not.
class TextSearcher : public Searcher {
 public:
  /// Writes the next matching rows in ascending order, and returns how many. Zero at the end.
  virtual size_t next_matches(std::span<int64_t> rowids) = 0;
  /// Each row's score, which is above zero if and only if it matches, and to the bit what next_best() gives.
  /// Rows come in any order, though ascending ones should be quickest.
  virtual void score(std::span<const int64_t> rowids, double* scores) = 0;
  /// The result of a function with SearchRole::Excerpt. `texts` are the row's values of the searched columns,
  /// and `arguments` those after the query.
  virtual ValueView excerpt(const ScalarFunction& function, std::span<const ValueView> texts,
                            std::span<const ValueView> arguments, Arena& arena) = 0;
};

/// The `state` of a distance between vectors.
struct Distance {
  /// An exact searcher of a VECTOR column that needs no index and takes no filter. Its view is of the table.
  std::unique_ptr<Searcher> (*make_scan)(const SearchContext& context, size_t column);
};

/// Steps through the rows of a table-valued function of an index. Used by one thread.
class IndexCursor {
 public:
  virtual ~IndexCursor() = default;

  /// Starts over. There is an argument for each parameter, which is NULL if it was left out. Neither they nor
  /// the view outlast the call, but the snapshot does.
  virtual void open(const SearchView& view, const SearchIndex& index,
                    std::span<const ValueView> arguments) = 0;
  /// Starts each of `columns` that is not null with up to `limit` more rows, and returns how many. Zero at
  /// the end. Their bytes go into `arena`.
  virtual size_t next(size_t limit, std::span<Vector* const> columns, Arena& arena) = 0;
  /// If so, it is not kept for the statement's next run.
  virtual bool holds_much() const = 0;
};

struct CursorContext {
  MemoryBudget& budget;
  const Interruption& interruption;
  size_t threads;
};

/// What a TableFunction has whose first argument names an index.
struct IndexFunction {
  /// The name of the index's kind.
  std::string_view kind;
  /// Names, separated by spaces, of the arguments after the first. Any may be given as `name => value`.
  std::string_view parameters;
  /// A bit for each of its columns that holds the index's keys.
  uint32_t key_columns;
  /// It has a row for each key, which is in its first column. Any other key stands for one of a few groups.
  bool covers_all;
  std::unique_ptr<IndexCursor> (*create)(const CursorContext& context);
};

/// The rows of a table for a new index, and the means to store them without a change set.
struct BulkLoad {
  using VisitBatch =
      FunctionRef<void(std::span<const Vector* const> inputs, std::span<const int64_t> rowids)>;

  uint64_t rows_at_most;
  MemoryBudget& budget;
  FunctionRef<void(VisitBatch)> scan;
  FunctionRef<void(storage::TreeEdit)> edit;
};

/// One index with its options. Immutable.
class SearchIndex {
 public:
  enum class Purpose : uint8_t { Nearest, Text, Functions };

  explicit SearchIndex(Purpose own_purpose, storage::KeyKind own_key_kind = storage::KeyKind::RowId)
      : purpose(own_purpose), key_kind(own_key_kind) {}
  virtual ~SearchIndex() = default;

  /// A text index has TextSearchers. One that serves table-valued functions has no searchers.
  const Purpose purpose;
  const storage::KeyKind key_kind;

  /// With its kind's number as the owner, and with all that the hook must know as the parameters.
  virtual storage::TreeShape shape() const = 0;
  /// From a row's values of the indexed columns. False if the index leaves the row out.
  virtual bool make_entry(std::span<const ValueView> values, std::string& entry) const = 0;
  /// Of the keys that its table-valued functions give.
  virtual Affinity key_affinity() const { return Affinity::Blob; }
  /// Fills a new index, or returns false to have its entries written one by one.
  virtual bool load(const BulkLoad& /*rows*/) const { return false; }
  /// The function by which it orders rows, ascending, if it is a vector index.
  virtual const ScalarFunction* distance() const { return nullptr; }
  /// Of one of its columns, by place in the index, or of all.
  virtual std::unique_ptr<Searcher> make_searcher(const SearchContext& /*context*/, const Index& /*index*/,
                                                  std::optional<size_t> /*column*/) const {
    return nullptr;
  }

  /// Visits each row of the table that the index should hold, in order, with its entry.
  using Entries = FunctionRef<void(FunctionRef<void(int64_t, std::string_view)>)>;
  /// For PRAGMA integrity_check: reports each way in which the index differs from those. A report is to be
  /// followed by "index NAME", as in "row 7 missing from". For a contentless index every entry is empty.
  virtual void check(const SearchView& view, Entries entries,
                     FunctionRef<void(std::string)> report) const = 0;
};

/// Of 0 and 1, and of 'true' and 'false' in any case.
std::optional<bool> as_flag(ValueView value);

/// What follows WITH.
class SearchOptions {
 public:
  explicit SearchOptions(Index& index) : index_(index) {}

  /// Each takes an option by name, and throws an error that names it if its value is not of this kind.
  std::optional<double> number(std::string_view name, double least, double most);
  std::optional<int64_t> integer(std::string_view name, int64_t least, int64_t most);
  std::optional<std::string> text(std::string_view name);
  std::optional<bool> flag(std::string_view name);
  /// Whether the option is there. The column that it names is added to the index's inputs.
  bool column(std::string_view name, const Table& table);
  /// The place of the value among `choices`, in any case.
  std::optional<size_t> choice(std::string_view name, std::span<const std::string_view> choices);
  /// Takes the option `content`, and if it is false marks the index as contentless.
  void allow_contentless();
  /// Throws for an option that was not asked for.
  void finish() const;

 private:
  const sql::IndexOption* take_option(std::string_view name);
  const Value* take(std::string_view name);

  Index& index_;
  List<std::string_view> known_;
};

struct SearchKind {
  /// As it follows USING.
  std::string_view name;
  /// Its TreeShape::owner.
  uint32_t number;
  /// The index has plain columns. Throws ErrorCode::Sql for any that do not suit, and for bad options.
  std::shared_ptr<const SearchIndex> (*describe)(const Index& index, const Table& table,
                                                 SearchOptions& options);
  /// Must not trust an entry or a page: either may come from a damaged file.
  void (*merge)(storage::StoredTree& tree, const storage::ChangeTree& changes,
                const storage::MergeContext& context);
  std::span<const ScalarFunction> (*functions)();
  const TableFunction* (*find_table_function)(std::string_view name) = nullptr;
};

/// These three are defined by the layer that puts the library together.
std::span<const SearchKind* const> search_kinds();
const ScalarFunction* find_search_function(std::string_view name);
const TableFunction* find_index_function(std::string_view name);

/// For an index whose definition has USING.
std::shared_ptr<const SearchIndex> describe_search_index(Index& index, const Table& table);

}  // namespace skerry::catalog
