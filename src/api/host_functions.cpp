#include "api/host_functions.h"

#include "api/pragmas.h"
#include "base/fail.h"
#include "catalog/search.h"
#include "embed/functions.h"
#include "functions/builtin.h"

namespace skerry {
namespace {

ValueView call_host(catalog::CallContext& context, std::span<const ValueView> arguments) {
  return context.arena.keep((*static_cast<const ScalarCallback*>(context.state))(arguments).view());
}

class HostAccumulator final : public catalog::Accumulator {
 public:
  explicit HostAccumulator(std::function<std::unique_ptr<Aggregator>()> const& create) : create_(create) {}

  void resize(size_t groups) override { states_.resize(groups); }
  void clear() override { states_.clear(); }
  void update(std::span<const Vector* const> arguments, const uint32_t* groups, size_t rows) override {
    for (size_t row = 0; row < rows; ++row)
      state_of(groups != nullptr ? groups[row] : 0).add(values_at(arguments, row));
  }
  void merge(const Accumulator& /*other*/, const uint32_t* /*from*/, const uint32_t* /*into*/,
             size_t /*count*/) override {
    fail(ErrorCode::Misuse, "an aggregate of the host's cannot be merged");
  }
  void finish(const uint32_t* groups, size_t count, Vector& out) override {
    results_.clear();
    for (size_t i = 0; i < count; ++i) {
      results_.push_back(state_of(groups[i]).finish());
      states_[groups[i]].reset();
    }
    std::ranges::transform(results_, out.start_values(count), &Value::view);
  }
  void peek(Vector& out) override {
    results_.assign(1, window().current());
    out.set_constant(results_[0]);
  }
  bool remove(std::span<const Vector* const> arguments, size_t rows) override {
    for (size_t row = 0; row < rows; ++row) window().remove(values_at(arguments, row));
    return true;
  }
  size_t reserved_bytes() const override {
    constexpr size_t kGuessedStateBytes = 128;
    return states_.size() * kGuessedStateBytes;
  }

 private:
  Aggregator& state_of(size_t group) {
    if (!states_[group]) states_[group] = create_();
    if (!states_[group]) fail(ErrorCode::Misuse, "an aggregate's factory returned nothing");
    return *states_[group];
  }
  WindowAggregator& window() { return static_cast<WindowAggregator&>(state_of(0)); }
  std::span<const ValueView> values_at(std::span<const Vector* const> arguments, size_t row) {
    row_.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) row_[i] = (*arguments[i])[row];
    return row_;
  }

  const std::function<std::unique_ptr<Aggregator>()>& create_;
  List<std::unique_ptr<Aggregator>> states_;
  List<ValueView> row_;
  List<Value> results_;
};

}  // namespace

HostFunctions::HostFunctions(Session& session) : session_(session) {}
HostFunctions::~HostFunctions() = default;

void HostFunctions::define(std::string_view name, Definition definition) {
  const FunctionOptions options = definition.options;
  if (name.empty() || options.argument_count < -1 || options.argument_count > catalog::kAnyArgumentCount)
    fail(ErrorCode::Misuse, "a function needs a name, and at most {} arguments", catalog::kAnyArgumentCount);
  const std::string key = ascii_lower(name);
  for (auto [next, end] = by_key_.equal_range(key); next != end; ++next) {
    if (next->second.definition.options.argument_count != options.argument_count) continue;
    if (session_.running_statements != 0)
      fail(ErrorCode::Busy, "unable to delete/modify user-function due to active statements");
    by_key_.erase(next);
    break;
  }
  ++session_.epoch;
  if (!definition.call && !definition.create) return;
  Function& function = by_key_.emplace(key, Function{key, std::move(definition)})->second;
  const int least = std::max(options.argument_count, 0);
  const int most = options.argument_count < 0 ? catalog::kAnyArgumentCount : least;
  const catalog::FunctionTraits traits{.reads_subtypes = true,
                                       .is_host = true,
                                       .is_direct_only = options.is_direct_only,
                                       .is_innocuous = options.is_innocuous};
  function.scalar = {
      function.name, least, most, call_host, options.is_deterministic, traits, &function.definition.call};
  function.create_accumulator = [&function] {
    return std::make_unique<HostAccumulator>(function.definition.create);
  };
  function.aggregate = {function.name,
                        least,
                        most,
                        nullptr,
                        false,
                        traits,
                        &function.create_accumulator,
                        function.definition.makes_window_aggregators};
}

const HostFunctions::Function* HostFunctions::find(std::string_view name, int argument_count) const {
  if (by_key_.empty()) return nullptr;
  const Function* found = nullptr;
  for (auto [next, end] = by_key_.equal_range(ascii_lower(name)); next != end; ++next) {
    const int own_count = next->second.definition.options.argument_count;
    if (own_count == argument_count || (own_count < 0 && found == nullptr)) found = &next->second;
  }
  return found;
}

const catalog::ScalarFunction* HostFunctions::find_embedding(std::string_view name) const {
  const std::span<const catalog::ScalarFunction> all = embed::Functions::listing();
  const auto found =
      std::ranges::find_if(all, [name](const auto& function) { return same_name(function.name, name); });
  if (found == all.end()) return nullptr;
  if (!embedding_) embedding_ = std::make_unique<embed::Functions>(session_.settings);
  return &embedding_->prepare(found - all.begin());
}

const catalog::ScalarFunction* HostFunctions::find_scalar(std::string_view name, int argument_count) const {
  if (const Function* own = find(name, argument_count)) return own->definition.call ? &own->scalar : nullptr;
  if (session_.settings.is_on(Switch::CaseSensitiveLike) && same_name(name, "like"))
    return functions::case_sensitive_like(argument_count);
  const catalog::ScalarFunction* function = functions::builtin_library().find_scalar(name, argument_count);
  if (function == nullptr) function = catalog::find_search_function(name);
  if (function == nullptr) function = find_embedding(name);
  return function != nullptr && argument_count >= function->min_arguments &&
                 argument_count <= function->max_arguments
             ? function
             : nullptr;
}

const catalog::AggregateFunction* HostFunctions::find_aggregate(std::string_view name,
                                                                int argument_count) const {
  if (const Function* own = find(name, argument_count))
    return own->definition.create ? &own->aggregate : nullptr;
  return functions::builtin_library().find_aggregate(name, argument_count);
}

const catalog::TableFunction* HostFunctions::find_table_function(std::string_view name) const {
  if (const catalog::TableFunction* function = catalog::find_index_function(name)) return function;
  const std::string key = ascii_lower(name);
  if (!key.starts_with("pragma_")) return functions::builtin_library().find_table_function(name);
  if (const auto known = pragma_tables_.find(key); known != pragma_tables_.end()) return known->second.get();
  std::shared_ptr<const catalog::TableFunction> made = make_pragma_table(session_, key);
  return made ? pragma_tables_.emplace(key, std::move(made)).first->second.get() : nullptr;
}

bool HostFunctions::has_name(std::string_view name) const {
  return by_key_.contains(ascii_lower(name)) || functions::builtin_library().has_name(name) ||
         catalog::find_search_function(name) != nullptr || find_embedding(name) != nullptr;
}

}  // namespace skerry
