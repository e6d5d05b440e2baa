#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "publish/svg.h"

namespace skerry::bench::publish {

/// What a chart of curves shows, apart from how it is drawn.
struct Plot {
  /// Rate is queries per second against a linear recall. Share has a linear y. Other axes are logarithmic.
  enum class Kind : uint8_t { Time, Size, Rate, Share };

  struct Mark {
    Point point;
    /// The p5 and p95 of latency.
    std::optional<std::pair<double, double>> band = {};
    bool is_knee = false;
  };
  struct Series {
    std::string engine;
    size_t colour;
    /// At least one, in order of x.
    std::vector<Mark> marks = {};
    bool is_dashed = false;
  };

  Kind kind;
  std::string title;
  std::string x_name;
  /// At least one.
  std::vector<Series> series = {};
  /// Every x that was tried, in order, whether or not an engine got a figure there.
  std::vector<double> xs = {};
  /// In place of the one for its kind.
  std::string subtitle = {};
};

/// The chart has no name or caption yet.
Chart draw_plot(const Plot& plot);

}  // namespace skerry::bench::publish
