#include "shapeline/ops/internal/audio/mel_filters.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "shapeline/base/errors.h"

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

absl::Status CheckMelRange(double low, double high, int rate) {
  if (0 <= low && low < high && high <= rate / 2.0) return absl::OkStatus();
  return Invalid("`low` and `high` must rise from 0 to at most ", rate / 2.0,
                 " Hz, half the rate");
}

std::vector<MelFilter> MakeMelFilters(const LogMelOptions& options, int64_t fft,
                                      int rate, Slopes slopes) {
  const MelScale scale = options.definition.scale;
  const double low = ToMels(options.low, scale);
  const double step = (ToMels(HighestHertz(options, rate), scale) - low) /
                      static_cast<double>(options.bins + 1);
  const auto edge = [&](int64_t index) {
    const double mels = low + step * static_cast<double>(index);
    return slopes == Slopes::kInMels ? mels : ToHertz(mels, scale);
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
      const double at =
          slopes == Slopes::kInMels ? ToMels(hertz, scale) : hertz;
      const double weight =
          std::min((at - left) / (peak - left), (right - at) / (right - peak));
      if (weight <= 0) continue;
      if (filter.weights.empty()) filter.first = bin;
      filter.weights.push_back(static_cast<float>(weight * height));
    }
  }
  return filters;
}

absl::Status RefuseEmptyFilters(const std::vector<MelFilter>& filters,
                                int64_t fft, std::string_view size_option) {
  for (const MelFilter& filter : filters) {
    if (!filter.weights.empty()) continue;
    return Invalid("an FFT of ", fft, " is too coarse for ",
                   CountOf(std::ssize(filters), "bin"),
                   "; lower `bins` or raise `", size_option,
                   "`, or set `allow_empty_filters`");
  }
  return absl::OkStatus();
}

LogMelBands::LogMelBands(std::vector<MelFilter> filters, float offset,
                         float least)
    : filters_(std::move(filters)),
      offset_(offset),
      least_(least),
      bands_({std::ssize(filters_) * kLanes}) {}

float* LogMelBands::Of(const float* spectrum) {
  float* const bands = bands_.view().data();
  SumLogBands(filters_, offset_, least_, spectrum, bands);
  return bands;
}

}  // namespace shapeline::internal
