#include "shapeline/cli/html/media.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "shapeline/io/writers.h"

namespace shapeline::cli {
namespace {

// In pixels. Pictures get one height, so that a pair of crops can be compared.
constexpr double kShownHeight = 192;
constexpr int64_t kWidest = 640;
constexpr int64_t kLongestSide = 1000;

// The file that `write` makes, as a URL that holds it.
absl::StatusOr<std::string> DataUrl(
    const std::string& type,
    absl::FunctionRef<absl::Status(const std::string& path)> write) {
  std::string path =
      std::filesystem::temp_directory_path() / "shapeline-XXXXXX";
  if (const int file = mkstemp(path.data()); file < 0 || close(file) != 0) {
    const int cause = errno;
    return absl::ErrnoToStatus(cause, "cannot write \"" + path + '"');
  }
  const absl::Cleanup remove = [&] { unlink(path.c_str()); };
  if (absl::Status written = write(path); !written.ok()) return written;
  std::ifstream file(path, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  return "data:" + type + ";base64," + absl::Base64Escape(bytes);
}

absl::StatusOr<Html> Image(const Array<uint8_t, kAny, kAny, kAny>& pixels,
                           double width) {
  const absl::StatusOr<std::string> url = DataUrl(
      "image/png",
      [&](const std::string& path) { return WritePng(path, pixels.view()); });
  if (!url.ok()) return url.status();
  return Tag("img", {{"alt", "the field's values"},
                     {"width", std::ceil(width)},
                     {"src", *url}});
}

// Maps the values from `low` to `high` onto 0 to 1, and clamps the others.
struct Levels {
  float low = 0;
  float high = 0;

  float operator()(float value) const {
    const float share = (value - low) / (high - low);
    return share > 0 ? std::min(share, 1.0F) : 0;
  }
};

Levels FiniteExtremes(const auto& values) {
  Levels levels = {HUGE_VALF, -HUGE_VALF};
  for (const float value : values) {
    if (!std::isfinite(value)) continue;
    levels = {std::min(levels.low, value), std::max(levels.high, value)};
  }
  return levels;
}

// From dark blue through red to pale yellow, ever lighter.
uint8_t Heat(float share, int channel) {
  constexpr std::array<std::array<float, 3>, 4> kStops = {
      {{10, 10, 40}, {110, 40, 130}, {235, 100, 60}, {255, 245, 180}}};
  const int stop = std::min(static_cast<int>(share * 3), 2);
  return static_cast<uint8_t>(std::lerp(kStops[stop][channel],
                                        kStops[stop + 1][channel],
                                        share * 3 - static_cast<float>(stop)));
}

Html Outline(View<const float, kAny> samples) {
  constexpr int64_t kColumns = 300;
  std::string strokes;
  for (int64_t column = 0; column < kColumns; ++column) {
    const int64_t first = samples.size() * column / kColumns;
    const int64_t end =
        std::max(first + 1, samples.size() * (column + 1) / kColumns);
    const auto [low, high] =
        std::minmax_element(samples.begin() + first, samples.begin() + end);
    absl::StrAppendFormat(&strokes, "M%d %.1fV%.1f", column, 29.5 - 29 * *high,
                          30.5 - 29 * *low);
  }
  return Tag("svg", {{"class", "chart"}, {"width", kColumns}, {"height", 60}},
             Tag("path", {{"class", "curve"}, {"d", strokes}}));
}

}  // namespace

absl::StatusOr<Html> Picture(View<const float, kAny, kAny, kAny> pixels) {
  Levels levels = FiniteExtremes(pixels);
  if (levels.low >= 0 && levels.high <= 1) {
    levels = {0, 1};
  } else if (levels.low >= 0 && levels.high <= 255) {
    levels = {0, 255};
  }
  const int64_t stride =
      1 + (std::max(pixels.extent(0), pixels.extent(1)) - 1) / kLongestSide;
  const int64_t height = (pixels.extent(0) + stride - 1) / stride;
  const int64_t width = (pixels.extent(1) + stride - 1) / stride;
  Array<uint8_t, kAny, kAny, kAny> bytes({height, width, pixels.extent(2)});
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t c = 0; c < pixels.extent(2); ++c) {
        bytes(y, x, c) =
            std::lround(255 * levels(pixels(y * stride, x * stride, c)));
      }
    }
  }
  const double aspect =
      static_cast<double>(width) / static_cast<double>(height);
  return Image(bytes, std::min<double>(kShownHeight * aspect, kWidest));
}

absl::StatusOr<Html> HeatMap(View<const float, kAny, kAny> values) {
  const Levels levels = FiniteExtremes(values);
  const int64_t width = std::min(2 * values.extent(0), kWidest);
  constexpr int64_t kHeight = 120;
  Array<uint8_t, kAny, kAny, kAny> bytes({kHeight, width, 3});
  for (int64_t y = 0; y < kHeight; ++y) {
    const int64_t feature = (kHeight - 1 - y) * values.extent(1) / kHeight;
    for (int64_t x = 0; x < width; ++x) {
      const float share = levels(values(x * values.extent(0) / width, feature));
      for (int c = 0; c < 3; ++c) bytes(y, x, c) = Heat(share, c);
    }
  }
  return Image(bytes, static_cast<double>(width));
}

absl::StatusOr<Html> Player(View<const float, kAny, kAny> samples, int rate) {
  Array<float, kAny> played(
      {std::min(samples.extent(0), int64_t{kPlayedSeconds} * rate)});
  const Levels levels = FiniteExtremes(samples);
  const float peak = std::max({1.0F, -levels.low, levels.high});
  for (int64_t i = 0; i < played.shape()[0]; ++i) {
    played(i) = std::isfinite(samples(i, 0)) ? samples(i, 0) / peak : 0;
  }
  const absl::StatusOr<std::string> url =
      DataUrl("audio/wav", [&](const std::string& path) {
        return WriteWav(path, played.view(), {.rate = rate, .clip = true});
      });
  if (!url.ok()) return url.status();
  return Outline(played.view()) +
         Tag("audio", {{"controls", ""}, {"src", *url}});
}

}  // namespace shapeline::cli
