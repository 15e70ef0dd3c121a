#include "shapeline/ops/random_resized_crop.h"

#include <set>

#include "shapeline/ops/crop.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

using enum Interpolation;

TEST(RandomResizedCrop, DrawsBoxesWithinItsLimits) {
  // Enlarged by nearest neighbours, the corners are those of the box.
  const Dataset data =
      Grids({{60, 60}})
          .Repeat(200)
          .Map("x", RandomResizedCrop({.height = 64,
                                       .width = 64,
                                       .min_area = 0.25,
                                       .max_area = 0.5,
                                       .min_aspect = 1,
                                       .max_aspect = 2,
                                       .methods = {kNearest}}));
  std::set<double> areas;
  std::set<double> aspects;
  std::set<int> edges;
  for (const PlainRecord& row : ReadRows(data)) {
    const int first = static_cast<int>(row.fields[0].numbers.front()) - 1;
    const int last = static_cast<int>(row.fields[0].numbers.back()) - 1;
    const int height = last / 100 - first / 100 + 1;
    const int width = last % 100 - first % 100 + 1;
    areas.insert(height * width / 3600.0);
    aspects.insert(1.0 * width / height);
    edges.insert({first % 100, last % 100});
  }
  EXPECT_NEAR(*areas.begin(), 0.25, 0.02);
  EXPECT_NEAR(*areas.rbegin(), 0.5, 0.02);
  EXPECT_NEAR(*aspects.begin(), 1, 0.06);
  EXPECT_NEAR(*aspects.rbegin(), 2, 0.1);
  EXPECT_EQ(*edges.begin(), 0);
  EXPECT_EQ(*edges.rbegin(), 59);
}

TEST(RandomResizedCrop, TakesTheCentreWhenNoDrawFits) {
  const Dataset strip = Grids({{6, 90}});
  const Dataset centre =
      strip.Map("x", CenterCrop({.height = 6, .width = 8}))
          .Map("x", Resize({.height = 4, .width = 5, .method = kBilinear}));
  EXPECT_THAT(
      Result(strip.Map("x", RandomResizedCrop(
                                {.height = 4, .width = 5, .min_area = 0.9})))
          .numbers,
      Near(Result(centre).numbers, 1e-3));
}

TEST(RandomResizedCrop, TakesOneBoxOfAllFields) {
  const Dataset data =
      Zip({Grids({{9, 12}, {1, 1}}), Grids({{18, 24}, {2, 2}}, "y", 2)})
          .Repeat(5)
          .Map({"x", "y"}, RandomResizedCrop({.height = 12,
                                              .width = 12,
                                              .methods = {kNearest, kNearest},
                                              .scales = {1, 2}}));
  EXPECT_THAT(data, (HasField<float, 24, 24>("y")));
  for (const PlainRecord& row : ReadRows(data)) {
    EXPECT_EQ(row.fields[0].numbers.front(), row.fields[1].numbers.front());
    EXPECT_EQ(row.fields[0].numbers.back(), row.fields[1].numbers.back());
  }
  EXPECT_TRUE(CheckDataset(data.Batch(3)));
  EXPECT_TRUE(CheckDataset(
      data.Map({"x", "y"},
               CenterCrop({.height = 3, .width = 5, .scales = {1, 2}}))
          .Batch(3)));
}

TEST(RandomResizedCrop, RefusesMistakes) {
  const auto with = [](const RandomResizedCropOptions& options) {
    return Zip({Grids({{4, 4}}), Grids({{4, 5}}, "y")})
        .Map({"x", "y"}, RandomResizedCrop(options));
  };
  EXPECT_THAT(with({}), FailsWith("`height`"));
  EXPECT_THAT(with({2, 2, 0.5, 0.4}), FailsWith("`min_area`"));
  EXPECT_THAT(with({.height = 2, .width = 2, .min_aspect = 0}),
              FailsWith("`min_aspect`"));
  EXPECT_THAT(with({.height = 2, .width = 2, .methods = {kNearest}}),
              FailsWith("one for each field"));
  EXPECT_THAT(with({2, 2}).Open(),
              FailsWith("do not fit the scales", "[4, 5]"));
  EXPECT_THAT(Grids({{0, 3}}).Map("x", RandomResizedCrop({2, 2})).Open(),
              FailsWith("no pixels"));
  const std::vector masks = {Array<int32_t, kAny, kAny>({3, 3})};
  EXPECT_THAT(
      FromVector(masks, {.field = "x"}).Map("x", RandomResizedCrop({2, 2})),
      FailsWith("holds ids", "kNearest"));
}

}  // namespace
}  // namespace shapeline::testing
