#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/stft.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

std::vector<float> Hiss(int samples, float amplitude = 1) {
  std::vector<float> hiss(samples);
  Random random(samples);
  for (float& x : hiss)
    x = amplitude * static_cast<float>(random.Uniform(-1, 1));
  return hiss;
}

TEST(Stft, IsTheFourierSumAtEverySize) {
  constexpr double kTurn = 2 * std::numbers::pi;
  constexpr int kFrames = 9;
  for (const int size : {2, 3, 4, 6, 8, 15, 16, 24, 31, 32, 98, 128, 400}) {
    const std::vector<float> audio = Hiss(size + kFrames - 1);
    Numbers expected;
    for (int frame = 0; frame < kFrames; ++frame) {
      for (int bin = 0; bin <= size / 2; ++bin) {
        std::complex<double> sum;
        for (int i = 0; i < size; ++i) {
          sum += std::polar(0.5 - 0.5 * std::cos(kTurn * i / size),
                            -kTurn * i * bin / size) *
                 double{audio[frame + i]};
        }
        expected.insert(expected.end(), {sum.real(), sum.imag()});
      }
    }
    const OpPtr stft = Stft({.window = size,
                             .hop = 1,
                             .fft = size,
                             .center = false,
                             .spectrum = Spectrum::kComplex});
    EXPECT_THAT(Result(Clip(audio).Map("x", stft)).numbers,
                Near(expected, 1e-5))
        << size;
  }
}

TEST(LogMel, GivesAFrameTheSameBitsAtAnyPlaceAndVectorWidth) {
  const std::vector<float> audio = Hiss(3000);
  const OpPtr mel = LogMel({.bins = 21, .center = false});
  const Dataset all = Clip(audio).Map("x", mel);
  EXPECT_TRUE(CheckDataset(all));
  const Numbers whole = Result(all).numbers;
  EXPECT_EQ(
      Result(Clip({audio.begin() + 480, audio.end()}).Map("x", mel)).numbers,
      Numbers(whole.begin() + 63, whole.end()));
}

TEST(LogMel, TakesTheLogarithmOfEveryMagnitude) {
  const Dataset silence = Clip(std::vector<float>(1));
  for (const float offset : {1e-44F, 1e-38F, 1e-6F, 0.7F, 0.71F, 1.0F, 1.001F,
                             1.41F, 1.42F, 77.0F, 3e38F}) {
    const double log = std::log(double{offset});
    EXPECT_NEAR(Result(silence.Map("x", LogMel({.offset = offset}))).numbers[0],
                log, 3e-7 * std::abs(log));
  }
  EXPECT_THAT(Result(Clip(Hiss(100, 1e30F)).Map("x", LogMel())).numbers,
              Each(std::numeric_limits<double>::infinity()));
}

}  // namespace
}  // namespace shapeline::testing
