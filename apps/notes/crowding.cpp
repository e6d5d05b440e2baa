#include "notes/crowding.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace skerry::notes {
namespace {

constexpr size_t kNeighbours = 10;
constexpr float kUnit = 16384;

/// Of the length kUnit, in whole numbers, since a loop over those is vectorized.
std::vector<int16_t> levels_of(std::string_view bytes) {
  std::vector<float> floats(bytes.size() / sizeof(float));
  if (floats.empty()) return {};
  std::memcpy(floats.data(), bytes.data(), floats.size() * sizeof(float));
  const float length = std::sqrt(std::transform_reduce(floats.begin(), floats.end(), floats.begin(), 0.0F));
  std::vector<int16_t> levels(floats.size());
  if (!std::isnormal(length)) return levels;
  std::ranges::transform(floats, levels.begin(), [scale = kUnit / length](float value) {
    return static_cast<int16_t>(value * scale);
  });
  return levels;
}

float cosine_of(const std::vector<int16_t>& left, const std::vector<int16_t>& right) {
  const size_t size = std::min(left.size(), right.size());
  int32_t sum = 0;
  for (size_t i = 0; i < size; ++i) sum += left[i] * right[i];
  return static_cast<float>(sum) / (kUnit * kUnit);
}

}  // namespace

std::vector<double> crowding_of(std::span<const Value> vectors) {
  const size_t count = vectors.size();
  std::vector<double> crowding(count);
  if (count <= 2 * kNeighbours) return crowding;
  std::vector<std::vector<int16_t>> levels;
  for (const Value& vector : vectors)
    levels.push_back(levels_of(vector.view().has_bytes() ? vector.view().bytes() : ""));
  std::vector<std::vector<float>> cosines(count, std::vector<float>(count, -1));
  for (size_t left = 0; left < count; ++left) {
    for (size_t right = 0; right < left; ++right)
      cosines[left][right] = cosines[right][left] = cosine_of(levels[left], levels[right]);
  }
  for (size_t i = 0; i < count; ++i) {
    const auto end = cosines[i].begin() + kNeighbours;
    std::ranges::nth_element(cosines[i], end, std::greater());
    crowding[i] = std::accumulate(cosines[i].begin(), end, 0.0) / kNeighbours;
  }
  const double mean = std::accumulate(crowding.begin(), crowding.end(), 0.0) / static_cast<double>(count);
  for (double& own : crowding) own -= mean;
  return crowding;
}

}  // namespace skerry::notes
