#include "shapeline/ops/frame.h"
#include "shapeline/ops/pad.h"
#include "shapeline/ops/reshape.h"
#include "shapeline/ops/shift_targets.h"
#include "shapeline/ops/slice.h"
#include "shapeline/ops/stack.h"
#include "shapeline/ops/transpose.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Slice, FollowsPython) {
  const auto slice = [](const SliceOptions& options) {
    const Dataset data = Sequences({5, 0, 1, 2}).Map("x", Slice(options));
    EXPECT_TRUE(CheckDataset(data.Batch(2)));
    return Result(data).numbers;
  };
  EXPECT_THAT(slice({.begin = 1, .end = 3}), ElementsAre(2, 3));
  EXPECT_THAT(slice({.begin = 3}), ElementsAre(4, 5));
  EXPECT_THAT(slice({.begin = 1, .end = -1}), ElementsAre(2, 3, 4));
  EXPECT_THAT(slice({.begin = -2}), ElementsAre(4, 5));
  EXPECT_THAT(slice({.begin = -3, .end = -2}), ElementsAre(3));
  EXPECT_THAT(slice({.end = 9}), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_THAT(
      Result(Grids({{2, 3}}).Map("x", Slice({.axis = -1, .begin = 2}))).numbers,
      ElementsAre(3, 103));
  EXPECT_THAT(Clip({1}).Map("x", Slice({.axis = 1})), FailsWith("no axis 1"));
  EXPECT_THAT(Clip({1}).Map("x", Slice({.begin = 2, .end = 1})),
              FailsWith("before `begin`"));
}

TEST(Pad, AddsAConstantThatCountsAsData) {
  const Dataset data = Sequences({2, 0}).Map(
      "x", Pad({.before = 1, .after = 1, .multiple = 3, .value = -1}));
  EXPECT_TRUE(CheckDataset(
      data.Batch(2),
      {.records = Records{{"0", {PlainField::Sequence({-1, 1, 2, -1, -1, -1})}},
                          {"1", {PlainField::Sequence({-1, -1, -1})}}}}));
  const Dataset wide = Grids({{2, 1}, {1, 3}})
                           .Map("x", Pad({.axis = 1, .before = 1, .value = 9}));
  EXPECT_THAT(Result(wide.Batch(2)).numbers, ElementsAre(9, 1, 9, 101));
}

TEST(Pad, FixesAnAxisAndWidensARange) {
  const Dataset ids =
      FromVector(std::vector<std::vector<uint8_t>>{{1, 2}, {1, 1, 1}});
  EXPECT_EQ(ids.Map("value", Pad({.to = 4, .value = 5})).spec().ToString(),
            "value: u8[4] in [1, 6)");
  EXPECT_THAT(ids.Map("value", Pad({.to = 2})).Open(),
              FailsWith("record \"1\"", "length of 3"));
  EXPECT_THAT(ids.Map("value", Pad({.after = 1, .value = -1})),
              FailsWith("cannot hold the value -1"));
}

TEST(ShiftTargets, PairsEachStepWithTheNext) {
  const MapOptions names = {.into = {"x", "next"}};
  const Dataset plain = Sequences({3, 1, 0}).Map("x", ShiftTargets(), names);
  EXPECT_TRUE(
      plain.spec().fields[0].axes[0].SameAs(plain.spec().fields[1].axes[0]));
  EXPECT_THAT(Result(plain, 0).numbers, ElementsAre(1, 2));
  EXPECT_THAT(Result(plain, 1).numbers, ElementsAre(2, 3));
  EXPECT_TRUE(CheckDataset(plain.Batch(2)));
  const Dataset started =
      Grids({{2, 2}}).Map("x", ShiftTargets({.start = -5}), names);
  EXPECT_THAT(Result(started, 0).numbers, ElementsAre(-5, -5, 1, 2));
  EXPECT_THAT(Result(started, 1).numbers, ElementsAre(1, 2, 101, 102));
}

TEST(ShiftTargets, RunsAcrossTheWindowsOfLanes) {
  const Dataset data = Sequences({13})
                           .Map("x", ShiftTargets(), {.into = {"x", "next"}})
                           .Lanes({.rows = 2, .length = 3});
  const Records rows = ReadRows(data);
  ASSERT_EQ(rows.size(), 4);
  EXPECT_THAT(rows[0].fields[1].numbers, ElementsAre(2, 3, 4));
  EXPECT_THAT(rows[2].fields[0].numbers, ElementsAre(4, 5, 6));
  EXPECT_THAT(rows[3].fields[1].numbers, ElementsAre(11, 12, 13));
}

TEST(Reshape, DerivesTheOpenAxis) {
  const Dataset audio = Sequences({6, 0, 2});
  const Dataset pairs = audio.Map("x", Reshape({.shape = {kAny, 2}}));
  EXPECT_EQ(pairs.spec().ToString(), "x: f32[length, 2]");
  EXPECT_EQ(Result(pairs), (PlainField{{3, 2}, {1, 2, 3, 4, 5, 6}}));
  EXPECT_TRUE(CheckDataset(pairs.Batch(2)));
  EXPECT_THAT(audio.Map("x", Reshape({.shape = {kAny, 3}})).Open(),
              FailsWith("record \"2\"", "[any, 3]"));
  EXPECT_TRUE(
      CheckDataset(Grids({{2, 3}, {1, 2}}).Map("x", Reshape()).Batch(2)));
  EXPECT_THAT(pairs.Map("x", Reshape({.keep = 1, .shape = {3}})),
              FailsWith("does not fit"));
}

TEST(Reshape, KeepsAxesAndPassesFramesThrough) {
  const Dataset audio = Sequences({5});
  const Dataset column = audio.Map("x", Reshape({.keep = 1}));
  EXPECT_THAT(column.spec().ToString(), HasSubstr(", 1] at 16000 Hz"));
  const auto frames = [](const Dataset& data) {
    return ReadRows(data.Map("x", Frame({.length = 2})).Unbatch().Batch(2));
  };
  EXPECT_THAT(frames(column)[1].fields[0].numbers, ElementsAre(3, 4));
  EXPECT_EQ(frames(column.Map("x", Squeeze({.axis = 1}))), frames(audio));
}

TEST(Squeeze, RefusesAnAxisThatIsNotOne) {
  EXPECT_THAT(Grids({{1, 2}, {3, 2}}).Map("x", Squeeze({.axis = 0})).Open(),
              FailsWith("record \"1\"", "[3, 2]"));
  EXPECT_THAT(Clip({1}).Map("x", Pad({.to = 2})).Map("x", Squeeze({})),
              FailsWith("is not 1"));
}

TEST(Transpose, MovesAxesWithTheirLengths) {
  const Dataset grids = Grids({{2, 3}, {0, 1}, {4, 1}});
  EXPECT_EQ(Result(grids.Map("x", Transpose())),
            (PlainField{{3, 2}, {1, 101, 2, 102, 3, 103}}));
  EXPECT_TRUE(CheckDataset(grids.Map("x", Transpose()).Batch(2)));
  EXPECT_EQ(Result(Sequences({8})
                       .Map("x", Reshape({.shape = {2, 2, 2}}))
                       .Map("x", Transpose({.axes = {2, 0, 1}})))
                .numbers,
            (Numbers{1, 3, 5, 7, 2, 4, 6, 8}));
  EXPECT_THAT(grids.Map("x", Transpose({.axes = {0, 0}})),
              FailsWith("each axis"));
}

TEST(Stack, MakesOneFieldOfEqualOnes) {
  const Dataset tracks = Zip({Clip({7, 8}), Sequences({2}, "y")});
  const Dataset last = tracks.Map({"x", "y"}, Stack());
  EXPECT_THAT(last.spec().ToString(), HasSubstr(", 2] at 16000 Hz"));
  EXPECT_THAT(Result(last).numbers, ElementsAre(7, 1, 8, 2));
  EXPECT_THAT(Result(tracks.Map({"x", "y"}, Stack({.axis = 0}))).numbers,
              ElementsAre(7, 8, 1, 2));
  EXPECT_THAT(Zip({Sequences({1, 2}), Sequences({1, 3}, "y")})
                  .Map({"x", "y"}, Stack())
                  .Open(),
              FailsWith("record \"1\"", "[2]", "[3]"));
  EXPECT_THAT(Zip({Clip({1}), Range(1)}).Map({"x", "index"}, Stack()),
              FailsWith("cannot stack"));
}

}  // namespace
}  // namespace shapeline::testing
