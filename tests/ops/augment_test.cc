#include <cmath>
#include <set>

#include "shapeline/ops/add_noise.h"
#include "shapeline/ops/cast.h"
#include "shapeline/ops/random_gain.h"
#include "shapeline/ops/random_speed.h"
#include "shapeline/ops/spec_augment.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

// Of a record whose first field is clean, and whose last is noisy.
double SnrOf(const PlainRecord& record) {
  double signal = 0;
  double noise = 0;
  for (size_t i = 0; i < record.fields[0].numbers.size(); ++i) {
    const double clean = record.fields[0].numbers[i];
    signal += clean * clean;
    noise += std::pow(record.fields.back().numbers[i] - clean, 2);
  }
  return 10 * std::log10(signal / noise);
}

TEST(AddNoise, DrawsARatioBetweenItsLimits) {
  const Dataset data =
      Clip(Tone(440, 200))
          .Map("x", AddNoise({.min_snr = -3, .max_snr = 9}), {.into = "noisy"});
  std::set<double> ratios;
  for (const PlainRecord& row : ReadRows(data.Repeat(100)))
    ratios.insert(SnrOf(row));
  EXPECT_NEAR(*ratios.begin(), -2.5, 0.5);
  EXPECT_NEAR(*ratios.rbegin(), 8.5, 0.5);
  EXPECT_TRUE(CheckDataset(Sequences({0, 1, 9}).Map("x", AddNoise()).Batch(2)));
}

TEST(AddNoise, LoopsAShortPartnerAndCutsALongOne) {
  const Dataset data =
      Sequences({7})
          .Draw(Sequences({3, 50}, "noise"))
          .Map({"x", "noise"}, AddNoise({.min_snr = 6, .max_snr = 6}),
               {.into = "noisy"});
  for (const PlainRecord& row : ReadRows(data.Repeat(20))) {
    EXPECT_NEAR(SnrOf(row), 6, 1e-4);
    const auto added = [&](int i) {
      return row.fields[2].numbers[i] - row.fields[0].numbers[i];
    };
    if (row.fields[1].extents[0] == 3) {
      EXPECT_NEAR(added(1), added(4), 1e-5);
    } else {
      EXPECT_NEAR(added(6) - added(0), 6 * (added(1) - added(0)), 1e-4);
    }
  }
  EXPECT_TRUE(CheckDataset(data.Repeat(4).Batch(2)));
}

TEST(AddNoise, LoadsOnlyTheNoiseThatItAdds) {
  // Cast refuses the last sample, if it ever sees it.
  std::vector<float> noise(100000, 1);
  noise.back() = 999;
  const Dataset data =
      Sequences({2}, "audio")
          .Draw(
              Clip(noise).Map("x", Cast({.to = DType::kU8})).Map("x", Cast({})))
          .Map({"audio", "x"}, AddNoise({.min_snr = 0, .max_snr = 0}),
               {.into = "audio"})
          .Select("audio");
  EXPECT_THAT(Result(data).numbers,
              Near({1 + std::sqrt(2.5), 2 + std::sqrt(2.5)}, 1e-6));
}

TEST(AddNoise, CopesWithSilenceAndRefusesUnfitNoise) {
  const auto with = [](const Dataset& noise) {
    return Sequences({2}, "audio").Draw(noise).Map({"audio", "x"}, AddNoise());
  };
  EXPECT_THAT(Result(with(Clip({0, 0}))).numbers, ElementsAre(1, 2));
  EXPECT_THAT(Result(Clip({0, 0}).Map("x", AddNoise())).numbers, Each(0));
  EXPECT_THAT(with(Clip({1}, 8000)), FailsWith("differ in rate"));
  EXPECT_THAT(with(Sequences({3, 0})).Open(), FailsWith("can be empty"));
}

TEST(RandomSpeed, ChangesLengthAndPitchTogether) {
  const Dataset data =
      Clip(Tone(400, 1000)).Map("x", RandomSpeed({.factors = {0.8, 1.25}}));
  std::set<int64_t> lengths;
  for (const PlainRecord& row : ReadRows(data.Repeat(12))) {
    const int length = static_cast<int>(row.fields[0].extents[0]);
    lengths.insert(length);
    const std::vector<float> expected = Tone(400.0 * 1000 / length, length);
    for (int i = 200; i < 600; ++i)
      ASSERT_NEAR(row.fields[0].numbers[i], expected[i], 2e-3);
  }
  EXPECT_THAT(lengths, ElementsAre(800, 1250));
}

TEST(RandomSpeed, IsPlannedWithItsDrawsAndCheckedAtItsSlowest) {
  const Dataset data =
      Zip({Sequences({0, 10, 45, 90}), Sequences({0, 10, 45, 90}, "y")})
          .Map({"x", "y"}, RandomSpeed());
  for (const PlainRecord& row : ReadRows(data))
    EXPECT_EQ(row.fields[0], row.fields[1]);
  EXPECT_TRUE(CheckDataset(data.BucketByLength({.field = "x", .budget = 100})));
  EXPECT_THAT(data.BucketByLength({.field = "x", .budget = 99}).Open(),
              FailsWith("record \"3\"", "100"));
  EXPECT_THAT(Clip({1}).Map("x", RandomSpeed({.factors = {0}})),
              FailsWith("0.1 to 10"));
}

TEST(SpecAugment, HidesWholeBandsAndRunsWithinItsLimits) {
  const auto most_hidden = [](const SpecAugmentOptions& options, int unit) {
    int64_t most = 0;
    for (const PlainRecord& row : ReadRows(
             Grids({{20, 7}}).Map("x", SpecAugment(options)).Repeat(100))) {
      const int64_t hidden =
          std::ranges::count(row.fields[0].numbers, options.value);
      EXPECT_EQ(hidden % unit, 0);
      most = std::max(most, hidden / unit);
    }
    return most;
  };
  EXPECT_EQ(
      most_hidden(
          {.bin_masks = 1, .max_bins = 3, .frame_masks = 0, .value = -1}, 20),
      3);
  EXPECT_EQ(most_hidden(
                {.bin_masks = 0, .frame_masks = 1, .max_frame_share = 0.25}, 7),
            5);
  EXPECT_EQ(most_hidden({.bin_masks = 0, .max_frames = 1}, 7), 2);
  EXPECT_TRUE(CheckDataset(
      Grids({{0, 7}, {1, 7}, {30, 7}}).Map("x", SpecAugment()).Batch(2)));
}

TEST(RandomGain, DrawsOneGainForAllFields) {
  const Dataset data =
      Zip({Clip({0.5, -1}), Sequences({1}, "y")})
          .Map({"x", "y"}, RandomGain({.min_db = -20, .max_db = 6}));
  std::set<double> decibels;
  for (const PlainRecord& row : ReadRows(data.Repeat(200))) {
    const double gain = row.fields[1].numbers[0];
    EXPECT_THAT(row.fields[0].numbers, ElementsAre(gain / 2, -gain));
    decibels.insert(20 * std::log10(gain));
  }
  EXPECT_NEAR(*decibels.begin(), -19.5, 0.5);
  EXPECT_NEAR(*decibels.rbegin(), 5.5, 0.5);
  EXPECT_TRUE(
      CheckDataset(Sequences({0, 1, 9}).Map("x", RandomGain()).Batch(2)));
  EXPECT_THAT(Clip({1}).Map("x", RandomGain({.min_db = 7})),
              FailsWith("`min_db`"));
}

}  // namespace
}  // namespace shapeline::testing
