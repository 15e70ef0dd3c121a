#pragma once

#include <string>
#include <vector>

#include "shapeline/cli/html/markup.h"

namespace shapeline::cli {

struct Point {
  double x = 0;
  double y = 0;
};

struct ChartLabels {
  std::string x;
  std::string y;
};

// Each bar starts at its point's x. Requires a bar, and x to rise.
Html BarChart(const std::vector<Point>& bars, double bar_width,
              const ChartLabels& labels);

// Any may be empty, but not all. In each, x must rise.
struct Curves {
  std::vector<Point> bold = {};
  std::vector<Point> faint = {};
  // In another colour, with a dot for each point.
  std::vector<Point> validation = {};
};

// Long curves are thinned by averaging.
Html LineChart(const Curves& curves, const ChartLabels& labels);

}  // namespace shapeline::cli
