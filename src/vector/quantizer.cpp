#include "vector/quantizer.h"

#include <array>
#include <numeric>

namespace skerry::vector {
namespace {

constexpr int kZeroLevel = 128;
constexpr size_t kMostRecordsAtOnce = 64;

FloatVector view(const std::vector<float>& floats) { return {floats.data(), floats.size()}; }

float largest_magnitude(std::span<const float> floats) {
  // The bits of magnitudes are ordered as they are, and a loop over integers is vectorized.
  int32_t largest = 0;
  for (const float value : floats) largest = std::max(largest, std::bit_cast<int32_t>(value) & INT32_MAX);
  return std::bit_cast<float>(largest);
}

/// Writes `(value * factor + shift)`, cut down to a whole number from `least` to `most`.
void round_to_levels(std::span<const float> floats, float factor, float shift, float least, float most,
                     uint8_t* out) {
  for (size_t i = 0; i < floats.size(); ++i) {
    const float level = floats[i] * factor + shift;
    out[i] = static_cast<uint8_t>(static_cast<int>(std::min(most, std::max(least, level))));
  }
}

void round_to_bytes(std::span<const float> floats, uint8_t* out) {
  round_to_levels(floats, 127 / largest_magnitude(floats), kZeroLevel + 0.5F, 1, 255, out);
}

/// Sets the scale and the error for levels that stand for `moved`.
void fit_scale(const std::vector<float>& moved, const uint8_t* levels, std::vector<float>& scratch,
               CodeHeader& header) {
  scratch.resize(moved.size());
  for (size_t i = 0; i < moved.size(); ++i) scratch[i] = static_cast<float>(levels[i] - kZeroLevel);
  const auto [product, level_square] = dot_and_square(view(scratch), view(moved));
  const double scale = product > 0 ? header.square / product : 0;
  header.scale = static_cast<float>(scale);
  header.error = product > 0 ? static_cast<float>(std::max(scale * scale * level_square - header.square, 0.0))
                             : header.square;
}

}  // namespace

Quantizer::Quantizer(Metric metric, size_t dimension)
    : metric_(metric), dimension_(dimension), centre_(dimension) {
  set_codec(Codec::None);
}

void Quantizer::set_codec(Codec codec) {
  constexpr size_t kBits[] = {32, 8, 4, 1, 8 / kGroupDimensions};
  codec_ = codec;
  code_bytes_ = (dimension_ * kBits[static_cast<size_t>(codec)] + 7) / 8;
}

float Quantizer::move_into_space(FloatVector vector, bool centres, std::vector<float>& moved) const {
  const double square = dot(vector, vector);
  const double factor = metric_ == Metric::Cosine && square != 0 ? gain_ / std::sqrt(square) : gain_;
  moved.resize(dimension_);
  const double shift = centres ? gain_ : 0;
  for (size_t i = 0; i < dimension_; ++i)
    moved[i] = static_cast<float>(vector[i] * factor - centre_[i] * shift);
  return static_cast<float>(square * factor * factor);
}

void Quantizer::write_code(std::span<const float> moved, float square, uint8_t* code) const {
  const float deviation = std::sqrt(square / static_cast<float>(dimension_));
  if (codec_ == Codec::Int8) return round_to_bytes(moved, code);
  std::fill_n(code, code_bytes_, 0);
  if (codec_ == Codec::Binary) {
    for (size_t i = 0; i < dimension_; ++i) code[i / 8] |= (moved[i] > 0 ? 1U : 0U) << i % 8;
  } else if (codec_ == Codec::Product) {
    for (size_t group = 0; group < code_bytes_; ++group)
      code[group] = nearest_word(moved, group, kLevelsPerDeviation / deviation);
  } else {
    // Cutting off a few extremes gives finer steps to all the rest.
    const float largest = largest_magnitude(moved);
    const float factor = 8 / std::min(largest * 16 / 15, std::max(2.7F * deviation, 0.8F * largest));
    std::array<uint8_t, kBlockBytes> high;
    round_to_levels(moved.first(code_bytes_), factor, 8, 0, 15, code);
    for (size_t first = code_bytes_; first < dimension_; first += high.size()) {
      const size_t count = std::min(high.size(), dimension_ - first);
      round_to_levels(moved.subspan(first, count), factor, 8, 0, 15, high.data());
      for (size_t i = 0; i < count; ++i) code[first - code_bytes_ + i] |= high[i] << 4;
    }
  }
}

void Quantizer::expand(const uint8_t* __restrict code, uint8_t* __restrict levels) const {
  const size_t bytes = code_bytes_;
  if (codec_ == Codec::Int8) {
    std::memcpy(levels, code, bytes);
  } else if (codec_ == Codec::Int4) {
    for (size_t i = 0; i < bytes; ++i) levels[i] = 2 * (code[i] & 15) + kZeroLevel - 15;
    for (size_t i = 0; i < bytes; ++i) levels[bytes + i] = 2 * (code[i] >> 4) + kZeroLevel - 15;
  } else if (codec_ == Codec::Binary) {
    constexpr uint64_t kOnes = 0x0101010101010101;
    for (size_t i = 0; i < bytes; ++i) {
      const uint64_t bits = ((code[i] * kOnes & 0x8040201008040201) + 0x7F * kOnes) >> 7 & kOnes;
      store(levels + 8 * i, 2 * bits + (kZeroLevel - 1) * kOnes);
    }
  } else {
    for (size_t i = 0; i < bytes; ++i)
      store(levels + kGroupDimensions * i,
            load<uint32_t>(&codebook_[(i * kWords + code[i]) * kGroupDimensions]) ^ 0x80808080U);
  }
}

void Quantizer::encode(FloatVector vector, char* record, Probe& probe) const {
  std::fill_n(record, record_bytes(), 0);
  CodeHeader header{};
  header.weight = move_into_space(vector, true, probe.floats);
  header.square = static_cast<float>(dot(view(probe.floats), view(probe.floats)));
  auto* code = reinterpret_cast<uint8_t*>(record + sizeof header);
  if (codec_ == Codec::None) {
    std::memcpy(code, probe.floats.data(), code_bytes_);
  } else {
    write_code(probe.floats, header.square, code);
    probe.byte_scratch.resize(dimension_ + kBlockBytes);
    expand(code, probe.byte_scratch.data());
    fit_scale(probe.floats, probe.byte_scratch.data(), probe.float_scratch, header);
  }
  // A vector of zeros is as far from everything as one at a right angle.
  if (metric_ == Metric::Cosine && header.weight == 0) header.square += static_cast<float>(gain_ * gain_);
  store(record, header);
}

FloatVector Quantizer::restore(const char* record, Arena& arena) const {
  const FloatVector stored({record + sizeof(CodeHeader), code_bytes_});
  char* floats = arena.allocate(code_bytes_);
  for (size_t i = 0; i < dimension_; ++i)
    store(floats + i * sizeof(float), static_cast<float>(stored[i] / gain_));
  return FloatVector({floats, code_bytes_});
}

void Quantizer::decode(const char* record, std::vector<float>& floats, std::vector<uint8_t>& scratch) const {
  floats.resize(dimension_);
  if (codec_ == Codec::None) {
    std::memcpy(floats.data(), record + sizeof(CodeHeader), code_bytes_);
    return;
  }
  scratch.resize(dimension_ + kBlockBytes);
  expand(reinterpret_cast<const uint8_t*>(record + sizeof(CodeHeader)), scratch.data());
  const float scale = load<CodeHeader>(record).scale;
  const uint8_t* levels = scratch.data();
  for (size_t i = 0; i < floats.size(); ++i) floats[i] = scale * static_cast<float>(levels[i] - kZeroLevel);
}

void Quantizer::lay_out_levels(const uint8_t* __restrict levels, Probe& probe) const {
  const size_t low = codec_ == Codec::Int4 ? code_bytes_ : dimension_;
  const size_t padded = round_up(low, kBlockBytes);
  probe.levels.assign(codec_ == Codec::Int4 ? 2 * padded : padded, 0);
  int8_t* __restrict out = probe.levels.data();
  const size_t high = dimension_ - low;
  int32_t sum = 0;
  for (size_t i = 0; i < low; ++i) sum += out[i] = static_cast<int8_t>(levels[i] - kZeroLevel);
  for (size_t i = 0; i < high; ++i)
    sum += out[padded + i] = static_cast<int8_t>(levels[low + i] - kZeroLevel);
  probe.level_sum = sum;
}

void Quantizer::aim_at_query(const Query& query, Probe& probe) const {
  probe.is_product = metric_ == Metric::Dot;
  probe.header = {};
  move_into_space(query.vector(), !probe.is_product, probe.floats);
  probe.header.square = static_cast<float>(dot(view(probe.floats), view(probe.floats)));
  probe.unit = metric_ == Metric::L1 ? 1 / gain_ : (metric_ == Metric::Cosine ? 0.5 : 1) / (gain_ * gain_);
  probe.offset = probe.is_product ? -dot(query.vector(), view(centre_)) : 0;
  if (uses_floats()) return;
  probe.byte_scratch.resize(dimension_ + kBlockBytes);
  round_to_bytes(probe.floats, probe.byte_scratch.data());
  fit_scale(probe.floats, probe.byte_scratch.data(), probe.float_scratch, probe.header);
  lay_out_levels(probe.byte_scratch.data(), probe);
}

void Quantizer::aim_at_record(const char* record, Probe& probe) const {
  probe.is_product = false;
  probe.header = load<CodeHeader>(record);
  if (uses_floats()) return decode(record, probe.floats, probe.byte_scratch);
  probe.byte_scratch.resize(dimension_ + kBlockBytes);
  expand(reinterpret_cast<const uint8_t*>(record + sizeof(CodeHeader)), probe.byte_scratch.data());
  lay_out_levels(probe.byte_scratch.data(), probe);
}

void Quantizer::code_dots(Probe& probe, std::span<const char* const> records, int32_t* dots) const {
  const int8_t* levels = probe.levels.data();
  if (codec_ == Codec::Int8) return byte_dots(levels, records, sizeof(CodeHeader), code_bytes_, dots);
  if (codec_ == Codec::Binary) return bit_dots(levels, records, sizeof(CodeHeader), dimension_, dots);
  if (codec_ == Codec::Int4)
    return nibble_dots(levels, levels + probe.levels.size() / 2, records, sizeof(CodeHeader), code_bytes_,
                       dots);
  const char* expanded = reinterpret_cast<const char*>(probe.byte_scratch.data());
  for (const char* record : records) {
    expand(reinterpret_cast<const uint8_t*>(record + sizeof(CodeHeader)), probe.byte_scratch.data());
    byte_dots(levels, {&expanded, 1}, 0, dimension_, dots++);
  }
}

void Quantizer::estimate(Probe& probe, std::span<const char* const> records, float* estimates) const {
  estimate_plainly(probe, records, estimates);
  if (metric_ != Metric::Dot || probe.is_product) return;
  // A product is no distance, so the graph is built on the vectors' mirror images in the unit sphere, x /
  // |x|^2. Long vectors, which are the answers, then lie close together and are well linked.
  constexpr float kLeastWeight = 1e-12F;
  const float own = std::max(probe.header.weight, kLeastWeight);
  for (const char* record : records)
    *estimates++ /= own * std::max(load<CodeHeader>(record).weight, kLeastWeight);
}

void Quantizer::estimate_plainly(Probe& probe, std::span<const char* const> records, float* estimates) const {
  if (uses_floats()) {
    for (const char* record : records) {
      if (codec_ != Codec::None) decode(record, probe.float_scratch, probe.byte_scratch);
      const FloatVector other = codec_ == Codec::None
                                    ? FloatVector({record + sizeof(CodeHeader), code_bytes_})
                                    : view(probe.float_scratch);
      const FloatVector own = view(probe.floats);
      const bool is_zero = metric_ == Metric::Cosine && load<CodeHeader>(record).weight == 0;
      *estimates++ =
          static_cast<float>(metric_ == Metric::L1 ? l1(own, other)
                             : probe.is_product    ? -dot(own, other)
                                                   : squared_l2(own, other) + (is_zero ? gain_ * gain_ : 0));
    }
    return;
  }
  // A bit c stands for the level 2c - 1, a nibble for 2c - 15, and a byte for c - 128.
  const float factor = (probe.is_product ? 1.0F : 2.0F) * probe.header.scale;
  const int32_t step = codec_ == Codec::Int4 || codec_ == Codec::Binary ? 2 : 1;
  const int32_t base = probe.level_sum * (codec_ == Codec::Binary ? 1
                                          : codec_ == Codec::Int4 ? 15
                                                                  : kZeroLevel);
  const float keeps_squares = probe.is_product ? 0 : 1;
  for (size_t first = 0; first < records.size(); first += kMostRecordsAtOnce) {
    const auto some = records.subspan(first, std::min(kMostRecordsAtOnce, records.size() - first));
    int32_t dots[kMostRecordsAtOnce];
    code_dots(probe, some, dots);
    for (size_t i = 0; i < some.size(); ++i) {
      const auto header = load<CodeHeader>(some[i]);
      *estimates++ = keeps_squares * (probe.header.square + header.square) -
                     factor * header.scale * static_cast<float>(step * dots[i] - base);
    }
  }
}

float Quantizer::noise(const Probe& probe, const char* record, float estimate) const {
  const auto header = load<CodeHeader>(record);
  const auto dimension = static_cast<float>(dimension_);
  const float error = header.error + probe.header.error;
  // Signs err so far that only the bound on the whole error holds.
  if (metric_ == Metric::L1 && codec_ == Codec::Binary) return std::sqrt(error * dimension);
  // Near the vector itself its errors no longer cancel in an L1 distance.
  if (metric_ == Metric::L1)
    return 2 * std::sqrt(error) +
           error * dimension / std::max(estimate, std::sqrt(error * dimension) + 1e-30F) / 2;
  if (probe.is_product)
    return std::sqrt((header.error * probe.header.square + probe.header.error * header.square) / dimension);
  // The last term is for the rounding of floats.
  return 2 * std::sqrt(error * (std::abs(estimate) + probe.header.error) / dimension) +
         (codec_ != Codec::None ? 1e-6F * header.square : 0);
}

}  // namespace skerry::vector
