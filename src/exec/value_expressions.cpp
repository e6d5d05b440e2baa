// Expressions that map each row's operands to a value.

#include <algorithm>

#include "base/packed_row.h"
#include "exec/expression.h"
#include "exec/result_bytes.h"

namespace skerry::exec {
namespace {

class Reference final : public Expression {
 public:
  explicit Reference(const Vector& vector) : vector_(vector) {}
  const Vector& evaluate(Rows /*rows*/) override { return vector_; }

 private:
  const Vector& vector_;
};

class Constant final : public Expression {
 public:
  explicit Constant(ValueView value) : value_(value) { out_.set_constant(value_); }
  const Vector& evaluate(Rows /*rows*/) override { return out_; }

 private:
  Value value_;
  Vector out_;
};

class Failure final : public Expression {
 public:
  explicit Failure(const Error& error) : code_(error.code()), message_(error.what()) {}
  const Vector& evaluate(Rows /*rows*/) override { throw Error(code_, message_); }

 private:
  ErrorCode code_;
  std::string message_;
};

template <typename Rule>
class Unary final : public Expression {
 public:
  Unary(ExpressionPtr operand, Rule rule) : operand_(std::move(operand)), rule_(rule) {}

  const Vector& evaluate(Rows rows) override {
    const Vector& values = operand_->evaluate(rows);
    return compute_rows(out_, rows, values.is_constant(), [&](size_t row) { return rule_(values[row]); });
  }
  size_t select(Rows rows, uint32_t* out) override {
    const Vector& values = operand_->evaluate(rows);
    if (is_plain_integers(values))
      return rows.filter(
          out, [&, integers = values.integers()](size_t row) { return is_true(rule_(integers[row])); });
    return rows.filter(out, [&](size_t row) { return is_true(rule_(values[row])); });
  }

 private:
  ExpressionPtr operand_;
  Rule rule_;
  Vector out_;
};

template <typename Rule>
ExpressionPtr make_unary(ExpressionPtr operand, Rule rule) {
  return std::make_unique<Unary<Rule>>(std::move(operand), rule);
}

class Conversion final : public Expression {
 public:
  Conversion(Context& context, ExpressionPtr operand, Affinity affinity, bool is_cast)
      : operand_(std::move(operand)), affinity_(affinity), is_cast_(is_cast), bytes_(context) {}

  const Vector& evaluate(Rows rows) override {
    const Vector& values = operand_->evaluate(rows);
    if (!is_cast_ && is_numeric(affinity_) && values.layout() != Layout::Values) return values;
    Arena& arena = bytes_.restart();
    compute_rows(out_, rows, values.is_constant(), [&](size_t row) {
      const ValueView value = values[row];
      if (is_cast_) return cast_value(value, affinity_, arena);
      // Integers and reals already compare by value.
      const bool converts = is_numeric(affinity_) ? value.type() == Type::Text : value.is_number();
      return converts ? apply_affinity(value, affinity_, arena) : value;
    });
    bytes_.account();
    return out_;
  }

 private:
  ExpressionPtr operand_;
  Affinity affinity_;
  bool is_cast_;
  ResultBytes bytes_;
  Vector out_;
};

class Call final : public Expression {
 public:
  Call(Context& context, const catalog::ScalarFunction& function, Collation collation, Expressions arguments,
       const char* stored_in)
      : context_(context),
        function_(function),
        collation_(collation),
        stored_in_(stored_in),
        arguments_(std::move(arguments)),
        columns_(arguments_.size()),
        row_(arguments_.size()),
        bytes_(context) {}

  const Vector& evaluate(Rows rows) override {
    bool is_constant = function_.is_pure;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      columns_[i] = &arguments_[i]->evaluate(rows);
      is_constant &= columns_[i]->is_constant();
    }
    catalog::CallContext call{bytes_.restart(), collation_, context_.session,       function_.state,
                              &memo_,           stored_in_, &context_.interruption, context_.threads};
    if (function_.call_batch != nullptr && !is_constant && rows.count >= function_.fewest_batch_rows &&
        function_.call_batch(call, columns_, rows, out_)) {
      bytes_.account();
      return out_;
    }
    compute_rows(out_, rows, is_constant, [&](size_t row) {
      for (size_t i = 0; i < row_.size(); ++i) row_[i] = (*columns_[i])[row];
      const ValueView result = function_.call(call, row_);
      bytes_.account();
      return result;
    });
    // It may hold a copy of a long argument.
    if (memo_ && std::ranges::any_of(row_, is_long)) release_after_run(context_);
    return out_;
  }

 private:
  static bool is_long(ValueView value) {
    constexpr size_t kLongBytes = size_t{16} << 10;
    return value.has_bytes() && value.bytes().size() > kLongBytes;
  }
  void release() override { memo_.reset(); }

  Context& context_;
  const catalog::ScalarFunction& function_;
  Collation collation_;
  const char* stored_in_;
  std::unique_ptr<catalog::CallMemo> memo_;
  Expressions arguments_;
  List<const Vector*> columns_;
  List<ValueView> row_;
  ResultBytes bytes_;
  Vector out_;
};

ValueView concatenate(catalog::CallContext& context, std::span<const ValueView> operands) {
  if (std::ranges::any_of(operands, &ValueView::is_null)) return {};
  constexpr size_t kLongestNumber = 32;
  size_t most_bytes = 0;
  for (const ValueView operand : operands)
    most_bytes += operand.has_bytes() ? operand.bytes().size() : kLongestNumber;
  if (most_bytes > kMaxValueBytes + operands.size() * kLongestNumber)
    throw Error(ErrorCode::TooBig, "string or blob too big");
  char* text = context.arena.allocate(most_bytes);
  size_t size = 0;
  for (const ValueView operand : operands) {
    const std::string_view part = operand.has_bytes() ? operand.bytes() : to_text(operand, context.arena);
    copy_bytes(text + size, part.data(), part.size());
    size += part.size();
  }
  return {Type::Text, {text, size}};
}

constexpr catalog::ScalarFunction kConcatenate{"||", 2, catalog::kAnyArgumentCount, concatenate};

ValueView pack(catalog::CallContext& context, std::span<const ValueView> arguments) {
  return ValueView::blob(context.arena.copy(pack_row(arguments)));
}

ValueView pick_field(catalog::CallContext& /*context*/, std::span<const ValueView> arguments) {
  std::string_view rest = arguments[0].has_bytes() ? arguments[0].bytes() : "";
  for (int64_t skipped = 0; skipped < arguments[1].integer(); ++skipped) unpack_value(rest);
  return unpack_value(rest);
}

ValueView clear_subtype(catalog::CallContext& /*context*/, std::span<const ValueView> arguments) {
  return arguments[0].with_subtype(0);
}

}  // namespace

const catalog::ScalarFunction kPackRow{"(row)", 1, catalog::kAnyArgumentCount, pack};
const catalog::ScalarFunction kRowField{"(field)", 2, 2, pick_field};
const catalog::ScalarFunction kClearSubtype{"(plain)", 1, 1, clear_subtype};

ExpressionPtr make_reference(const Vector& vector) { return std::make_unique<Reference>(vector); }
ExpressionPtr make_failure(const Error& error) { return std::make_unique<Failure>(error); }
ExpressionPtr make_constant(ValueView value) { return std::make_unique<Constant>(value); }

ExpressionPtr make_is_null(ExpressionPtr operand, bool wants_null) {
  return make_unary(std::move(operand),
                    [=](ValueView value) { return ValueView(value.is_null() == wants_null); });
}

ExpressionPtr make_not(ExpressionPtr operand) {
  return make_unary(std::move(operand),
                    [](ValueView value) { return value.is_null() ? value : ValueView(!is_true(value)); });
}

ExpressionPtr make_bit_not(ExpressionPtr operand) {
  return make_unary(std::move(operand),
                    [](ValueView value) { return value.is_null() ? value : ValueView(~value.to_integer()); });
}

ExpressionPtr make_cast(Context& context, ExpressionPtr operand, Affinity affinity) {
  return std::make_unique<Conversion>(context, std::move(operand), affinity, true);
}

ExpressionPtr make_coercion(Context& context, ExpressionPtr operand, Affinity affinity) {
  return std::make_unique<Conversion>(context, std::move(operand), affinity, false);
}

ExpressionPtr make_concat(Context& context, Expressions operands) {
  return make_call(context, kConcatenate, Collation::Binary, std::move(operands));
}

ExpressionPtr make_call(Context& context, const catalog::ScalarFunction& function, Collation collation,
                        Expressions arguments, const char* stored_in) {
  return std::make_unique<Call>(context, function, collation, std::move(arguments), stored_in);
}

}  // namespace skerry::exec
