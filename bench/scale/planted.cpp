#include "scale/planted.h"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "scale/source_text.h"

namespace skerry::bench::scale {
namespace {

constexpr std::string_view kKindNames[] = {"words", "paraphrase", "link", "none"};
constexpr std::string_view kRoleNames[] = {"answer", "bridge", "old", "near"};

template <typename Enum>
std::optional<Enum> named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace

std::string_view name_of(PlantedQuestion::Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

Planted read_planted() {
  using Role = PlantedNote::Role;
  Planted planted;
  for (const std::string& line : source_lines("questions.txt")) {
    const std::vector<std::string> fields = split_trimmed(line, '|');
    const auto kind = named<PlantedQuestion::Kind>(kKindNames, fields.front());
    const auto role = named<Role>(kRoleNames, fields.front());
    if (fields.size() != 3 || (!kind && (!role || planted.questions.empty())))
      throw std::runtime_error(source_path("questions.txt") + " has neither a question nor a note in " +
                               line);
    if (kind) {
      planted.questions.push_back({*kind, fields[1], fields[2]});
      continue;
    }
    PlantedQuestion& question = planted.questions.back();
    if (role == Role::Answer) question.answer = planted.notes.size();
    if (role == Role::Bridge) question.bridge = planted.notes.size();
    if (role == Role::Old) question.old = planted.notes.size();
    planted.notes.push_back({*role, fields[1], fields[2], planted.questions.size() - 1});
  }
  return planted;
}

}  // namespace skerry::bench::scale
