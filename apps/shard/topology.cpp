#include "topology.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "errors.h"
#include "key.h"

namespace skerry::shard {
namespace {

constexpr int kFormat = 1;

/// Each member draws a number for the key, and wins in proportion to its weight.
template <typename Weight>
std::optional<size_t> rendezvous(const std::vector<Member>& members, const Key& key, Weight weight_of) {
  std::optional<size_t> best;
  double best_score = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    const double weight = weight_of(members[i]);
    if (weight == 0) continue;
    const double draw =
        (static_cast<double>(hash_of(key.text(), hash_of(members[i].name)) >> 12) + 0.5) * 0x1p-52;
    const double score = weight / -std::log(draw);
    if (score <= best_score) continue;
    best = i;
    best_score = score;
  }
  return best;
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Member, name, region, weight, is_draining, base_weight, since, is_adopting)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Topology, cluster, generation, placement, read_lease_ms, members)

Topology Topology::parse(const std::string& json) {
  try {
    const nlohmann::json tree = nlohmann::json::parse(json);
    if (tree.at("format") != kFormat)
      fail(Fault::Config, "a newer version of Skerry has set up this cluster");
    return tree.get<Topology>();
  } catch (const nlohmann::json::exception& error) {
    fail(Fault::Inconsistent, std::string("a stored topology is damaged: ") + error.what());
  }
}

std::string Topology::to_json() const {
  nlohmann::json tree = *this;
  tree["format"] = kFormat;
  return tree.dump();
}

std::optional<size_t> Topology::find(std::string_view name) const {
  const auto found = std::ranges::find(members, name, &Member::name);
  return found != members.end() ? std::optional<size_t>(found - members.begin()) : std::nullopt;
}

std::optional<size_t> Topology::home_in(const Key& key, std::string_view region) const {
  return rendezvous(members, key, [&](const Member& member) {
    return region.empty() || member.region == region ? member.share() : 0;
  });
}

size_t Topology::base_home(const Key& key) const {
  return *rendezvous(members, key, [](const Member& member) { return member.base_weight; });
}

bool Topology::has_old_generation() const {
  return std::ranges::any_of(members,
                             [](const Member& member) { return member.base_weight != member.share(); });
}

void Topology::prune() {
  for (Member& member : members) member.base_weight = member.share();
}

int64_t Topology::fence_of(const std::string& shard) const {
  return static_cast<int64_t>(hash_of(stamp() + ' ' + shard) >> 2) + 1;
}

}  // namespace skerry::shard
