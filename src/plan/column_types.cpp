#include "plan/column_types.h"

#include <algorithm>

namespace skerry::plan {
namespace {

using catalog::LogicalType;
using Kind = LogicalType::Kind;

enum class Mix : uint8_t { Tables, Files, Digits };

/// The origin of a compound's column whose arms differ in type.
const catalog::SourceColumn* mixed(Mix mix) {
  static const std::array<catalog::SourceColumn, 3> kColumns{{{}, {}, {.name = {}, .may_hold_digits = true}}};
  return &kColumns.at(static_cast<size_t>(mix));
}

LogicalType type_of(Affinity affinity) {
  switch (affinity) {
    case Affinity::Integer:
      return {Kind::Integer, "INTEGER"};
    case Affinity::Real:
      return {Kind::Real, "REAL"};
    case Affinity::Text:
      return {Kind::Text, "TEXT"};
    default:
      return {};
  }
}

LogicalType type_declared_as(const std::string& declared) {
  static constexpr struct {
    std::string_view word;
    Kind kind;
    const char* name;
  } kWords[] = {{"bool", Kind::Boolean, "BOOLEAN"},
                {"boolean", Kind::Boolean, "BOOLEAN"},
                {"date", Kind::Date, "DATE"},
                {"time", Kind::Time, "TIME"},
                {"datetime", Kind::Timestamp, "TIMESTAMP"},
                {"timestamp", Kind::Timestamp, "TIMESTAMP"},
                {"json", Kind::Json, "JSON"},
                {"blob", Kind::Blob, "BLOB"},
                {"vector", Kind::Blob, "BLOB"},
                {"vector_int8", Kind::Blob, "BLOB"}};
  const std::string_view word = std::string_view(declared).substr(0, declared.find_first_of(" ("));
  for (const auto& known : kWords) {
    if (same_name(word, known.word)) return {known.kind, known.name};
  }
  const size_t size = declared.find('(');
  if (size == std::string::npos || !(same_name(word, "decimal") || same_name(word, "numeric")))
    return type_of(affinity_of_type(declared));
  std::string name = "DECIMAL" + declared.substr(size);
  std::erase(name, ' ');
  return {Kind::Decimal, std::move(name)};
}

LogicalType type_of(const Origin& origin) {
  if (origin.source_column != nullptr) return origin.source_column->type;
  return origin.table != nullptr ? type_declared_as(origin.table->type_of(origin.position)) : LogicalType();
}

LogicalType type_of(const Aggregate& aggregate, const Query& query) {
  if (aggregate.function == nullptr) return type_of(Affinity::Integer);
  if (aggregate.function->traits.is_host) return {};
  const std::string_view name = aggregate.function->name;
  if (name == "count") return type_of(Affinity::Integer);
  if (name == "avg" || name == "total") return type_of(Affinity::Real);
  if (name != "min" && name != "max" && name != "sum") return {};
  LogicalType argument = logical_type_of(*aggregate.arguments[0], query);
  if (name != "sum") return argument;
  return type_of(argument.kind == Kind::Integer ? Affinity::Integer
                 : argument.kind == Kind::Real  ? Affinity::Real
                                                : Affinity::None);
}

bool may_hold_digits(const Expr& expr) {
  return expr.origin.source_column != nullptr && expr.origin.source_column->may_hold_digits &&
         is_numeric(expr.affinity);
}

ValueView read_digits(ValueView value) {
  if (value.type() != Type::Text) return value;
  const std::optional<ValueView> number = parse_number(value.bytes());
  if (!number) return value;
  const std::string_view digits = value.bytes().substr(value.bytes().find_first_of("0123456789."));
  const size_t whole_digits = std::min(digits.find_first_not_of("0123456789"), digits.size());
  const bool overflows = whole_digits == digits.size() && number->type() != Type::Integer;
  return overflows || (whole_digits > 1 && digits[0] == '0') ? value : *number;
}

ValueView call_read_digits(catalog::CallContext& /*context*/, std::span<const ValueView> arguments) {
  return read_digits(arguments[0]);
}

constexpr catalog::ScalarFunction kReadDigits{"(digits)", 1, 1, call_read_digits};

}  // namespace

LogicalType logical_type_of(const Expr& output, const Query& query) {
  switch (output.op) {
    case Op::Constant: {
      constexpr std::array kDeclared{"", "INTEGER", "REAL", "TEXT", "BLOB"};
      return type_declared_as(kDeclared.at(static_cast<size_t>(output.constant.type())));
    }
    case Op::Cast:
      return output.conversion == Affinity::Blob ? type_declared_as("BLOB") : type_of(output.conversion);
    case Op::Concat:
      return type_of(Affinity::Text);
    case Op::Column:
      if (const auto aggregate = std::ranges::find(query.aggregates, output.id, &Aggregate::id);
          aggregate != query.aggregates.end())
        return type_of(*aggregate, query);
      return type_of(output.origin);
    default:
      return output.op >= Op::Compare && output.op <= Op::Or ? type_of(Affinity::Integer)
                                                             : type_of(output.origin);
  }
}

const char* declared_type_for(const Expr& output) {
  const catalog::SourceColumn* column = output.origin.source_column;
  if (column == nullptr || column == mixed(Mix::Tables)) return nullptr;
  const Kind kind = column->type.kind;
  if (column->affinity != output.affinity) return "";
  // BOOLEAN or DATE alone has numeric affinity, which would change a stray 007.
  if (kind == Kind::Boolean) return column->may_hold_digits ? " BOOLEAN BLOB" : " BOOLEAN";
  if (column->may_hold_digits) return "";
  if (column->affinity == Affinity::Integer) return " INT";
  if (column->affinity == Affinity::Real) return " REAL";
  if (column->affinity != Affinity::Text) return "";
  return kind == Kind::Date        ? " DATE TEXT"
         : kind == Kind::Time      ? " TIME TEXT"
         : kind == Kind::Timestamp ? " TIMESTAMP TEXT"
         : kind == Kind::Json      ? " JSON TEXT"
                                   : " TEXT";
}

Origin compound_origin(const Query& compound, size_t column) {
  Origin origin = compound.arms[0]->outputs[column].expr->origin;
  const LogicalType first = type_of(origin);
  bool is_mixed = false;
  bool has_file = false;
  const catalog::SourceColumn* with_digits = nullptr;
  for (const QueryPtr& arm : compound.arms) {
    const Expr& own = *arm->outputs[column].expr;
    if (own.op == Op::Constant && own.constant.is_null()) continue;
    is_mixed |= first.kind != Kind::Unknown && logical_type_of(own, *arm).name != first.name;
    const catalog::SourceColumn* source = own.origin.source_column;
    if (source == nullptr || source == mixed(Mix::Tables)) continue;
    has_file = true;
    if (source->may_hold_digits) with_digits = source;
  }
  if (has_file && (is_mixed || first.kind == Kind::Unknown || origin.source_column == nullptr)) {
    origin.source_column = with_digits != nullptr ? mixed(Mix::Digits) : mixed(Mix::Files);
  } else if (is_mixed || with_digits != nullptr) {
    origin.source_column = is_mixed ? mixed(Mix::Tables) : with_digits;
  }
  return origin;
}

bool compares_digits(const Expr& left, const Expr& right) {
  return (may_hold_digits(left) && !yields_only(right, Affinity::Numeric)) ||
         (may_hold_digits(right) && !yields_only(left, Affinity::Numeric));
}

ExprPtr as_read_from_file(ExprPtr operand) {
  if (operand->op == Op::Constant) return make_constant(read_digits(operand->constant));
  return make_expr({.op = Op::Call, .function = &kReadDigits, .children = {std::move(operand)}});
}

void read_as_from_file(Query& query, size_t column) {
  for (const QueryPtr& arm : query.arms) read_as_from_file(*arm, column);
  for (size_t cell = column; cell < query.cells.size(); cell += query.outputs.size())
    query.cells[cell] = as_read_from_file(query.cells[cell]);
  if (query.kind == Query::Kind::Select)
    query.outputs[column].expr = as_read_from_file(query.outputs[column].expr);
}

ExprPtr as_number(const ExprPtr& operand) {
  return coerce_for(Affinity::Numeric,
                    changed_copy(*operand, [](Expr& copy) { copy.affinity = Affinity::None; }));
}

}  // namespace skerry::plan
