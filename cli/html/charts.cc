#include "shapeline/cli/html/charts.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"

namespace shapeline::cli {
namespace {

// In pixels, around the plot.
constexpr double kLeft = 64;
constexpr double kRight = 28;
constexpr double kTop = 28;
constexpr double kBottom = 42;

struct Span {
  double low;
  double high;

  double Share(double value) const { return (value - low) / (high - low); }
};

// About five round numbers, at least `least_step` apart.
std::vector<double> Ticks(Span span, double least_step) {
  const double rough = std::max((span.high - span.low) / 6, least_step);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double times = rough / power;
  const double step = power * (times <= 1   ? 1
                               : times <= 2 ? 2
                               : times <= 5 ? 5
                                            : 10);
  std::vector<double> ticks;
  for (auto i = std::llround(std::ceil(span.low / step));
       static_cast<double>(i) * step <= span.high; ++i) {
    ticks.push_back(static_cast<double>(i) * step);
  }
  return ticks;
}

// It takes in zero, with some room beyond the points.
Span Heights(const std::vector<Point>& points) {
  const double top = std::ranges::max(points, {}, &Point::y).y;
  const double bottom = std::ranges::min(points, {}, &Point::y).y;
  if (top == 0 && bottom == 0) return {0, 1};
  return {1.05 * std::min(bottom, 0.0), 1.05 * std::max(top, 0.0)};
}

struct Plot {
  Span x;
  Span y;
  double width;
  double height;

  double Across(double value) const { return kLeft + x.Share(value) * width; }
  double Down(double value) const {
    return kTop + (1 - y.Share(value)) * height;
  }

  Html Around(const Html& marks, const ChartLabels& labels) const {
    const auto text = [](double across, double down, const char* anchor,
                         const std::string& words) {
      return Tag("text", {{"x", across}, {"y", down}, {"text-anchor", anchor}},
                 words);
    };
    Html frame = text(0, 12, "start", labels.y) +
                 text(kLeft + width / 2, Down(y.low) + 36, "middle", labels.x);
    for (const double tick : Ticks(y, 0)) {
      frame +=
          Tag("path",
              {{"class", "grid"},
               {"d", absl::StrFormat("M%g %g h%g", kLeft, Down(tick), width)}});
      frame +=
          text(kLeft - 6, Down(tick) + 4, "end", absl::StrFormat("%g", tick));
    }
    for (const double tick : Ticks(x, 1)) {
      frame += text(Across(tick), Down(y.low) + 17, "middle",
                    absl::StrFormat("%.0f", tick));
    }
    const double whole_width = kLeft + width + kRight;
    const double whole_height = kTop + height + kBottom;
    return Tag(
        "svg",
        {{"class", "chart"},
         {"role", "img"},
         {"aria-label", labels.y + " by " + labels.x},
         {"width", whole_width},
         {"viewBox", absl::StrFormat("0 0 %g %g", whole_width, whole_height)}},
        frame + marks);
  }
};

Html Curve(const Plot& plot, const std::vector<Point>& points,
           const char* style) {
  if (points.empty()) return {};
  const size_t run = 1 + points.size() / static_cast<size_t>(plot.width);
  std::string corners;
  for (size_t first = 0; first < points.size(); first += run) {
    const size_t count = std::min(run, points.size() - first);
    Point mean;
    for (size_t i = first; i < first + count; ++i) {
      mean.x += points[i].x / static_cast<double>(count);
      mean.y += points[i].y / static_cast<double>(count);
    }
    absl::StrAppendFormat(&corners, "%.1f,%.1f ", plot.Across(mean.x),
                          plot.Down(mean.y));
  }
  return Tag("polyline", {{"class", style}, {"points", corners}});
}

}  // namespace

Html BarChart(const std::vector<Point>& bars, double bar_width,
              const ChartLabels& labels) {
  const Plot plot = {
      {bars.front().x, bars.back().x + bar_width}, Heights(bars), 420, 150};
  Html marks;
  for (const auto& [x, y] : bars) {
    marks += Tag("rect",
                 {{"class", "bar"},
                  {"x", plot.Across(x)},
                  {"y", plot.Down(y)},
                  {"width", plot.Across(x + bar_width) - plot.Across(x) - 1},
                  {"height", plot.Down(0) - plot.Down(y)}},
                 Tag("title", absl::StrFormat("%.0f to %.0f: %.4g", x,
                                              x + bar_width - 1, y)));
  }
  return plot.Around(marks, labels);
}

Html LineChart(const Curves& curves, const ChartLabels& labels) {
  std::vector<Point> all = curves.bold;
  for (const std::vector<Point>* more : {&curves.faint, &curves.validation})
    all.insert(all.end(), more->begin(), more->end());
  const Plot plot = {{0, std::max(std::ranges::max(all, {}, &Point::x).x, 1.0)},
                     Heights(all),
                     900,
                     300};
  Html marks = Curve(plot, curves.faint, "curve faint") +
               Curve(plot, curves.bold, "curve") +
               Curve(plot, curves.validation, "curve validation");
  constexpr size_t kMostDots = 150;
  for (const auto& [x, y] : curves.validation) {
    if (curves.validation.size() > kMostDots) break;
    marks +=
        Tag("circle",
            {{"class", "dot"},
             {"cx", plot.Across(x)},
             {"cy", plot.Down(y)},
             {"r", 3.0}},
            Tag("title", absl::StrFormat("%s %.0f: %.4g", labels.x, x, y)));
  }
  return plot.Around(marks, labels);
}

}  // namespace shapeline::cli
