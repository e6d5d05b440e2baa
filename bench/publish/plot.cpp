#include "publish/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "publish/colours.h"
#include "publish/text.h"

namespace skerry::bench::publish {
namespace {

using Kind = Plot::Kind;

constexpr double kWidth = 480;
constexpr double kMargin = 16;
constexpr double kLeft = 64;
constexpr double kRight = kWidth - kMargin;
constexpr double kPlotHeight = 200;
/// Keeps the outermost markers off the frame.
constexpr double kInset = 14;
constexpr double kMegabyte = 1 << 20;
constexpr double kGuidesNs[] = {1e7, 1e8, 1e9};

/// A round time, as in "10 ms".
std::string round_time(double nanoseconds) {
  const std::string text = time_text(nanoseconds);
  return fmt::format("{:g}{}", std::stod(text), text.substr(text.find(' ')));
}

std::string tick_label(Kind kind, double y) {
  if (kind == Kind::Share) return fmt::format("{:.1f}", y);
  if (kind == Kind::Size) return count_text(y / kMegabyte) + " MB";
  return kind == Kind::Time ? round_time(y) : count_text(y);
}

std::string figure_label(Kind kind, double y) {
  if (kind == Kind::Share) return fmt::format("{:.3f}", y);
  if (kind == Kind::Size) return size_text(y);
  return kind == Kind::Time ? time_text(y) : count_text(y) + " queries/s";
}

std::string x_label(Kind kind, double x) {
  return kind == Kind::Rate ? fmt::format("{:.4g}", x) : count_text(x);
}

std::string subtitle(const Plot& plot) {
  if (!plot.subtitle.empty()) return plot.subtitle;
  bool has_band = false;
  for (const Plot::Series& series : plot.series) {
    for (const Plot::Mark& mark : series.marks) has_band |= mark.band.has_value();
  }
  if (plot.kind == Kind::Size) return "Size on disk; lower is better.";
  if (plot.kind == Kind::Rate) return "Queries per second; higher is better.";
  return std::string("Time per operation; lower is better.") +
         (has_band ? " Bands: latency, p5 to p95." : "");
}

std::string stroke_of(const Plot::Series& series) {
  return series.is_dashed ? R"(stroke-width="2" stroke-dasharray="4 3")" : R"(stroke-width="2")";
}

/// Returns the y of its last line.
double draw_legend(std::string& body, const Plot& plot) {
  Point at{kMargin, 62};
  for (const Plot::Series& series : plot.series) {
    const std::string name = shorten(series.engine, 40);
    const double width = 22 + text_width(name, 12);
    if (at.x > kMargin && at.x + width > kRight) at = {kMargin, at.y + 17};
    const std::string colour = engine_colour(series.colour);
    body += svg_line({at.x, at.y - 4}, {at.x + 17, at.y - 4}, colour, stroke_of(series));
    body += svg_marker({at.x + 8.5, at.y - 4}, series.colour, colour, series.engine);
    body += svg_text({at.x + 22, at.y}, name, {.colour = "ink", .size = 12});
    at.x += width + 10;
  }
  return at.y;
}

Scale draw_y_axis(std::string& body, const Plot& plot, double top) {
  double low = plot.series.front().marks.front().point.y;
  double high = low;
  for (const Plot::Series& series : plot.series) {
    for (const Plot::Mark& mark : series.marks) {
      const auto [p5, p95] = mark.band.value_or(std::pair{mark.point.y, mark.point.y});
      low = std::min({low, mark.point.y, p5, p95});
      high = std::max({high, mark.point.y, p5, p95});
    }
  }
  const double unit = plot.kind == Kind::Size ? kMegabyte : 1;
  const bool is_share = plot.kind == Kind::Share;
  const std::vector<double> ticks =
      is_share ? std::vector{0.0, 0.2, 0.4, 0.6, 0.8, 1.0} : logarithmic_ticks(low / unit, high / unit);
  const Scale scale{ticks.front() * unit, ticks.back() * unit, top + kPlotHeight, top, !is_share};
  for (const double tick : ticks) {
    const double y = scale(tick * unit);
    body += svg_line({kLeft, y}, {kRight, y}, "grid");
    body += svg_text({kLeft - 7, y + 4}, tick_label(plot.kind, tick * unit), {.anchor = "end"});
  }
  return scale;
}

Scale draw_x_axis(std::string& body, const Plot& plot, double top) {
  std::vector<double> ticks = plot.xs;
  if (plot.kind == Kind::Rate) {
    const double miss = 1 - plot.xs.front();
    const double step = miss > 0.5 ? 0.2 : miss > 0.25 ? 0.1 : miss > 0.1 ? 0.05 : miss > 0.05 ? 0.02 : 0.01;
    ticks.clear();
    for (int i = std::max(1, static_cast<int>(std::ceil(miss / step - 1e-9))); i >= 0; --i) {
      ticks.push_back(1 - i * step);
    }
  }
  const Scale scale{ticks.front(), ticks.back(), kLeft + kInset, kRight - kInset, plot.kind != Kind::Rate};
  const double bottom = top + kPlotHeight;
  double free_from = 0;
  for (const double tick : ticks) {
    const std::string label = x_label(plot.kind, tick);
    const double x = scale(tick);
    if (x - text_width(label) / 2 < free_from) continue;
    free_from = x + text_width(label) / 2 + 6;
    body += svg_line({x, top}, {x, bottom}, "grid");
    body += svg_text({x, bottom + 16}, label, {.anchor = "middle"});
  }
  body += svg_text({(kLeft + kRight) / 2, bottom + 32}, shorten(plot.x_name, 50), {.anchor = "middle"});
  return scale;
}

void draw_guides(std::string& body, Kind kind, const Scale& y_scale) {
  if (kind == Kind::Size || kind == Kind::Share) return;
  for (const double time_ns : kGuidesNs) {
    const double value = kind == Kind::Rate ? 1e9 / time_ns : time_ns;
    if (value < y_scale.low || value > y_scale.high) continue;
    const double y = y_scale(value);
    body += svg_line({kLeft, y}, {kRight, y}, "muted", R"(stroke-dasharray="4 4")");
    // On an axis of time the tick already names it.
    if (kind == Kind::Rate) body += svg_text({kLeft + 3, y - 4}, round_time(time_ns), {.size = 10});
  }
}

void draw_band(std::string& body, const Plot::Series& series, const Scale& x_scale, const Scale& y_scale) {
  std::vector<Point> outline;
  for (const Plot::Mark& mark : series.marks) {
    if (!mark.band) continue;
    outline.insert(outline.begin(), {x_scale(mark.point.x), y_scale(mark.band->first)});
    outline.push_back({x_scale(mark.point.x), y_scale(mark.band->second)});
  }
  if (outline.size() >= 4) body += svg_area(outline, engine_colour(series.colour), 0.16);
}

void draw_series(std::string& body, const Plot& plot, const Plot::Series& series, const Scale& x_scale,
                 const Scale& y_scale) {
  const std::string colour = engine_colour(series.colour);
  std::vector<Point> line;
  for (const Plot::Mark& mark : series.marks) line.push_back({x_scale(mark.point.x), y_scale(mark.point.y)});
  body += svg_line(line, colour, stroke_of(series) + R"( stroke-linejoin="round")");
  for (size_t i = 0; i < line.size(); ++i) {
    const Plot::Mark& mark = series.marks[i];
    body += svg_marker(line[i], series.colour, colour,
                       fmt::format("{}, {} {}: {}", series.engine, plot.x_name,
                                   x_label(plot.kind, mark.point.x), figure_label(plot.kind, mark.point.y)));
    if (mark.is_knee) body += svg_ring(line[i], colour);
  }
}

}  // namespace

Chart draw_plot(const Plot& plot) {
  std::string body = svg_text({kMargin, 25}, shorten(plot.title, 48), {"ink", "start", 14, true});
  body += svg_text({kMargin, 42}, subtitle(plot));
  const double top = draw_legend(body, plot) + 16;
  const Scale x_scale = draw_x_axis(body, plot, top);
  const Scale y_scale = draw_y_axis(body, plot, top);
  draw_guides(body, plot.kind, y_scale);
  bool has_knee = false;
  for (const Plot::Series& series : plot.series) {
    draw_band(body, series, x_scale, y_scale);
    has_knee |= std::ranges::any_of(series.marks, &Plot::Mark::is_knee);
  }
  for (const Plot::Series& series : plot.series) draw_series(body, plot, series, x_scale, y_scale);
  const double bottom = top + kPlotHeight;
  if (has_knee) {
    body += svg_ring({kRight - 39, bottom + 29}, "muted");
    body += svg_text({kRight - 27, bottom + 32}, "knee");
  }
  return {"", plot.title, kWidth, bottom + 42, body};
}

}  // namespace skerry::bench::publish
