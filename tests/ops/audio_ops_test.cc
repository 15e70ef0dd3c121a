#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/normalize.h"
#include "shapeline/ops/resample.h"
#include "shapeline/ops/stft.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

// One band of one frame, by a direct transform in double.
double PlainLogMel(const std::vector<float>& audio, int first, int band) {
  constexpr double kPi = std::numbers::pi;
  const double top = 2595 * std::log10(1 + 8000.0 / 700);
  const auto edge = [&](int i) {
    return 700 * (std::pow(10, top * i / 21 / 2595) - 1);
  };
  double energy = 1e-6;
  for (int bin = 0; bin <= 256; ++bin) {
    const double hertz = bin * 16000.0 / 512;
    const double weight =
        std::min((hertz - edge(band)) / (edge(band + 1) - edge(band)),
                 (edge(band + 2) - hertz) / (edge(band + 2) - edge(band + 1)));
    if (weight <= 0) continue;
    std::complex<double> sum;
    for (int i = std::max(-first, 0); i < 400 && first + i < std::ssize(audio);
         ++i) {
      sum += audio[first + i] * std::pow(std::sin(kPi * i / 400), 2) *
             std::polar(1.0, 2 * kPi * bin * i / 512);
    }
    energy += weight * std::norm(sum);
  }
  return std::log(energy);
}

TEST(LogMel, AgreesWithADirectTransform) {
  std::vector<float> audio = Tone(1000, 750);
  Random random(3);
  for (float& sample : audio)
    sample += static_cast<float>(0.1 * random.Normal());
  for (const bool center : {true, false}) {
    const PlainField mel =
        Result(Clip(audio).Map("x", LogMel({.bins = 20, .center = center})));
    ASSERT_EQ(mel.extents, (Shape{center ? 5 : 3, 20}));
    for (int i = 0; i < std::ssize(mel.numbers); ++i) {
      EXPECT_NEAR(mel.numbers[i],
                  PlainLogMel(audio, i / 20 * 160 - (center ? 200 : 0), i % 20),
                  1e-4);
    }
  }
}

TEST(LogMel, FollowsItsOptions) {
  const LogMelOptions options = {.bins = 3,
                                 .window = 64,
                                 .hop = 50,
                                 .fft = 128,
                                 .low = 900,
                                 .high = 3000,
                                 .offset = 1};
  const PlainField mel =
      Result(Clip(Tone(4500, 100)).Map("x", LogMel(options)));
  ASSERT_EQ(mel.extents, (Shape{3, 3}));
  EXPECT_NEAR(mel.numbers[4], 0, 1e-3);  // The tone is above all bands.
  EXPECT_GT(Result(Clip(Tone(1800, 100)).Map("x", LogMel(options))).numbers[4],
            4);
}

// The numbers are log(x + 1e-6) of librosa 0.11's melspectrogram and torchaudio
// 2.11's MelSpectrogram, given these sizes and nothing else.
TEST(LogMel, MatchesOtherLibrariesByName) {
  const auto mel = [](const MelDefinition& definition, bool magnitude) {
    return Result(Clip(Tone(440, 400))
                      .Map("x", LogMel({.bins = 6,
                                        .window = 200,
                                        .hop = 160,
                                        .fft = 256,
                                        .definition = definition,
                                        .magnitude = magnitude})))
        .numbers;
  };
  EXPECT_THAT(mel(kLibrosaMel, false),
              Near({0.1030, -2.2362, -6.0763, -7.9928, -9.6736, -11.0215,
                    0.9394, -2.0151, -13.3240, -13.8018, -13.8150, -13.8155,
                    0.9379, -2.0093, -10.6714, -12.3984, -13.3667, -13.6847},
                   2e-3));
  EXPECT_THAT(mel(kLibrosaMel, true),
              Near({-2.1347, -3.6296, -5.1906, -6.1299, -6.9618, -7.6340,
                    -1.9929, -4.5545, -9.6226, -11.3609, -12.6503, -13.4236,
                    -1.9851, -4.4528, -7.5146, -8.4675, -9.2994, -9.9639},
                   2e-2));
  EXPECT_THAT(mel(kTorchaudioMel, false),
              Near({6.6572, 5.7202, 2.1648, 0.1998, -1.1708, -2.0911, 6.7125,
                    5.9330, -6.3686, -11.3104, -13.3853, -13.7738, 6.7133,
                    5.9300, -2.2906, -4.3310, -5.7074, -6.6307},
                   2e-3));
}

TEST(Stft, MatchesTorchInPhaseToo) {
  const auto stft = [](Spectrum spectrum) {
    return Result(Clip({1, 2, 3, 4, 5, 6, 7}, 0)
                      .Map("x", Stft({.window = 4,
                                      .hop = 4,
                                      .fft = 6,
                                      .reflect = true,
                                      .spectrum = spectrum})));
  };
  EXPECT_EQ(stft(Spectrum::kComplex).extents, (Shape{2, 4, 2}));
  EXPECT_THAT(
      stft(Spectrum::kComplex).numbers,
      Near({3, 0, -2, 0, 0, 0, 1, 0, 10, 0, -7.5, 0.866, 2.5, -0.866, 0, 0},
           1e-4));
  EXPECT_THAT(stft(Spectrum::kPower).numbers,
              Near({9, 4, 0, 1, 100, 57, 7, 0}, 1e-4));
  EXPECT_NEAR(stft(Spectrum::kMagnitude).numbers[5], std::sqrt(57), 1e-4);
}

TEST(Stft, PlansWhatItLoadsAtAnyLength) {
  const Dataset audio = Sequences({0, 1, 2, 7, 8, 21});
  for (const StftOptions& options :
       {StftOptions{.window = 8, .hop = 4, .reflect = true},
        StftOptions{.window = 5, .hop = 4, .fft = 7},
        StftOptions{.window = 8, .hop = 3, .center = false}}) {
    EXPECT_TRUE(CheckDataset(audio.Map("x", Stft(options)).Batch(2)));
  }
  EXPECT_EQ(audio.Map("x", Stft()).spec().ToString(), "x: f32[frames, 257]");
  EXPECT_THAT(Clip({1}, 0).Map("x", Stft()), FailsWith("no sample rate"));
}

TEST(LogMel, PlansWhatItLoadsAtAnyLength) {
  const Dataset audio = Sequences({0, 1, 159, 160, 399, 400, 561});
  const Dataset data =
      audio.Map("x", LogMel()).BucketByLength({.field = "x", .budget = 9});
  EXPECT_EQ(data.spec().ToString(), "x: f32[batch, frames, 80]");
  EXPECT_TRUE(CheckDataset(data));
  EXPECT_EQ(ReportAfterEpoch(audio.Map("x", LogMel({.center = false})))
                .Total("records with no frame"),
            5);
}

TEST(LogMel, RefusesWhatCannotWork) {
  EXPECT_THAT(Clip({1}, 0).Map("x", LogMel()), FailsWith("no sample rate"));
  EXPECT_THAT(Clip({1}).Map("x", LogMel({.bins = 300})),
              FailsWith("too coarse"));
  EXPECT_THAT(Clip({1}).Map("x", LogMel({.fft = 256})),
              FailsWith("window of 400"));
  EXPECT_THAT(Clip({1}).Map("x", LogMel({.high = 9000})), FailsWith("8000 Hz"));
}

TEST(Resample, KeepsATonesPhaseAndRemovesWhatWouldAlias) {
  const PlainField low = Result(
      Clip(Tone(440, 4410, 44100), 44100).Map("x", Resample({.rate = 16000})));
  const PlainField high = Result(Clip(Tone(12000, 4410, 44100), 44100)
                                     .Map("x", Resample({.rate = 16000})));
  ASSERT_EQ(low.extents, Shape{1600});
  const std::vector<float> expected = Tone(440, 1600);
  for (int i = 200; i < 1400; ++i) {
    EXPECT_NEAR(low.numbers[i], expected[i], 1e-3);
    EXPECT_NEAR(high.numbers[i], 0, 1e-3);
  }
}

TEST(Resample, RoundsLengthsUp) {
  const Dataset data =
      Sequences({0, 1, 4, 300}).Map("x", Resample({.rate = 5000}));
  EXPECT_EQ(data.spec().ToString(), "x: f32[samples] at 5000 Hz");
  EXPECT_THAT(Unwrap(Unwrap(data.Batch(4).Open()).Plan(0, 0)).lengths("x"),
              ElementsAre(0, 1, 2, 94));
  EXPECT_TRUE(CheckDataset(data.Batch(2)));
}

TEST(Normalize, GivesMeanZeroAndVarianceOne) {
  Array<float, kAny, 2> values({2, 2});
  std::ranges::copy(std::array{1.0F, 7.0F, 1.0F, 7.0F}, values.view().begin());
  EXPECT_THAT(
      Result(FromVector(std::vector{values}).Map("value", Normalize())).numbers,
      ElementsAre(-1, 1, -1, 1));
  values(1, 0) = 5;
  EXPECT_THAT(Result(FromVector(std::vector{values})
                         .Map("value", Normalize({.per_feature = true})))
                  .numbers,
              ElementsAre(-1, 0, 1, 0));
  EXPECT_THAT(Result(Clip({0, 2}).Map("x", Normalize({.epsilon = 3}))).numbers,
              ElementsAre(-0.5, 0.5));
  EXPECT_TRUE(
      CheckDataset(Sequences({0, 1, 5}).Map("x", Normalize()).Batch(2)));
  EXPECT_THAT(Range(1).Map("index", Normalize()), FailsWith("expected f32"));
}

}  // namespace
}  // namespace shapeline::testing
