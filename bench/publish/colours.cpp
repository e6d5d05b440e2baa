#include "publish/colours.h"

#include <algorithm>
#include <string_view>

namespace skerry::bench::publish {
namespace {

/// The engines' colours follow Okabe and Ito's palette for colour-blind readers. Wins and losses are blue and
/// vermilion for the same reason.
constexpr Colour kColours[] = {
    {"e0", "#0072b2", "#3d9be0"},    {"e1", "#d98e00", "#e69f00"},  {"e2", "#009e73", "#1fbf92"},
    {"e3", "#56b4e9", "#a5d8f7"},    {"e4", "#cc79a7", "#dd8fba"},  {"e5", "#d55e00", "#f0743a"},
    {"e6", "#8f8500", "#f0e442"},    {"e7", "#3b4149", "#c3cad3"},  {"page", "#f5f6f8", "#0d1117"},
    {"paper", "#ffffff", "#161b22"}, {"ink", "#1b2129", "#e6edf3"}, {"muted", "#5b6673", "#9aa5b1"},
    {"grid", "#e3e7ec", "#2b323c"},  {"win", "#0067a3", "#58aeee"}, {"loss", "#bd4500", "#ff9257"},
    {"wash", "#fdf0e6", "#33221a"}};

/// In the order of their colours.
constexpr std::string_view kKnownEngines[] = {"skerry", "sqlite",   "duckdb",    "skerry-sqlite3",
                                              "turso",  "postgres", "datafusion"};

}  // namespace

std::span<const Colour> all_colours() { return kColours; }

std::vector<size_t> assign_colours(const std::vector<std::string>& engines) {
  std::vector<size_t> indexes(engines.size(), kEngineColours);
  std::vector<std::pair<std::string_view, size_t>> strangers;
  for (size_t i = 0; i < engines.size(); ++i) {
    const std::string_view name = engines[i] == "postgresql" ? std::string_view("postgres") : engines[i];
    const auto known = std::ranges::find(kKnownEngines, name);
    if (known == std::end(kKnownEngines)) {
      strangers.emplace_back(name, i);
    } else {
      indexes[i] = static_cast<size_t>(known - std::begin(kKnownEngines));
    }
  }
  // By name, so that the choice of baseline does not change who gets a contested colour.
  std::ranges::sort(strangers);
  for (const auto& [name, position] : strangers) {
    size_t hash = 0;
    for (const char byte : name) hash = (hash * 31 + static_cast<unsigned char>(byte)) % 1009;
    for (size_t tries = 0; tries < kEngineColours; ++tries, ++hash) {
      if (std::ranges::count(indexes, hash % kEngineColours) == 0) break;
    }
    indexes[position] = hash % kEngineColours;
  }
  return indexes;
}

std::string engine_colour(size_t index) { return kColours[index].name; }

}  // namespace skerry::bench::publish
