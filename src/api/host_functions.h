#pragma once

#include <map>

#include "catalog/function.h"
#include "skerry/host.h"

namespace skerry {

class Session;
namespace embed {
class Functions;
}

/// The functions of one connection: the program's own, in front of the built-in ones.
class HostFunctions final : public catalog::FunctionLibrary {
 public:
  struct Definition {
    FunctionOptions options;
    /// One of these two, or neither to remove the function.
    ScalarCallback call{};
    std::function<std::unique_ptr<Aggregator>()> create{};
    bool makes_window_aggregators = false;
  };
  struct Function {
    std::string name;
    Definition definition;
    catalog::ScalarFunction scalar{};
    catalog::AggregateFunction aggregate{};
    std::function<std::unique_ptr<catalog::Accumulator>()> create_accumulator{};
  };

  explicit HostFunctions(Session& session);
  ~HostFunctions() override;

  void define(std::string_view name, Definition definition);
  const std::multimap<std::string, Function>& all() const { return by_key_; }

  const catalog::ScalarFunction* find_scalar(std::string_view name, int argument_count) const override;
  const catalog::AggregateFunction* find_aggregate(std::string_view name, int argument_count) const override;
  const catalog::TableFunction* find_table_function(std::string_view name) const override;
  bool has_name(std::string_view name) const override;

 private:
  const Function* find(std::string_view name, int argument_count) const;
  const catalog::ScalarFunction* find_embedding(std::string_view name) const;

  Session& session_;
  std::multimap<std::string, Function> by_key_;
  mutable std::map<std::string, std::shared_ptr<const catalog::TableFunction>> pragma_tables_;
  /// Made when SQL first names one of them.
  mutable std::unique_ptr<embed::Functions> embedding_;
};

}  // namespace skerry
