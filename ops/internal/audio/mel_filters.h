#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "shapeline/ops/internal/simd/frames.h"
#include "shapeline/ops/log_mel.h"

namespace shapeline::internal {

inline double HighestHertz(const LogMelOptions& options, int rate) {
  return options.high != 0 ? options.high : rate / 2.0;
}

absl::Status CheckMelRange(double low, double high, int rate);

// The scale on which the sides of a filter's triangle are straight.
enum class Slopes : uint8_t { kInHertz, kInMels };

std::vector<MelFilter> MakeMelFilters(const LogMelOptions& options, int64_t fft,
                                      int rate,
                                      Slopes slopes = Slopes::kInHertz);

// `size_option` names the option that sets the FFT's size.
absl::Status RefuseEmptyFilters(const std::vector<MelFilter>& filters,
                                int64_t fft, std::string_view size_option);

// Works on kLanes spectra at a time, which lie side by side as in frames.h.
class LogMelBands {
 public:
  LogMelBands(std::vector<MelFilter> filters, float offset,
              float least = std::numeric_limits<float>::lowest());

  // The result of SumLogBands, until the next call.
  float* Of(const float* spectrum);

 private:
  std::vector<MelFilter> filters_;
  float offset_;
  float least_;
  Array<float, kAny> bands_;
};

}  // namespace shapeline::internal
