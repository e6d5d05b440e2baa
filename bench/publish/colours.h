#pragma once

#include <span>
#include <string>
#include <vector>

namespace skerry::bench::publish {

inline constexpr size_t kEngineColours = 8;

/// Its name is a CSS class that sets `color`.
struct Colour {
  const char* name;
  const char* light;
  const char* dark;
};

std::span<const Colour> all_colours();

/// An index into the engines' colours for each engine. A well-known engine always gets the same, and another
/// gets one by its name unless that is taken.
std::vector<size_t> assign_colours(const std::vector<std::string>& engines);
std::string engine_colour(size_t index);

}  // namespace skerry::bench::publish
