#include "shapeline/ops/resize.h"

#include "shapeline/ops/cast.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

// An image of `height` equal rows.
template <typename T>
Dataset Stripes(const std::vector<T>& row, int height = 1) {
  Array<float, kAny, kAny, 1> image({height, std::ssize(row), 1});
  for (int y = 0; y < height; ++y) {
    std::ranges::copy(row, image.view().row(y).begin());
  }
  return FromVector(std::vector{image}, {.field = "x"})
      .Map("x", Cast({.to = kDTypeOf<T>}));
}

TEST(Resize, BlursStripesThatItShrinks) {
  std::vector<uint8_t> row(16);
  for (int x = 1; x < 16; x += 2) row[x] = 200;
  const auto first_row = [&](const ResizeOptions& options) {
    Numbers numbers =
        Result(Stripes(row, 16).Map("x", Resize(options))).numbers;
    numbers.resize(4);
    return numbers;
  };
  // The cubic, widened by 4, weighs the pixels 0.5, 1.5, ... 7.5 away by 987,
  // 745, 399, 93, -49, -75, -45 and -7 in 4096.
  EXPECT_THAT(first_row({.shrink = 4}), ElementsAre(85, 102, 98, 115));
  EXPECT_THAT(first_row({.shrink = 4, .method = Interpolation::kNearest}),
              Each(0));
}

TEST(Resize, RepeatsOrMirrorsTheEdge) {
  const Dataset step = Stripes<float>({0, 128});
  EXPECT_THAT(Result(step.Map("x", Resize({.height = 1, .width = 4}))).numbers,
              ElementsAre(-9, 26, 102, 137));
  EXPECT_THAT(
      Result(step.Map("x",
                      Resize({.height = 1, .width = 4, .mirror_edges = true})))
          .numbers,
      ElementsAre(-12, 26, 102, 140));
  EXPECT_THAT(Result(Stripes<uint8_t>({0, 255}).Map(
                         "x", Resize({.height = 1, .width = 4})))
                  .numbers,
              ElementsAre(0, 52, 203, 255));
  EXPECT_EQ(
      Result(Stripes<uint16_t>({0, 1280}).Map("x", Resize({.enlarge = 2})))
          .numbers[3],
      1370);
}

// The numbers are torch.nn.functional.interpolate's.
TEST(Resize, InterpolatesLinearly) {
  const auto to = [](int64_t width) {
    return Result(Stripes<float>({0, 10, 40, 20, 80, 30})
                      .Map("x", Resize({.height = 1,
                                        .width = width,
                                        .method = Interpolation::kBilinear,
                                        .antialias = false})))
        .numbers;
  };
  EXPECT_THAT(to(9), Near({0, 5, 15, 35, 30, 30, 70, 55, 30}, 1e-4));
  EXPECT_THAT(to(2), Near({10, 80}, 1e-4));
}

TEST(Resize, KeepsAMasksValues) {
  Array<uint8_t, kAny, kAny> mask({1, 2});
  mask(0, 1) = 7;
  const Dataset masks = FromVector(std::vector{mask});
  EXPECT_THAT(masks.Map("value", Resize({.enlarge = 2})),
              FailsWith("kNearest"));
  const Dataset data = masks.Map(
      "value", Resize({.enlarge = 2, .method = Interpolation::kNearest}));
  EXPECT_THAT(Result(data).numbers, ElementsAre(0, 0, 7, 7, 0, 0, 7, 7));
  EXPECT_EQ(data.spec().fields[0].range, (ValueRange{0, 8}));
}

TEST(Resize, PlansEachWayOfGivingASize) {
  const Dataset grids = Grids({{5, 12}, {40, 3}, {1, 1}});
  const auto extents = [&](const ResizeOptions& options) {
    const Dataset data = grids.Map("x", Resize(options));
    EXPECT_TRUE(CheckDataset(data.Batch(2)));
    std::vector<Shape> found;
    for (const PlainRecord& row : ReadRows(data))
      found.push_back(row.fields[0].extents);
    return found;
  };
  EXPECT_THAT(extents({.height = 4}),
              ElementsAre(Shape{4, 10}, Shape{4, 1}, Shape{4, 4}));
  EXPECT_THAT(extents({.width = 2}),
              ElementsAre(Shape{1, 2}, Shape{27, 2}, Shape{2, 2}));
  EXPECT_THAT(extents({.enlarge = 2, .shrink = 3}),
              ElementsAre(Shape{4, 8}, Shape{27, 2}, Shape{1, 1}));
  EXPECT_EQ(grids.Map("x", Resize({.height = 4})).spec().ToString(),
            "x: f32[4, width]");
  EXPECT_THAT(grids.Map("x", Resize({.height = 4, .shrink = 2})),
              FailsWith("or else"));
  EXPECT_THAT(Grids({{0, 2}}).Map("x", Resize({.height = 4})).Open(),
              FailsWith("no pixels"));
}

}  // namespace
}  // namespace shapeline::testing
