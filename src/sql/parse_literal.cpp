#include <algorithm>

#include "base/compare.h"
#include "base/fail.h"
#include "sql/grammar.h"

namespace skerry::sql {
namespace {

constexpr uint64_t kInt64MinMagnitude = uint64_t{1} << 63;

int hex_digit_value(char digit) { return digit <= '9' ? digit - '0' : ascii_lower(digit) - 'a' + 10; }

bool is_hex(std::string_view number) { return number.size() > 2 && ascii_lower(number[1]) == 'x'; }

/// The value of an Integer token, if it fits 64 bits without a sign.
std::optional<uint64_t> unsigned_value(std::string_view number) {
  const uint64_t base = is_hex(number) ? 16 : 10;
  uint64_t value = 0;
  for (const char digit : number.substr(base == 16 ? 2 : 0)) {
    if (digit == '_') continue;
    if (__builtin_mul_overflow(value, base, &value) ||
        __builtin_add_overflow(value, hex_digit_value(digit), &value)) {
      return std::nullopt;
    }
  }
  return value;
}

double real_value(std::string_view number) {
  if (number.find('_') == std::string_view::npos) return ValueView(number).to_real();
  std::string digits(number);
  std::erase(digits, '_');
  return ValueView(digits).to_real();
}

std::string blob_bytes(std::string_view token) {
  std::string bytes((token.size() - 3) / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<char>(hex_digit_value(token[2 + 2 * i]) * 16 + hex_digit_value(token[3 + 2 * i]));
  }
  return bytes;
}

}  // namespace

ExprPtr Parser::node(ExprKind kind, uint32_t position) {
  auto expr = std::make_unique_for_overwrite<Expr>();
  expr->kind = kind;
  expr->offset = position;
  return expr;
}

ExprPtr Parser::literal() {
  ExprPtr expr = node(ExprKind::Null, offset());
  switch (token_.kind) {
    case T::Null:
      break;
    case T::Integer:
      read_integer(*expr);
      break;
    case T::Real:
      expr->kind = ExprKind::Real;
      expr->real = real_value(token_.text);
      break;
    case T::String:
      expr->kind = ExprKind::Text;
      expr->text = token_.unquoted();
      break;
    case T::Blob:
      expr->kind = ExprKind::Blob;
      expr->text = blob_bytes(token_.text);
      break;
    case T::CurrentDate:
    case T::CurrentTime:
    case T::CurrentTimestamp:
      expr->kind = ExprKind::Function;
      expr->text = token_.text;
      break;
    default:
      syntax_error();
  }
  advance();
  return expr;
}

void Parser::read_integer(Expr& expr) const {
  const std::optional<uint64_t> value = unsigned_value(token_.text);
  if (value && (*value < kInt64MinMagnitude || is_hex(token_.text))) {
    expr.kind = ExprKind::Integer;
    expr.integer = static_cast<int64_t>(*value);
  } else if (is_hex(token_.text)) {
    fail_at(offset(), ErrorCode::Sql, "hex literal too big: {}", token_.text);
  } else {
    expr.kind = ExprKind::Real;
    expr.real = real_value(token_.text);
  }
}

/// Negates a number in place, unless it is no number or its negation needs the rules of arithmetic.
bool Parser::fold_negation(Expr& number, uint32_t sign_offset) const {
  if (number.kind != ExprKind::Integer && number.kind != ExprKind::Real) return false;
  if (sql_[number.offset] == '-') return false;
  if (number.kind == ExprKind::Integer ? number.integer == INT64_MIN : number.real == 0x1p63) {
    // The smallest integer has no positive twin, so only the spelling tells what was meant.
    const Token token = Tokenizer(sql_.substr(number.offset)).next();
    if (is_hex(token.text)) fail_at(sign_offset, ErrorCode::Sql, "hex literal too big: -{}", token.text);
    if (token.kind == T::Integer && unsigned_value(token.text) == kInt64MinMagnitude) {
      number.kind = ExprKind::Integer;
      number.integer = INT64_MIN;
    } else {
      number.real = -number.real;
    }
  } else if (number.kind == ExprKind::Integer) {
    number.integer = -number.integer;
  } else {
    number.real = -number.real;
  }
  number.offset = sign_offset;
  return true;
}

int Parser::next_parameter_number() {
  check_count(static_cast<size_t>(parameter_count_) + 1, kMaxParameters, "SQL variables");
  return ++parameter_count_;
}

ExprPtr Parser::parameter() {
  const std::string_view text = token_.text;
  int number = 0;
  if (text == "?") {
    number = next_parameter_number();
  } else if (text[0] == '?') {
    const uint64_t written = unsigned_value(text.substr(1)).value_or(UINT64_MAX);
    if (written < 1 || written > kMaxParameters) {
      fail_at(offset(), written < 1 ? ErrorCode::Sql : ErrorCode::TooBig,
              "variable number must be between ?1 and ?{}", kMaxParameters);
    }
    number = static_cast<int>(written);
    parameter_count_ = std::max(parameter_count_, number);
  } else {
    if (text[0] == '#' && text[1] >= '0' && text[1] <= '9') syntax_error();
    int& known = parameter_numbers_[text];
    if (known == 0) known = next_parameter_number();
    number = known;
  }
  if (text != "?") {
    parameter_has_name_.resize(static_cast<size_t>(parameter_count_) + 1);
    auto has_name = parameter_has_name_[static_cast<size_t>(number)];
    if (!has_name) parameter_names_.push_back({std::string(text), number});
    has_name = true;
  }
  ExprPtr expr = node(ExprKind::Parameter, offset());
  expr->integer = number;
  advance();
  return expr;
}

}  // namespace skerry::sql
