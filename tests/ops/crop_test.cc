#include "shapeline/ops/crop.h"

#include <set>

#include "shapeline/ops/cast.h"
#include "shapeline/ops/flip.h"
#include "shapeline/ops/trim_to_multiple.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

Dataset ScaledPairs(const std::vector<Shape>& low,
                    const std::vector<Shape>& high, int scale) {
  return Zip({Grids(low, "lr"), Grids(high, "hr", scale)});
}

// The distinct results of 200 draws.
std::set<Numbers> Outcomes(const Dataset& data) {
  std::set<Numbers> outcomes;
  for (const PlainRecord& record : ReadRows(data.Repeat(200).Batch(50))) {
    outcomes.insert(record.fields[0].numbers);
  }
  return outcomes;
}

TEST(PairedRandomCrop, KeepsPairsAlignedThroughFlipsAndTurns) {
  const Fields both = {"lr", "hr"};
  const Dataset data =
      ScaledPairs({{4, 4}, {2, 7}}, {{12, 12}, {6, 21}}, 3)
          .Map(both,
               PairedRandomCrop({.height = 2, .width = 2, .scales = {1, 3}}))
          .Map(both, RandomFlip({.vertical = true}))
          .Map(both, RandomRotate90());
  EXPECT_THAT(data.spec().ToString(), HasSubstr("hr: f32[6, 6]"));
  EXPECT_NE(data.spec().fields[0].draw, 0);
  EXPECT_EQ(data.spec().fields[0].draw, data.spec().fields[1].draw);
  for (const PlainRecord& record : ReadRows(data.Repeat(30).Batch(7))) {
    for (int i = 0; i < 36; ++i) {
      ASSERT_EQ(record.fields[1].numbers[i],
                record.fields[0].numbers[i / 18 * 2 + i % 6 / 3]);
    }
  }
  EXPECT_TRUE(CheckDataset(data.Repeat(3).Shuffle().Batch(2)));
}

TEST(PairedRandomCrop, MarksFieldsThatWereDrawnApart) {
  const OpPtr crop = PairedRandomCrop({.height = 2, .width = 2});
  const Spec spec =
      ScaledPairs({{4, 4}}, {{4, 4}}, 1).Map("lr", crop).Map("hr", crop).spec();
  EXPECT_NE(spec.fields[0].draw, spec.fields[1].draw);
}

TEST(PairedRandomCrop, ReachesEveryOffset) {
  const OpPtr crop = PairedRandomCrop({.height = 1, .width = 2});
  EXPECT_THAT(Outcomes(Grids({{2, 3}}).Map("x", crop)),
              ElementsAre(Numbers{1, 2}, Numbers{2, 3}, Numbers{101, 102},
                          Numbers{102, 103}));
  EXPECT_THAT(Outcomes(Grids({{1, 2}}).Map("x", crop)),
              ElementsAre(Numbers{1, 2}));
}

TEST(PairedRandomCrop, CropsAudioWithItsFrameLabels) {
  const Fields both = {"x", "labels"};
  const Dataset clips = Zip({Sequences({40}), Sequences({11}, "labels")});
  const OpPtr crop = PairedRandomCrop({.length = 2, .scales = {4, 1}});
  EXPECT_THAT(clips.Map(both, crop).Open(),
              FailsWith("[40] at scale 4", "TrimToMultiple"));
  const Dataset data =
      clips.Map(both, TrimToMultiple({.scales = {4, 1}, .axes = 1, .slack = 1}))
          .Map(both, crop);
  EXPECT_THAT(data.spec().ToString(), HasSubstr("x: f32[8] at 16000 Hz"));
  for (const PlainRecord& record : ReadRows(data.Repeat(20))) {
    EXPECT_EQ(record.fields[0].numbers[7], 4 * record.fields[1].numbers[1]);
  }
}

TEST(PairedRandomCrop, FollowsThePolicyForSmallImages) {
  const auto with = [](Undersized policy) {
    return Grids({{1, 2}, {2, 3}})
        .Map("x",
             PairedRandomCrop({.height = 2, .width = 3, .undersized = policy}));
  };
  EXPECT_THAT(
      with(Undersized::kError).Open(),
      FailsWith("record \"0\"", "crop of 2x3", "[1, 2]", "`undersized`"));
  EXPECT_THAT(ReadKeys(with(Undersized::kDrop)), ElementsAre("1"));
  EXPECT_EQ(ReportAfterEpoch(with(Undersized::kDrop))
                .Total("records dropped as smaller than the crop"),
            1);
  EXPECT_THAT(Result(with(Undersized::kPad)).numbers,
              ElementsAre(1, 2, 0, 0, 0, 0));
  EXPECT_EQ(ReportAfterEpoch(with(Undersized::kPad))
                .Total("records padded to the crop"),
            1);
  EXPECT_TRUE(CheckDataset(with(Undersized::kPad).Batch(2)));
}

TEST(PairedRandomCrop, GivesTheSameByWindowsAsFromWholeRecords) {
  const Dataset grids =
      Grids({{5, 9}, {2, 2}, {7, 3}}).Map("x", Scale({.divide = 3}));
  const auto copy = [](View<const float, kAny, kAny> in,
                       View<float, kAny, kAny> out) {
    std::ranges::copy(in, out.begin());
  };
  const OpPtr crop =
      CenterCrop({.height = 4, .width = 4, .undersized = Undersized::kPad});
  EXPECT_EQ(
      ReadRows(grids.Map("x", crop).Batch(2)),
      ReadRows(grids.Map("x", copy).Map("x", crop).Map("x", copy).Batch(2)));
}

TEST(PairedRandomCrop, RefusesWhatCannotWork) {
  const Dataset grids = Grids({{4, 4}});
  EXPECT_THAT(grids.Map("x", PairedRandomCrop({.height = 2})),
              FailsWith("`width`"));
  EXPECT_THAT(grids.Map("x", PairedRandomCrop({.length = 2, .scales = {1, 2}})),
              FailsWith("for its 1 field,"));
  EXPECT_THAT(Clip({1}).Map("x", PairedRandomCrop({.height = 2, .width = 2})),
              FailsWith("at least 2 axes"));
}

TEST(CenterCrop, TakesTheMiddleWithTheSameSpec) {
  const CropOptions options = {.height = 2, .width = 4};
  const Dataset data = Grids({{4, 4}}).Map("x", CenterCrop(options));
  EXPECT_EQ(data.spec().ToString(), "x: f32[2, 4]");
  EXPECT_FALSE(data.spec().fields[0].random);
  EXPECT_THAT(Result(data).numbers,
              ElementsAre(101, 102, 103, 104, 201, 202, 203, 204));
  EXPECT_THAT(Result(Grids({{1, 1}}).Map(
                         "x", CenterCrop({.height = 3,
                                          .width = 4,
                                          .undersized = Undersized::kPad})))
                  .numbers,
              ElementsAre(0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0));
}

TEST(TrimToMultiple, FixesRoundingEitherWay) {
  const Dataset data =
      ScaledPairs({{62, 90}, {63, 91}, {2, 2}},
                  {{250, 361}, {250, 361}, {8, 8}}, 4)
          .Map({"lr", "hr"}, TrimToMultiple({.scales = {1, 4}}));
  const Records records = ReadRows(data);
  for (const int i : {0, 1}) {
    EXPECT_EQ(records[i].fields[0].extents, (Shape{62, 90}));
    EXPECT_EQ(records[i].fields[1].extents, (Shape{248, 360}));
    EXPECT_EQ(records[i].fields[1].numbers.back(), 6190);
  }
  EXPECT_EQ(ReportAfterEpoch(data).Total("records trimmed"), 2);
}

TEST(TrimToMultiple, RefusesAGapOfAWholeStep) {
  EXPECT_THAT(ScaledPairs({{61, 90}}, {{248, 360}}, 4)
                  .Map({"lr", "hr"}, TrimToMultiple({.scales = {1, 4}}))
                  .Open(),
              FailsWith("\"lr\" is [61, 90]", "\"hr\" is [248, 360]"));
}

TEST(TrimToMultiple, CutsOneField) {
  const Dataset data =
      Grids({{5, 7}, {3, 3}, {2, 9}}).Map("x", TrimToMultiple({.multiple = 3}));
  EXPECT_EQ(Result(data).extents, (Shape{3, 6}));
  EXPECT_TRUE(CheckDataset(data.Batch(2)));
}

TEST(RandomFlip, MirrorsOnlyTheNamedWays) {
  const Dataset grid = Grids({{2, 2}});
  const Numbers plain = {1, 2, 101, 102};
  EXPECT_THAT(Outcomes(grid.Map("x", RandomFlip())),
              ElementsAre(plain, Numbers{2, 1, 102, 101}));
  EXPECT_THAT(Outcomes(grid.Map(
                  "x", RandomFlip({.horizontal = false, .vertical = true}))),
              ElementsAre(plain, Numbers{101, 102, 1, 2}));
  EXPECT_TRUE(CheckDataset(Grids({{2, 3}, {0, 2}, {4, 1}})
                               .Map("x", RandomFlip({.vertical = true}))
                               .Batch(2)));
}

TEST(RandomFlip, KeepsEachPixelsChannelsInOrder) {
  for (const int width : {2, 5, 6, 10, 11, 17}) {
    Array<uint8_t, 1, kAny, 3> image({1, width, 3});
    std::iota(image.view().begin(), image.view().end(), 1);
    Numbers mirrored;
    for (int x = width - 1; x >= 0; --x) {
      for (int channel = 0; channel < 3; ++channel) {
        mirrored.push_back(image(0, x, channel));
      }
    }
    EXPECT_THAT(
        Outcomes(FromVector(std::vector{image}).Map("value", RandomFlip())),
        ElementsAre(Numbers(image.view().begin(), image.view().end()),
                    mirrored));
  }
}

TEST(RandomRotate90, GivesFourTurnsOfASquare) {
  const Dataset grid = Grids({{2, 2}});
  EXPECT_THAT(grid.Map("x", RandomRotate90()), FailsWith("crop it first"));
  EXPECT_THAT(Outcomes(grid.Map("x", CenterCrop({.height = 2, .width = 2}))
                           .Map("x", RandomRotate90())),
              ElementsAre(Numbers{1, 2, 101, 102}, Numbers{2, 102, 1, 101},
                          Numbers{101, 1, 102, 2}, Numbers{102, 101, 2, 1}));
}

TEST(PaddedCrop, CanKeepTrueLengths) {
  const CropOptions options = {.length = 4,
                               .scales = {1, 1, 2},
                               .undersized = Undersized::kPad,
                               .true_lengths = true};
  const Dataset clips = Zip({Sequences({1, 9, 0}), Sequences({1, 9, 0}, "y"),
                             Sequences({2, 18, 0}, "z")});
  for (const OpPtr& crop : {PairedRandomCrop(options), CenterCrop(options)}) {
    const Dataset data = clips.Map({"x", "y", "z"}, crop);
    const Spec& spec = data.spec();
    EXPECT_TRUE(spec.fields[0].axes[0].SameAs(spec.fields[1].axes[0]));
    const Batch batch = FirstBatch(data.Batch(3));
    EXPECT_THAT(batch, HasLengths("x", ElementsAre(1, 4, 0)));
    EXPECT_THAT(batch, HasLengths("z", ElementsAre(2, 8, 0)));
    EXPECT_THAT(FirstBatch(data.Batch(1)), HasShape("z", {1, 8}));
    EXPECT_THAT(Result(data, 2).numbers, ElementsAre(1, 2));
    EXPECT_TRUE(CheckDataset(data.Batch(2)));
  }
  EXPECT_THAT(clips.Map("x", CenterCrop({.length = 4, .true_lengths = true})),
              FailsWith("kPad"));
  EXPECT_THAT(Grids({{2, 7}}).Map(
                  "x", CenterCrop({3, 3, 0, {}, Undersized::kPad, true})),
              FailsWith("needs a `length`"));
}

}  // namespace
}  // namespace shapeline::testing
