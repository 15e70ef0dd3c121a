#include "shapeline/ops/reverberate.h"

#include <cmath>

#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

Dataset InRoom(const std::vector<float>& audio,
               const std::vector<float>& response,
               const ReverberateOptions& options = {}) {
  return Zip({Clip(audio), FromVector(std::vector<std::vector<float>>{response},
                                      {.field = "rir", .rate = 16000})})
      .Map({"x", "rir"}, Reverberate(options));
}

TEST(Reverberate, ConvolvesAsAPlainLoopDoes) {
  Random random(1);
  const auto noise = [&](int size) {
    std::vector<float> values(size);
    for (float& value : values)
      value = static_cast<float>(random.Uniform(-1, 1));
    return values;
  };
  for (const int samples : {0, 1, 64, 513, 2100}) {
    for (const int taps : {1, 7, 512, 513, 1500}) {
      const std::vector<float> audio = noise(samples);
      std::vector<float> response = noise(taps);
      const int peak = taps * 2 / 3;
      response[peak] = -2;
      for (const int delay : {0, peak}) {
        Numbers wanted(samples);
        for (int i = 0; i < samples; ++i) {
          for (int j = std::max(i + delay - taps + 1, 0);
               j <= std::min(i + delay, samples - 1); ++j) {
            wanted[i] += audio[j] * response[i + delay - j];
          }
        }
        EXPECT_THAT(Result(InRoom(audio, response,
                                  {.align = delay > 0, .keep_power = false}))
                        .numbers,
                    Near(wanted, 1e-4))
            << samples << ' ' << taps << ' ' << delay;
      }
    }
  }
}

TEST(Reverberate, KeepsThePowerAndTheTiming) {
  EXPECT_THAT(Result(InRoom({0, 5, 0, 0}, {0, 0, 0.4, 0.3})).numbers,
              Near({0, 4, 3, 0}, 1e-5));
  EXPECT_THAT(Result(InRoom({0, 0}, {1, 0.5})).numbers, Near({0, 0}, 0));
}

TEST(Reverberate, KeepsThePromisesOfAnOp) {
  EXPECT_TRUE(CheckDataset(Sequences({0, 5, 700})
                               .Draw(Sequences({3, 600}, "rir"))
                               .Map({"x", "rir"}, Reverberate())
                               .Batch(2)));
}

TEST(Reverberate, RefusesAnUnfitResponse) {
  EXPECT_THAT(InRoom({1}, {}).Open(), FailsWith("empty"));
  EXPECT_THAT(TryBatches(InRoom({1}, {0, 0})), FailsWith("silent"));
  EXPECT_THAT(TryBatches(InRoom({1}, {NAN})), FailsWith("not finite"));
  EXPECT_THAT(Zip({Clip({1}, 8000), Sequences({2}, "rir")})
                  .Map({"x", "rir"}, Reverberate()),
              FailsWith("differ in rate"));
}

}  // namespace
}  // namespace shapeline::testing
