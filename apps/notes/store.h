#pragma once

// The database that holds a collection's index. store.cpp has its tables.

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "notes/folder.h"
#include "skerry/skerry.h"

namespace skerry::notes {

using NoteId = int64_t;

/// The rows that belong to a note have its id in the high bits of theirs, and so lie together.
template <unsigned kBits>
struct PartIds {
  static constexpr size_t kMost = size_t{1} << kBits;

  static int64_t of(NoteId note, size_t place) { return note << kBits | static_cast<int64_t>(place); }
  static int64_t first(NoteId note) { return of(note, 0); }
  static int64_t last(NoteId note) { return of(note, kMost - 1); }
  static NoteId note_of(int64_t id) { return id >> kBits; }
  static uint32_t place_of(int64_t id) { return static_cast<uint32_t>(id & (kMost - 1)); }
};
using PassageIds = PartIds<16>;
using NameIds = PartIds<8>;

/// A connection that keeps its statements prepared.
class Queries {
 public:
  explicit Queries(const Database& database) : connection_(database.connect()) {}

  Connection& connection() { return connection_; }
  Statement& prepared(std::string_view sql);

  template <typename... Args>
  void run(std::string_view sql, const Args&... args) {
    prepared(sql).run(args...);
  }
  /// Calls `visit(row)`, which must not run the same SQL.
  template <typename Visit, typename... Args>
  void each(std::string_view sql, const Visit& visit, const Args&... args) {
    const Run run{prepared(sql).bind_all(args...)};
    while (run.statement.step()) visit(run.statement);
  }
  /// The first column of the first row, or NULL.
  template <typename... Args>
  Value value(std::string_view sql, const Args&... args) {
    const Run run{prepared(sql).bind_all(args...)};
    return run.statement.step() ? Value(run.statement.column(0)) : Value();
  }
  template <typename... Args>
  int64_t integer(std::string_view sql, const Args&... args) {
    return value(sql, args...).view().to_integer();
  }

 private:
  struct Run {
    Statement& statement;
    ~Run() { statement.reset(); }
  };

  Connection connection_;
  std::map<std::string, Statement, std::less<>> statements_;
};

class Store : public Queries {
 public:
  /// Makes the index if there is none. In a folder that cannot be written, it is a temporary one.
  static Store open(const Folder& folder, const std::string& memory_limit);
  static void remove(const Folder& folder);

  bool is_temporary() const { return path_.empty(); }
  /// False once the file has been deleted or replaced.
  bool is_in_place() const;

  /// Empty if it is not set.
  std::string setting(std::string_view name);
  void set(std::string_view name, const std::string& value);

  // These two need a transaction.

  /// Forgets all words, so that every note is read again. `language` may be "none".
  void reset_text(const std::string& language);
  /// Forgets all vectors. With no dimensions, there will be none.
  void reset_vectors(size_t dimensions);

  /// Adds the approximate index once there are enough vectors to need it.
  void index_vectors_if_many();

 private:
  Store(const Database& database, std::string path);

  void create_tables_if_new();

  std::string path_;
  std::pair<uint64_t, uint64_t> identity_;
};

/// A database in memory whose table texts(head, body) is read as the passages of an index in `language` are.
/// Throws if there is no stemmer for it.
Queries scratch_texts(const std::string& language);

}  // namespace skerry::notes
