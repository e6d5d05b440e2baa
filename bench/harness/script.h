#pragma once

#include <algorithm>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <string_view>
#include <vector>

#include "harness/answer.h"

namespace skerry::bench {

/// An integer or a text. It does not own the text.
class Cell {
 public:
  Cell(int64_t integer) : integer_(integer) {}
  explicit Cell(std::string_view text) : text_(text.data()), integer_(static_cast<int64_t>(text.size())) {}

  bool is_text() const { return text_ != nullptr; }
  int64_t integer() const { return integer_; }
  std::string_view text() const { return {text_, static_cast<size_t>(integer_)}; }

  void add_to(RowHash& hash) const { is_text() ? hash.add_text(text()) : hash.add_integer(integer_); }

 private:
  const char* text_ = nullptr;
  int64_t integer_;
};

/// One run of a prepared statement.
struct Operation {
  std::span<const Cell> parameters;
  uint32_t statement;
  uint32_t salt;
};

/// Operations with their parameters, and the answer that they must give. All of it is made before the
/// clock starts.
class Script {
 public:
  /// The parameters' text is copied.
  void add(uint32_t statement, std::span<const Cell> parameters) {
    std::pmr::polymorphic_allocator<> allocator(&memory_);
    Cell* cells = allocator.allocate_object<Cell>(parameters.size());
    for (size_t i = 0; i < parameters.size(); ++i) {
      Cell cell = parameters[i];
      if (cell.is_text()) {
        char* bytes = allocator.allocate_object<char>(cell.text().size() + 1);
        std::ranges::copy(cell.text(), bytes);
        cell = Cell(std::string_view(bytes, cell.text().size()));
      }
      std::construct_at(cells + i, cell);
    }
    operations_.push_back({{cells, parameters.size()}, statement, static_cast<uint32_t>(operations_.size())});
  }
  void add(uint32_t statement, std::initializer_list<Cell> parameters = {}) {
    add(statement, std::span(parameters.begin(), parameters.size()));
  }

  /// States that the latest operation returns this row.
  void expect(std::span<const Cell> row) {
    RowHash hash(operations_.back().salt);
    for (const Cell& cell : row) cell.add_to(hash);
    expected_.add(hash);
  }
  void expect(std::initializer_list<Cell> row) { expect(std::span(row.begin(), row.size())); }

  std::span<const Operation> operations() const { return operations_; }
  const Answer& expected() const { return expected_; }

 private:
  std::pmr::monotonic_buffer_resource memory_;
  std::vector<Operation> operations_;
  Answer expected_;
};

}  // namespace skerry::bench
