#include "shapeline/ops/internal/audio/mel_filters.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/vectorized.h"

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

// The natural logarithm of positive numbers, to within a few units in the last
// place. Infinity and NaN stay. Masks come from shifts, since comparing vectors
// wider than the baseline's is slow in GCC.
SL_INLINE Lanes LogOfLanes(Lanes x) {
  using Bits = int32_t __attribute__((vector_size(sizeof(Lanes))));
  constexpr int32_t kOne = 0x3F800000;
  constexpr int32_t kRootOfHalf = 0x3F3504F3;
  const Bits bits = reinterpret_cast<Bits>(x) & 0x7FFFFFFF;
  const Bits special = (0x7F7FFFFF - bits) >> 31;
  const Bits lift = ((bits - 0x00800000) >> 31) & 24;  // Of a subnormal.
  const Lanes normal = reinterpret_cast<Lanes>(bits) *
                       reinterpret_cast<Lanes>(kOne + (lift << 23));
  // x = m * 2^e with m near 1, and log(m) = 2 * atanh((m - 1) / (m + 1)).
  const Bits shifted =
      (reinterpret_cast<Bits>(normal) & 0x7FFFFFFF) - kRootOfHalf;
  const Lanes e = __builtin_convertvector((shifted >> 23) - lift, Lanes);
  const auto m = reinterpret_cast<Lanes>((shifted & 0x007FFFFF) + kRootOfHalf);
  const Lanes s = (m - 1.0F) / (m + 1.0F);
  const Lanes z = s * s;
  const Lanes series =
      z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9))));
  const Lanes log = e * std::numbers::ln2_v<float> + (s + s + s * series);
  return reinterpret_cast<Lanes>((reinterpret_cast<Bits>(log) & ~special) |
                                 (bits & special));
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

LogMelBands::LogMelBands(std::vector<MelFilter> filters, float offset)
    : filters_(std::move(filters)),
      offset_(offset),
      bands_({std::ssize(filters_) * kLanes}) {}

float* LogMelBands::Of(const float* spectrum) {
  float* const bands = bands_.view().data();
  Vectorized([spectrum, bands, offset = offset_,
              filters = absl::MakeConstSpan(filters_)] {
    const auto count = static_cast<int64_t>(filters.size());
    for (int64_t band = 0; band < count; ++band) {
      int64_t bin = filters[band].first;
      Lanes sum = Lanes{} + offset;
      for (const float weight : filters[band].weights) {
        sum += LoadLanes(spectrum, bin++) * weight;
      }
      StoreLanes(sum, bands, band);
    }
    for (int64_t band = 0; band < count; ++band) {
      StoreLanes(LogOfLanes(LoadLanes(bands, band)), bands, band);
    }
  });
  return bands;
}

}  // namespace shapeline::internal
