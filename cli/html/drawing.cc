#include "shapeline/cli/html/drawing.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_format.h"

namespace shapeline::cli {
namespace {

// In pixels.
constexpr double kLetterWidth = 7.3;
constexpr double kLineHeight = 16;
constexpr double kInset = 6;
constexpr double kGap = 14;
constexpr double kLaneWidth = 14;

struct Detour {
  int from;
  int to;
  int lane;
};

// The edges that pass other boxes, in lanes such that none overlap.
std::vector<Detour> Detours(const Diagram& diagram) {
  std::vector<Detour> detours;
  std::vector<int> lane_ends;
  for (int to = 0; to < std::ssize(diagram.boxes); ++to) {
    std::vector<int> inputs = diagram.boxes[to].inputs;
    std::ranges::sort(inputs, std::greater());  // Short ones go inside.
    for (const int from : inputs) {
      if (from == to - 1) continue;
      auto lane =
          std::ranges::find_if(lane_ends, [&](int end) { return end <= from; });
      if (lane == lane_ends.end()) lane = lane_ends.insert(lane, 0);
      *lane = to;
      detours.push_back({from, to, static_cast<int>(lane - lane_ends.begin())});
    }
  }
  return detours;
}

double BoxWidth(const Diagram& diagram) {
  size_t letters = 0;
  for (const Diagram::Box& box : diagram.boxes) {
    letters = std::max(letters, box.title.size());
    for (const std::string& line : box.lines) {
      letters = std::max(letters, line.size());
    }
  }
  return kLetterWidth * static_cast<double>(letters) + 2 * kInset;
}

double BoxHeight(const Diagram::Box& box) {
  return kLineHeight * static_cast<double>(1 + box.lines.size()) + kInset;
}

Html DrawBox(const Diagram::Box& box, double x, double y, double width) {
  Html drawn = Tag("rect", {{"class", "box"},
                            {"x", x},
                            {"y", y},
                            {"width", width},
                            {"height", BoxHeight(box)},
                            {"rx", 4}});
  y += kLineHeight - 1;
  drawn +=
      Tag("text", {{"class", "title"}, {"x", x + kInset}, {"y", y}}, box.title);
  for (const std::string& line : box.lines) {
    y += kLineHeight;
    drawn += Tag("text", {{"x", x + kInset}, {"y", y}}, line);
  }
  return drawn;
}

Html Edge(const std::string& path) {
  return Tag("path", {{"class", "edge"}, {"d", path}});
}

}  // namespace

Html Draw(const Diagram& diagram) {
  const std::vector<Detour> detours = Detours(diagram);
  int lanes = 0;
  for (const Detour& detour : detours) lanes = std::max(lanes, detour.lane + 1);
  const double left = 1 + kLaneWidth * lanes;
  const double width = BoxWidth(diagram);

  Html drawn;
  std::vector<double> tops = {1};
  for (int index = 0; const Diagram::Box& box : diagram.boxes) {
    drawn += DrawBox(box, left, tops[index], width);
    if (std::ranges::count(box.inputs, index - 1) > 0) {
      drawn += Edge(absl::StrFormat("M%g %g v%g m-4 -5 l4 5 l4 -5", left + 30,
                                    tops[index] - kGap, kGap));
    }
    tops.push_back(tops[index++] + BoxHeight(box) + kGap);
  }
  for (const auto& [from, to, lane] : detours) {
    drawn += Edge(absl::StrFormat(
        "M%g %g h%g V%g H%g m-5 -4 l5 4 l-5 4", left, tops[from + 1] - kGap - 8,
        -kLaneWidth * (lane + 1), tops[to] + 11, left));
  }
  return Tag("div", {{"class", "scroll"}},
             Tag("svg", {{"width", left + width + 1}, {"height", tops.back()}},
                 drawn));
}

}  // namespace shapeline::cli
