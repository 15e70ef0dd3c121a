// The inner loop of resizing: a weighted sum of an image's rows.
#pragma once

#include <cstdint>
#include <vector>

namespace shapeline::internal {

// Of the sums. Only kDouble rounds every pixel as MATLAB does.
enum class Precision : uint8_t { kSingle, kDouble };

// The weights of all rows of a result. Those of a row add up to 1, and their
// negative ones to no less than -0.4.
struct BlendWeights {
  struct Tap {
    double weight;  // Never 0.
    float single;   // The same, rounded.
    int64_t source;
  };

  std::vector<Tap> taps;
  std::vector<int64_t> starts;  // Of each row's taps, and then their end.
  int64_t most_taps = 0;        // No row has more.
  // Whether all are multiples of 2^-14, so that sums of u8 are exact in f32.
  bool exact = false;
  Precision precision = Precision::kDouble;
};

// Writes `rows` rows of the result from `first` on. All rows have `width`
// values. The taps are added in order; integers are then rounded half up and
// clamped.
void BlendRows(const BlendWeights& weights, int64_t first, int64_t rows,
               int64_t width, const uint8_t* in, uint8_t* out);
void BlendRows(const BlendWeights& weights, int64_t first, int64_t rows,
               int64_t width, const uint16_t* in, uint16_t* out);
void BlendRows(const BlendWeights& weights, int64_t first, int64_t rows,
               int64_t width, const float* in, float* out);

}  // namespace shapeline::internal
