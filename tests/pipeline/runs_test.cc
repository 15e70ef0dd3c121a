// Small records are loaded many at a time. CheckDataset holds that to loading
// them one by one.
#include <atomic>

#include "shapeline/ops/cast.h"
#include "shapeline/ops/frame.h"
#include "shapeline/ops/pad.h"
#include "shapeline/ops/shift_targets.h"
#include "shapeline/ops/slice.h"
#include "shapeline/pipeline/internal/plan/permutation.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

TEST(Runs, GiveWhatRecordsGiveOneByOne) {
  const Dataset clips = Sequences({31, 4, 0, 57});
  const auto frames = [](const Dataset& data, int hop) {
    return data.Map("x", Frame({.length = 5, .hop = hop})).Unbatch();
  };
  const auto jitter = [](View<const float, 5> x, Random& random) {
    return x(random.Below(5));
  };
  const auto ramp = [](int64_t i, View<int32_t, 3, 2> out) {
    for (int at = 0; at < 6; ++at)
      out.data()[at] = static_cast<int>(10 * i + at);
  };
  for (const Dataset& data : {
           frames(clips, 2).Map("x", ShiftTargets(), {.into = {"x", "y"}}),
           frames(clips.Cache(), 7).Map("x", Slice({.begin = 1, .end = -1})),
           frames(clips, 5)
               .Map("x", Pad({.before = 1}))
               .Map("x", Cast({DType::kI16})),
           frames(clips, 3).Map("x", jitter, {.into = "y"}),
           frames(clips, 3).Unbatch(),
           frames(Zip({clips, Range(4)}), 4),
           frames(clips, 4).Draw(Range(9).Map("index", ramp)),
           Range(9).Map("index", ramp).Unbatch(),
       }) {
    EXPECT_TRUE(CheckDataset(data.Batch(32)));
    EXPECT_TRUE(CheckDataset(data.Shuffle().Batch(32)));
  }
  EXPECT_TRUE(CheckDataset(clips.Lanes({.rows = 2, .length = 9})));
}

TEST(Runs, CallAFunctionOnceForAllItsOutputs) {
  std::atomic<int> calls = 0;
  const Dataset data = Range(5000).Map("index",
                                       [&](int64_t i, View<int64_t> twice) {
                                         ++calls;
                                         twice() = 2 * i;
                                         return -i;
                                       },
                                       {.into = {"twice", "minus"}});
  for (const PlainRecord& row : ReadRows(data.Shuffle().Batch(50))) {
    const double index = row.fields[0].numbers[0];
    ASSERT_EQ(row.fields[1].numbers[0], 2 * index);
    ASSERT_EQ(row.fields[2].numbers[0], -index);
  }
  EXPECT_EQ(calls, 5000);
}

TEST(Runs, BlameTheRecordThatBreaksItsRange) {
  const Dataset data =
      Range(300).Map("index", [](int64_t i) { return i == 217 ? 1000 : i; },
                     {.range = ValueRange{0, 300}});
  EXPECT_THAT(TryBatches(data.Batch(100)), FailsWith("record \"217\"", "1000"));
  EXPECT_EQ(ReadKeys(data.Batch(100), {.skip_bad = 1}).size(), 299);
}

TEST(PermuteIds, AgreesWithPermute) {
  for (const int size : {1, 3, 64, 65, 1000, 4097}) {
    std::vector<internal::Visit> visits(size);
    for (int i = 0; i < size; ++i) visits[i].id = i;
    internal::PermuteIds(absl::MakeSpan(visits), size, 5);
    for (int i = 0; i < size; ++i) {
      ASSERT_EQ(visits[i].id, internal::Permute(i, size, 5));
    }
  }
}

}  // namespace
}  // namespace shapeline::testing
