#include "shapeline/ops/internal/mel_filters.h"

#include <algorithm>
#include <cmath>

namespace shapeline::internal {
namespace {

// On Slaney's scale 1 kHz is 15 mels, and 27 mels above it are a factor of 6.4.
constexpr double kKneeHertz = 1000;
constexpr double kKneeMels = 15;

double MelsPerNeper() { return 27 / std::log(6.4); }

// Only ratios of distances matter, so HTK's constant factor is left out.
double ToMels(double hertz, MelScale scale) {
  if (scale == MelScale::kHtk) return std::log1p(hertz / 700);
  if (hertz < kKneeHertz) return hertz / kKneeHertz * kKneeMels;
  return kKneeMels + std::log(hertz / kKneeHertz) * MelsPerNeper();
}

double ToHertz(double mels, MelScale scale) {
  if (scale == MelScale::kHtk) return 700 * std::expm1(mels);
  if (mels < kKneeMels) return mels / kKneeMels * kKneeHertz;
  return kKneeHertz * std::exp((mels - kKneeMels) / MelsPerNeper());
}

}  // namespace

std::vector<MelFilter> MakeMelFilters(const LogMelOptions& options, int64_t fft,
                                      int rate) {
  const MelScale scale = options.definition.scale;
  const double low = ToMels(options.low, scale);
  const double step = (ToMels(HighestHertz(options, rate), scale) - low) /
                      static_cast<double>(options.bins + 1);
  const auto edge = [&](int64_t index) {
    return ToHertz(low + step * static_cast<double>(index), scale);
  };
  std::vector<MelFilter> filters(options.bins);
  for (int64_t band = 0; band < options.bins; ++band) {
    const double left = edge(band);
    const double peak = edge(band + 1);
    const double right = edge(band + 2);
    const double height = options.definition.unit_area ? 2 / (right - left) : 1;
    MelFilter& filter = filters[band];
    for (int64_t bin = 0; bin <= fft / 2; ++bin) {
      const double hertz =
          static_cast<double>(bin) * rate / static_cast<double>(fft);
      const double weight = std::min((hertz - left) / (peak - left),
                                     (right - hertz) / (right - peak));
      if (weight <= 0) continue;
      if (filter.weights.empty()) filter.first = bin;
      filter.weights.push_back(static_cast<float>(weight * height));
    }
  }
  return filters;
}

}  // namespace shapeline::internal
