#include "harness/table.h"

#include <utility>

namespace skerry::bench {
namespace {

bool is_indexed(const Column& column) {
  return column.role == Column::Role::Indexed || column.role == Column::Role::Unique;
}

}  // namespace

Table::Table(std::string name, int64_t rows, Random random, std::vector<Column> columns)
    : name_(std::move(name)), rows_(rows), random_(random.fork(name_)), columns_(std::move(columns)) {
  columns_.insert(columns_.begin(), Column{"id", Column::Type::Integer, Column::Role::Fixed,
                                           [](int64_t id, Random, TextBuffer&) { return Cell(id); }});
  buffers_.resize(columns_.size());
}

bool Table::has_index() const { return std::ranges::any_of(columns_, is_indexed); }

Cell Table::cell(int64_t id, size_t column) const {
  const auto position = static_cast<uint64_t>(id);
  const bool has_version = columns_[column].role == Column::Role::Updated && position < versions_.size();
  const uint64_t version = has_version ? versions_[position] : 0;
  return columns_[column].generate(id, random_.fork(position << 24 | version << 8 | column),
                                   buffers_[column]);
}

std::span<const Cell> Table::row(int64_t id) const {
  row_.clear();
  for (size_t column = 0; column < columns_.size(); ++column) row_.push_back(cell(id, column));
  return row_;
}

void Table::update(int64_t id) {
  versions_.resize(static_cast<size_t>(rows_) + 1);
  ++versions_[static_cast<size_t>(id)];
}

std::string Table::create_sql() const {
  std::string sql = "CREATE TABLE " + name_ + "(id INTEGER PRIMARY KEY";
  for (const Column& column : std::span(columns_).subspan(1)) {
    sql += ", " + column.name + (column.type == Column::Type::Text ? " TEXT" : " INTEGER");
  }
  return sql + ")";
}

std::vector<std::string> Table::index_sql() const {
  std::vector<std::string> statements;
  for (const Column& column : columns_) {
    if (!is_indexed(column)) continue;
    const std::string create = column.role == Column::Role::Unique ? "CREATE UNIQUE INDEX " : "CREATE INDEX ";
    statements.push_back(create + name_ + "_" + column.name + " ON " + name_ + "(" + column.name + ")");
  }
  return statements;
}

std::string Table::insert_sql() const {
  std::string sql = "INSERT INTO " + name_ + " VALUES (?";
  for (size_t column = 1; column < columns_.size(); ++column) sql += ", ?";
  return sql + ")";
}

}  // namespace skerry::bench
