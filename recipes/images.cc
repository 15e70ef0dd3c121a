#include "shapeline/recipes/images.h"

#include <algorithm>
#include <cmath>

#include "shapeline/io/decode_image.h"
#include "shapeline/io/writers.h"
#include "shapeline/ops/cast.h"

namespace shapeline::recipes {
namespace {

uint8_t ToLevel(float value) {
  return static_cast<uint8_t>(std::lround(std::clamp(value, 0.0F, 1.0F) * 255));
}

double Luma(View<const float, 3> pixel) {
  return std::round(16 +
                    (65.481 * ToLevel(pixel(0)) + 128.553 * ToLevel(pixel(1)) +
                     24.966 * ToLevel(pixel(2))) /
                        255);
}

}  // namespace

Dataset DecodeRgb(const Dataset& files, const std::string& field) {
  return files.Map(field, DecodeImage({.alpha = AlphaPolicy::kComposite}));
}

OpPtr ToUnitRange() { return Scale({.divide = 255}); }

double Psnr(const TensorRef& image, const TensorRef& reference,
            const PsnrOptions& options) {
  const auto ours = image.As<float, kAny, kAny, 3>();
  const auto theirs = reference.As<float, kAny, kAny, 3>();
  const int64_t border = std::min(
      options.border, (std::min(ours.extent(0), ours.extent(1)) - 1) / 2);
  double squares = 0;
  double values = 0;
  const auto add = [&](double difference) {
    squares += difference * difference;
    ++values;
  };
  for (int64_t y = border; y < ours.extent(0) - border; ++y) {
    for (int64_t x = border; x < ours.extent(1) - border; ++x) {
      if (options.luma) {
        add(Luma(ours.row(y).row(x)) - Luma(theirs.row(y).row(x)));
        continue;
      }
      for (int c = 0; c < 3; ++c) {
        add(ToLevel(ours(y, x, c)) - ToLevel(theirs(y, x, c)));
      }
    }
  }
  return 10 * std::log10(255 * 255 * values / std::max(squares, 1.0));
}

absl::Status WriteImage(const std::string& path, const TensorRef& image) {
  Array<uint8_t, kAny, kAny, 3> levels(image.shape);
  std::ranges::transform(image.As<float, kAny, kAny, 3>(),
                         levels.view().begin(), ToLevel);
  return WritePng(path, levels.tensor());
}

}  // namespace shapeline::recipes
