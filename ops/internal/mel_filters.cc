#include "shapeline/ops/internal/mel_filters.h"

#include <algorithm>
#include <cmath>

namespace shapeline::internal {

std::vector<MelFilter> MakeMelFilters(const LogMelOptions& options, int rate) {
  // HTK's scale is proportional to log(1 + hertz / 700).
  const double low = std::log1p(options.low / 700);
  const double step = (std::log1p(options.high / 700) - low) /
                      static_cast<double>(options.bins + 1);
  const auto edge = [&](int64_t index) {
    return 700 * std::expm1(low + step * static_cast<double>(index));
  };
  std::vector<MelFilter> filters(options.bins);
  for (int64_t band = 0; band < options.bins; ++band) {
    const double left = edge(band);
    const double peak = edge(band + 1);
    const double right = edge(band + 2);
    MelFilter& filter = filters[band];
    for (int64_t bin = 0; bin <= options.fft / 2; ++bin) {
      const double hertz =
          static_cast<double>(bin) * rate / static_cast<double>(options.fft);
      const double weight = std::min((hertz - left) / (peak - left),
                                     (right - hertz) / (right - peak));
      if (weight <= 0) continue;
      if (filter.weights.empty()) filter.first = bin;
      filter.weights.push_back(static_cast<float>(weight));
    }
  }
  return filters;
}

}  // namespace shapeline::internal
