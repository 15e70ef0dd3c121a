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

// A curve over a faint one. Requires a point in each, and x to rise. Long
// curves are thinned by averaging.
Html LineChart(const std::vector<Point>& curve, const std::vector<Point>& faint,
               const ChartLabels& labels);

}  // namespace shapeline::cli
