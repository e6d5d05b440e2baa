#include "harness/driver.h"

#ifndef SKERRY_BENCH_DUCKDB_MISSING

#include <duckdb.h>

#include <stdexcept>
#include <utility>

namespace skerry::bench {
namespace {

/// Owns one of the C API's objects.
template <typename T, auto destroy>
class Owned {
 public:
  explicit Owned(T object = {}) : object_(object) {}
  Owned(Owned&& other) noexcept : object_(std::exchange(other.object_, {})) {}
  ~Owned() { destroy(&object_); }

  T get() const { return object_; }
  T* address() { return &object_; }

 private:
  T object_;
};

using Result = Owned<duckdb_result, duckdb_destroy_result>;

[[noreturn]] void fail(const char* message) {
  throw std::runtime_error(message != nullptr ? message : "DuckDB failed and gave no reason");
}

class DuckdbStatement {
 public:
  DuckdbStatement(duckdb_connection connection, const std::string& sql) {
    if (duckdb_prepare(connection, sql.c_str(), statement_.address()) != DuckDBSuccess) {
      fail(duckdb_prepare_error(statement_.get()));
    }
  }

  void run(const Operation& operation, Answer& answer) {
    idx_t index = 0;
    for (const Cell& cell : operation.parameters) {
      ++index;
      // Integers are bound in the columns' own type, so that no cast keeps a filter from an index.
      const duckdb_state state =
          cell.is_text()
              ? duckdb_bind_varchar_length(statement_.get(), index, cell.text().data(), cell.text().size())
              : duckdb_bind_int32(statement_.get(), index, static_cast<int32_t>(cell.integer()));
      if (state != DuckDBSuccess) fail(duckdb_prepare_error(statement_.get()));
    }
    Result result;
    if (duckdb_execute_prepared(statement_.get(), result.address()) != DuckDBSuccess) {
      fail(duckdb_result_error(result.address()));
    }
    const idx_t columns = duckdb_column_count(result.address());
    while (true) {
      const Owned<duckdb_data_chunk, duckdb_destroy_data_chunk> chunk(duckdb_fetch_chunk(result.get()));
      if (chunk.get() == nullptr) break;
      hashes_.assign(duckdb_data_chunk_get_size(chunk.get()), RowHash(operation.salt));
      for (idx_t column = 0; column < columns; ++column) {
        add_column(duckdb_data_chunk_get_vector(chunk.get(), column),
                   duckdb_column_type(result.address(), column));
      }
      for (const RowHash hash : hashes_) answer.add(hash);
    }
  }

 private:
  static void add(int64_t value, RowHash& hash) { hash.add_integer(value); }
  static void add(const duckdb_hugeint& value, RowHash& hash) {
    const auto low = static_cast<int64_t>(value.lower);
    value.upper == (low < 0 ? -1 : 0) ? hash.add_integer(low) : hash.add_other();
  }
  static void add(const duckdb_string_t& text, RowHash& hash) {
    const uint32_t size = text.value.inlined.length;
    const bool is_inlined = size <= sizeof text.value.inlined.inlined;
    hash.add_text({is_inlined ? text.value.inlined.inlined : text.value.pointer.ptr, size});
  }

  template <typename T>
  void add_values(duckdb_vector vector) {
    const auto* values = static_cast<const T*>(duckdb_vector_get_data(vector));
    const uint64_t* validity = duckdb_vector_get_validity(vector);
    for (size_t row = 0; row < hashes_.size(); ++row) {
      const bool is_null = validity != nullptr && (validity[row / 64] >> (row % 64) & 1) == 0;
      is_null ? hashes_[row].add_other() : add(values[row], hashes_[row]);
    }
  }

  void add_column(duckdb_vector vector, duckdb_type type) {
    switch (type) {
      case DUCKDB_TYPE_INTEGER:
        return add_values<int32_t>(vector);
      case DUCKDB_TYPE_BIGINT:
        return add_values<int64_t>(vector);
      case DUCKDB_TYPE_HUGEINT:
        return add_values<duckdb_hugeint>(vector);
      case DUCKDB_TYPE_VARCHAR:
        return add_values<duckdb_string_t>(vector);
      default:
        for (RowHash& hash : hashes_) hash.add_other();
    }
  }

  Owned<duckdb_prepared_statement, duckdb_destroy_prepare> statement_;
  std::vector<RowHash> hashes_;
};

class DuckdbDriver final : public Driver {
 public:
  explicit DuckdbDriver(const std::string& path) {
    char* error = nullptr;
    if (duckdb_open_ext(path.c_str(), database_.address(), nullptr, &error) != DuckDBSuccess) {
      const std::unique_ptr<char, void (*)(void*)> message(error, duckdb_free);
      fail(message.get());
    }
    if (duckdb_connect(database_.get(), connection_.address()) != DuckDBSuccess) fail("cannot connect");
  }

  void execute(const std::string& sql) override {
    Result result;
    if (duckdb_query(connection_.get(), sql.c_str(), result.address()) != DuckDBSuccess) {
      fail(duckdb_result_error(result.address()));
    }
  }
  std::unique_ptr<Program> prepare(std::span<const std::string> statements) override {
    return std::make_unique<ProgramOf<DuckdbStatement>>(*connection_.address(), statements);
  }
  void checkpoint() override { execute("CHECKPOINT"); }

  /// There is no primary key: DuckDB finds ascending ids by its zone maps, and a key would spend its memory
  /// allowance on an index.
  void load(const Table& table) override {
    std::string columns;
    for (const Column& column : table.columns()) {
      columns += (columns.empty() ? "" : ", ") + column.name;
      columns += column.type == Column::Type::Text ? " VARCHAR" : " INTEGER";
    }
    execute("CREATE TABLE " + table.name() + "(" + columns + ")");
    execute("BEGIN");
    append(table.name(), static_cast<size_t>(table.rows()),
           [&](size_t i) { return table.row(static_cast<int64_t>(i) + 1); });
    execute("COMMIT");
    for (const std::string& sql : table.index_sql()) execute(sql);
  }

  /// One joined UPDATE, since DuckDB is not meant for thousands of single-row statements.
  void update(const Table& table, std::span<const int64_t> ids) override {
    std::string assignments;
    for (const Column& column : table.columns()) {
      if (column.role != Column::Role::Updated) continue;
      assignments += (assignments.empty() ? "" : ", ") + column.name + " = changes." + column.name;
    }
    execute("CREATE TEMP TABLE changes AS SELECT * FROM " + table.name() + " LIMIT 0");
    append("changes", ids.size(), [&](size_t i) { return table.row(ids[i]); });
    execute("UPDATE " + table.name() + " SET " + assignments +
            " FROM changes WHERE changes.id = " + table.name() + ".id");
    execute("DROP TABLE changes");
  }

 private:
  template <typename RowAt>
  void append(const std::string& table, size_t rows, RowAt row_at) {
    Owned<duckdb_appender, duckdb_appender_destroy> appender;
    const auto check = [&](duckdb_state state) {
      if (state != DuckDBSuccess) fail(duckdb_appender_error(appender.get()));
    };
    check(duckdb_appender_create(connection_.get(), nullptr, table.c_str(), appender.address()));
    for (size_t i = 0; i < rows; ++i) {
      for (const Cell& cell : row_at(i)) {
        check(cell.is_text()
                  ? duckdb_append_varchar_length(appender.get(), cell.text().data(), cell.text().size())
                  : duckdb_append_int32(appender.get(), static_cast<int32_t>(cell.integer())));
      }
      check(duckdb_appender_end_row(appender.get()));
    }
    check(duckdb_appender_close(appender.get()));
  }

  Owned<duckdb_database, duckdb_close> database_;
  Owned<duckdb_connection, duckdb_disconnect> connection_;
};

std::vector<std::string> settings(const Terms& terms) {
  return {
      "SET memory_limit='" + std::to_string(terms.memory_bytes / kMebibyte) + "MiB'",
      "SET threads=" + std::to_string(terms.cores),
  };
}

const EngineRegistration kRegistration({
    .name = "duckdb",
    .version = duckdb_library_version(),
    .transactional = false,
    .settings = settings,
    .open = [](const std::string& path) { return std::make_unique<DuckdbDriver>(path); },
});

}  // namespace
}  // namespace skerry::bench

#else

static const skerry::bench::EngineRegistration kRegistration({
    .name = "duckdb",
    .unavailable = SKERRY_BENCH_DUCKDB_MISSING,
    .transactional = false,
});

#endif
