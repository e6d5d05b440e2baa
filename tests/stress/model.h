#pragma once

// A few indexed tables as plain maps, and random transactions whose effect on them is known without the
// engine.

#include <map>
#include <string>

#include "stress/check.h"

namespace skerry::stress {

struct Model {
  struct Row {
    int64_t n = 0;
    std::string body;
    bool operator==(const Row&) const = default;
  };
  using Table = std::map<int64_t, Row>;

  std::map<std::string, Table> tables;

  bool operator==(const Model&) const = default;
  std::string summary() const;
};

/// Reads every row. Throws if an index gives other rows than its table.
Model read_model(Connection& connection);

/// Returns the script of one transaction, and applies it to `model`.
std::string random_transaction(Model& model, Random& random);

}  // namespace skerry::stress
