#include "shapeline/ops/sometimes.h"

#include <map>

#include "shapeline/ops/add_noise.h"
#include "shapeline/ops/cast.h"
#include "shapeline/ops/flip.h"
#include "shapeline/ops/random_speed.h"
#include "shapeline/ops/shift_targets.h"
#include "shapeline/ops/slice.h"
#include "tests/ops/op_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Sometimes, AppliesItsOpWithTheProbability) {
  const auto doubled = [](double probability) {
    std::map<double, int> seen;
    for (const PlainRecord& row : ReadRows(Clip({1}).Repeat(2000).Map(
             "x", Sometimes(probability, Scale({.multiply = 2}))))) {
      ++seen[row.fields[0].numbers[0]];
    }
    EXPECT_EQ(seen[1] + seen[2], 2000);
    return seen[2];
  };
  EXPECT_EQ(doubled(0), 0);
  EXPECT_NEAR(doubled(0.3), 600, 80);
  EXPECT_EQ(doubled(1), 2000);
}

TEST(Sometimes, TreatsAllFieldsAlike) {
  const Dataset data = Zip({Grids({{2, 3}}), Grids({{2, 3}}, "y")})
                           .Repeat(40)
                           .Map({"x", "y"}, Sometimes(0.5, RandomFlip()));
  for (const PlainRecord& row : ReadRows(data))
    EXPECT_EQ(row.fields[0].numbers, row.fields[1].numbers);
  EXPECT_NE(data.spec().fields[0].draw, 0);
  EXPECT_TRUE(CheckDataset(data.Batch(16)));
}

TEST(Sometimes, KeepsThePromisesOfAnOp) {
  const auto noisy = [](const std::vector<int>& lengths) {
    return Sequences({0, 4, 9})
        .Repeat(3)
        .Draw(Sequences(lengths, "noise"))
        .Map({"x", "noise"}, Sometimes(0.5, AddNoise()));
  };
  EXPECT_TRUE(CheckDataset(noisy({3, 20}).Batch(2)));
  EXPECT_THAT(noisy({0}).Open(), FailsWith("noise can be empty"));
}

TEST(Sometimes, RefusesAnOpThatChangesTheSpec) {
  const auto with = [](double probability, const OpPtr& op) {
    return Sequences({3, 5}).Map("x", Sometimes(probability, op));
  };
  EXPECT_THAT(with(0.5, Cast({.to = DType::kF16})),
              FailsWith("keep types and extents", "f16"));
  EXPECT_THAT(with(0.5, Slice({.end = 2})),
              FailsWith("keep types and extents"));
  EXPECT_THAT(with(0.5, RandomSpeed()), FailsWith("keep types and extents"));
  EXPECT_THAT(with(0.5, ShiftTargets()), FailsWith("more fields"));
  EXPECT_THAT(with(1.5, AddNoise()), FailsWith("from 0 to 1"));
  EXPECT_THAT(with(0.5, nullptr), FailsWith("null"));
}

}  // namespace
}  // namespace shapeline::testing
