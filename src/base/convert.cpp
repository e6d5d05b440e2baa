#include "base/convert.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/compare.h"

namespace skerry {
namespace {

// Text to number

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The blanks, sign and digits at the start of a text.
struct IntegerPrefix {
  int64_t value = 0;  ///< The nearest, if the digits overflow.
  bool overflows = false;
  bool is_negative = false;
  const char* digits = nullptr;
  const char* end = nullptr;
};

IntegerPrefix read_integer(std::string_view text) {
  const char* const end = text.data() + text.size();
  const char* at = text.data();
  while (at != end && is_blank(*at)) ++at;
  IntegerPrefix prefix;
  if (at != end && (*at == '-' || *at == '+')) prefix.is_negative = *at++ == '-';
  prefix.digits = at;
  while (at != end && *at == '0') ++at;
  const char* const significant = at;
  uint64_t magnitude = 0;
  for (; at != end && is_digit(*at); ++at) magnitude = magnitude * 10 + static_cast<uint64_t>(*at - '0');
  prefix.end = at;

  const uint64_t limit = uint64_t{INT64_MAX} + (prefix.is_negative ? 1 : 0);
  prefix.overflows = at - significant > 19 || magnitude > limit;
  if (prefix.overflows) magnitude = limit;
  prefix.value = static_cast<int64_t>(prefix.is_negative ? 0 - magnitude : magnitude);
  return prefix;
}

struct NumberPrefix {
  ValueView value = 0;
  /// Null when the text starts with no number.
  const char* end = nullptr;
};

NumberPrefix read_number(std::string_view text) {
  const char* const end = text.data() + text.size();
  const IntegerPrefix whole = read_integer(text);
  const char next = whole.end != end ? ascii_lower(*whole.end) : '\0';
  if (whole.digits == whole.end && next != '.') return {};
  if (whole.overflows || next == '.' || next == 'e') {
    double real = 0;
    const auto [real_end, error] = fast_float::from_chars(whole.digits, end, real);
    if (error == std::errc::invalid_argument) return {};
    if (whole.overflows || real_end != whole.end) return {whole.is_negative ? -real : real, real_end};
  }
  return {whole.value, whole.end};
}

// Number to text

constexpr size_t kNumberTextBytes = 32;

/// `mantissa` times two to the `exponent`, rounded down. The top bit of the mantissa is set.
struct PowerOfTen {
  uint64_t mantissa;
  int exponent;
};

constexpr int kLargestPower = 345;

constexpr auto kPowersOfTen = [] {
  std::array<PowerOfTen, 2 * kLargestPower + 1> powers{};
  for (const int step : {1, -1}) {
    // 124 bits leave room to multiply, and keep the error of all steps far below the 64 that are stored.
    __uint128_t mantissa = __uint128_t{1} << 123;
    int exponent = -123;
    for (int n = 0; n <= kLargestPower; ++n) {
      powers[kLargestPower + n * step] = {static_cast<uint64_t>(mantissa >> 60), exponent + 60};
      mantissa = step > 0 ? mantissa * 10 : mantissa * 16 / 10;
      if (step < 0) exponent -= 4;
      for (; mantissa >> 124 != 0; mantissa >>= 1) ++exponent;
    }
  }
  return powers;
}();

/// `digits` times ten to the `exponent`.
struct Decimal {
  uint64_t digits;
  int exponent;
};

/// The first 18 or 19 digits of a finite real above zero. They come from a 64-bit power of ten because
/// SQLite's do: exact digits would differ from its in the last place for one huge or tiny value in 500.
Decimal leading_digits(double real) {
  const auto bits = std::bit_cast<uint64_t>(real);
  const auto biased = static_cast<int>(bits >> 52);
  const uint64_t mantissa = (bits & ((uint64_t{1} << 52) - 1)) | (biased != 0 ? uint64_t{1} << 52 : 0);
  const int spare_bits = std::countl_zero(mantissa);
  const int exponent = std::max(biased, 1) - 1075 - spare_bits;
  constexpr int kLog10Of2 = 78913;  // In units of 2^-18.
  const int scale = 17 - (((exponent + 63) * kLog10Of2) >> 18);
  const PowerOfTen& power = kPowersOfTen[kLargestPower + scale];
  const __uint128_t product = static_cast<__uint128_t>(mantissa << spare_bits) * power.mantissa;
  const auto doubled = static_cast<uint64_t>(product >> (-exponent - power.exponent - 1));
  return {(doubled + 1) / 2, -scale};
}

bool reads_back_as(Decimal decimal, double real) {
  char text[kNumberTextBytes];
  char* end = std::to_chars(text, text + 20, decimal.digits).ptr;
  *end++ = 'e';
  end = std::to_chars(end, end + 8, decimal.exponent).ptr;
  double parsed = 0;
  fast_float::from_chars(text, end, parsed);
  return parsed == real;
}

/// SQLite prints 17 digits, unless a run of nines or zeros near the end hints at a shorter form that is
/// exact.
Decimal printed_digits(double real) {
  const Decimal all = leading_digits(real);
  const bool has_nineteen = all.digits >= 1'000'000'000'000'000'000U;
  const uint64_t first_18 = has_nineteen ? all.digits / 10 : all.digits;
  const int exponent = all.exponent + (has_nineteen ? 1 : 0);
  const uint64_t first_16 = first_18 / 100;
  if (first_16 % 100 == 99) {
    const Decimal rounded_up{first_16 / 100 + 1, exponent + 4};
    if (reads_back_as(rounded_up, real)) return rounded_up;
  } else if (first_16 % 1000 == 0 || all.exponent >= 0) {
    const Decimal rounded_down{first_16 / 1000, exponent + 5};
    if (reads_back_as(rounded_down, real)) return rounded_down;
  }
  return {(first_18 + 5) / 10, exponent + 1};
}

char* append(char* out, std::string_view text) { return std::copy(text.begin(), text.end(), out); }

/// Writes `digits` with `whole` of them before the point, and at least one digit on either side of it.
char* write_with_point(char* out, std::string_view digits, int whole) {
  if (whole <= 0) return append(std::fill_n(append(out, "0."), -whole, '0'), digits);
  const auto split = static_cast<size_t>(whole);
  if (split >= digits.size())
    return append(std::fill_n(append(out, digits), split - digits.size(), '0'), ".0");
  return append(append(append(out, digits.substr(0, split)), "."), digits.substr(split));
}

char* write_real(char* out, double real) {
  if (real == 0) return append(out, "0.0");
  if (real < 0) *out++ = '-';
  if (std::isinf(real)) return append(out, "Inf");
  const Decimal decimal = printed_digits(std::abs(real));
  char buffer[20];
  std::string_view digits(buffer, std::to_chars(buffer, std::end(buffer), decimal.digits).ptr);
  const int exponent = decimal.exponent + static_cast<int>(digits.size()) - 1;
  digits = digits.substr(0, digits.find_last_not_of('0') + 1);
  if (exponent >= -4 && exponent < 17) return write_with_point(out, digits, exponent + 1);
  out = append(write_with_point(out, digits, 1), exponent < 0 ? "e-" : "e+");
  if (std::abs(exponent) < 10) *out++ = '0';
  return std::to_chars(out, out + 3, std::abs(exponent)).ptr;
}

std::string_view write_number(char (&buffer)[kNumberTextBytes], ValueView number) {
  return {buffer, number.type() == Type::Integer
                      ? std::to_chars(buffer, std::end(buffer), number.integer()).ptr
                      : write_real(buffer, number.real())};
}

/// A real becomes the integer that equals it, if that lies strictly between `-limit` and `limit`.
ValueView prefer_integer(ValueView value, double limit) {
  if (value.type() != Type::Real || std::abs(value.real()) >= limit) return value;
  const std::optional<int64_t> integer = exact_integer(value.real());
  return integer ? ValueView(*integer) : value;
}

}  // namespace

int64_t ValueView::to_integer() const {
  if (has_bytes()) return read_integer(bytes()).value;
  if (type() != Type::Real) return type() == Type::Integer ? integer_ : 0;
  return real_ >= 0x1p63 ? INT64_MAX : real_ <= -0x1p63 ? INT64_MIN : static_cast<int64_t>(real_);
}

double ValueView::to_real() const {
  const ValueView number = to_number(*this);
  if (number.type() == Type::Real) return number.real();
  return number.is_null() ? 0 : static_cast<double>(number.integer());
}

std::string ValueView::to_string() const {
  if (is_null()) return {};
  char buffer[kNumberTextBytes];
  return std::string(has_bytes() ? bytes() : write_number(buffer, *this));
}

Affinity affinity_of_type(std::string_view type_name) {
  const std::string lower = ascii_lower(type_name);
  const auto has = [&lower](std::string_view part) { return lower.find(part) != std::string::npos; };
  if (has("int")) return Affinity::Integer;
  if (has("char") || has("clob") || has("text")) return Affinity::Text;
  if (lower.empty() || has("blob")) return Affinity::Blob;
  return has("real") || has("floa") || has("doub") ? Affinity::Real : Affinity::Numeric;
}

ValueView apply_affinity(ValueView value, Affinity affinity, Arena& arena) {
  if (!is_numeric(affinity))
    return affinity == Affinity::Text && value.is_number() ? to_text(value, arena) : value;
  if (value.type() == Type::Text) value = parse_number(value.bytes()).value_or(value);
  if (affinity != Affinity::Real) return prefer_integer(value, 0x1p63);
  return value.type() == Type::Integer ? ValueView(static_cast<double>(value.integer())) : value;
}

ValueView cast_value(ValueView value, Affinity affinity, Arena& arena) {
  if (value.is_null()) return value;
  switch (affinity) {
    case Affinity::Blob:
      return ValueView::blob(to_text(value, arena));
    case Affinity::Text:
      return to_text(value, arena);
    case Affinity::Integer:
      return value.to_integer();
    case Affinity::Real:
      return value.to_real();
    // Past 2^51, SQLite no longer trusts that a real read from text was a whole number.
    case Affinity::Numeric:
      return value.has_bytes() ? prefer_integer(to_number(value), 0x1p51) : value;
    case Affinity::None:
      break;
  }
  return value;
}

ValueView to_number(ValueView value) { return value.has_bytes() ? read_number(value.bytes()).value : value; }

std::optional<ValueView> parse_number(std::string_view text) {
  const NumberPrefix prefix = read_number(text);
  if (prefix.end == nullptr || !std::all_of(prefix.end, text.data() + text.size(), is_blank))
    return std::nullopt;
  return prefix.value;
}

std::string_view to_text(ValueView value, Arena& arena) {
  if (value.has_bytes()) return value.bytes();
  if (value.is_null()) return {};
  char buffer[kNumberTextBytes];
  return arena.copy(write_number(buffer, value));
}

}  // namespace skerry
