#include "vector/vector_functions.h"

#include <bit>

#include "functions/family.h"
#include "vector/exact_scan.h"

namespace skerry::vector {
namespace {

using catalog::CallContext;
using catalog::ScalarFunction;
using functions::Arguments;

/// The side of a distance that stays the same from row to row, read once.
struct KnownQuery : catalog::CallMemo {
  Value given;
  Query query;
  size_t side = 0;
  Arena arena;

  bool is(ValueView value) const {
    const ValueView own = given;
    return own.type() == value.type() && own.has_bytes() && own.bytes() == value.bytes();
  }
};

template <Metric kMetric>
ValueView distance(CallContext& context, Arguments arguments) {
  constexpr std::string_view kName = kDistanceNames[static_cast<size_t>(kMetric)];
  if (functions::any_null(arguments)) return {};
  std::unique_ptr<catalog::CallMemo> own;
  KnownQuery& known = functions::memo_in<KnownQuery>(context.memo != nullptr ? *context.memo : own);
  size_t side = known.is(arguments[1]) ? 1 : 0;
  if (side == 0 && !known.is(arguments[0])) {
    // Either side may be the one that stays, so they take turns.
    side = known.side ^= 1;
    known.given = {};
    known.query.assign(kMetric, arguments[side]);
    known.given.assign(arguments[side]);
  }
  known.arena.clear();
  const FloatVector other = read_vector(arguments[1 - side], known.arena, kName);
  if (other.size() != known.query.vector().size()) {
    const size_t sizes[] = {other.size(), known.query.vector().size()};
    fail(ErrorCode::Sql, "the vectors for {} differ in dimension: {} and {}", kName, sizes[1 - side],
         sizes[side]);
  }
  const double result = known.query.distance_to(other);
  if (!std::isfinite(result)) check_finite(other, kName);
  return result;
}

/// The numbers of bits that both blobs have, and that just one has.
std::pair<uint64_t, uint64_t> count_bits(Arguments arguments, std::string_view name) {
  if (arguments[0].type() != Type::Blob || arguments[1].type() != Type::Blob)
    fail(ErrorCode::Sql, "{} takes two blobs", name);
  const std::string_view a = arguments[0].bytes();
  const std::string_view b = arguments[1].bytes();
  if (a.size() != b.size())
    fail(ErrorCode::Sql, "the blobs for {} differ in dimension: {} and {} bits", name, 8 * a.size(),
         8 * b.size());
  std::pair<uint64_t, uint64_t> counts;
  const auto add = [&](uint64_t x, uint64_t y) {
    counts.first += static_cast<uint64_t>(std::popcount(x & y));
    counts.second += static_cast<uint64_t>(std::popcount(x ^ y));
  };
  size_t at = 0;
  for (; at + 8 <= a.size(); at += 8) add(load<uint64_t>(&a[at]), load<uint64_t>(&b[at]));
  for (; at < a.size(); ++at) add(static_cast<uint8_t>(a[at]), static_cast<uint8_t>(b[at]));
  return counts;
}

ValueView hamming(CallContext& /*context*/, Arguments arguments) {
  return functions::any_null(arguments) ? ValueView()
                                        : ValueView(count_bits(arguments, "vec_distance_hamming").second);
}

ValueView jaccard(CallContext& /*context*/, Arguments arguments) {
  if (functions::any_null(arguments)) return {};
  const auto [both, one] = count_bits(arguments, "vec_distance_jaccard");
  return one == 0 ? 0.0 : static_cast<double>(one) / static_cast<double>(both + one);
}

template <ValueView (*kCompute)(FloatVector, Arena&), const std::string_view& kName>
ValueView of_vector(CallContext& context, Arguments arguments) {
  if (arguments[0].is_null()) return {};
  const FloatVector vector = read_vector(arguments[0], context.arena, kName);
  check_finite(vector, kName);
  return kCompute(vector, context.arena);
}

ValueView to_json(FloatVector vector, Arena& arena) {
  fmt::memory_buffer text;
  for (size_t i = 0; i < vector.size(); ++i)
    fmt::format_to(fmt::appender(text), "{}{}", i == 0 ? '[' : ',', vector[i]);
  text.push_back(']');
  return {Type::Text, arena.copy({text.data(), text.size()})};
}

ValueView to_blob(FloatVector vector, Arena& /*arena*/) { return ValueView::blob(vector.bytes()); }
ValueView to_int8_blob(FloatVector vector, Arena& arena) { return ValueView::blob(to_int8(vector, arena)); }
ValueView dimension(FloatVector vector, Arena& /*arena*/) { return vector.size(); }
ValueView norm(FloatVector vector, Arena& /*arena*/) { return std::sqrt(dot(vector, vector)); }

ValueView normalize(FloatVector vector, Arena& arena) {
  const double length = std::sqrt(dot(vector, vector));
  char* floats = arena.allocate(vector.bytes().size());
  for (size_t i = 0; i < vector.size(); ++i)
    store(floats + i * sizeof(float), length != 0 ? static_cast<float>(vector[i] / length) : 0.0F);
  return ValueView::blob({floats, vector.bytes().size()});
}

constexpr std::string_view kToJson = "vec_to_json", kToBlob = "vec_f32", kToInt8 = "vec_int8",
                           kLength = "vec_length", kNorm = "vec_norm", kNormalize = "vec_normalize";

template <Metric kMetric>
constexpr catalog::Distance kDistance{[](const catalog::SearchContext& context, size_t column) {
  return make_exact_scan(context, column, kMetric);
}};

constexpr catalog::FunctionTraits kIsDistance{.search_role = catalog::SearchRole::Distance};

template <Metric kMetric>
constexpr ScalarFunction distance_named(
    std::string_view name = kDistanceNames[static_cast<size_t>(kMetric)]) {
  return {name, 2, 2, distance<kMetric>, true, kIsDistance, &kDistance<kMetric>};
}

/// The first four are in the order of Metric.
constexpr ScalarFunction kFunctions[] = {
    distance_named<Metric::L2>(),
    distance_named<Metric::Cosine>(),
    distance_named<Metric::Dot>(),
    distance_named<Metric::L1>(),
    distance_named<Metric::L2>("<->"),
    distance_named<Metric::Cosine>("<=>"),
    distance_named<Metric::Dot>("<#>"),
    distance_named<Metric::L1>("<+>"),
    {"vec_distance_hamming", 2, 2, hamming, true, kIsDistance},
    {"vec_distance_jaccard", 2, 2, jaccard, true, kIsDistance},
    {kToJson, 1, 1, of_vector<to_json, kToJson>},
    {kToBlob, 1, 1, of_vector<to_blob, kToBlob>},
    {kToInt8, 1, 1, of_vector<to_int8_blob, kToInt8>},
    {kLength, 1, 1, of_vector<dimension, kLength>},
    {kNorm, 1, 1, of_vector<norm, kNorm>},
    {kNormalize, 1, 1, of_vector<normalize, kNormalize>},
};

}  // namespace

std::span<const ScalarFunction> vector_functions() { return kFunctions; }

const ScalarFunction& distance_function(Metric metric) { return kFunctions[static_cast<size_t>(metric)]; }

}  // namespace skerry::vector
