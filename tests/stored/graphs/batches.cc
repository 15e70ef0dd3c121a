// Packing, padding, groups, MapBatch and the options for steps.
#include <algorithm>

#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {
namespace {

void AddDraw(View<const float, kAny, kAny> in, View<float, kAny, kAny> out,
             Random& random) {
  const auto draw = static_cast<float>(random.Uniform());
  std::ranges::transform(in, out.begin(), [&](float x) { return x + draw; });
}

Dataset Rectangles() {
  return FromFunction(40,
                      [](int64_t i, View<int32_t, kAny, kAny> out) {
                        std::ranges::fill(out, static_cast<int32_t>(i));
                      },
                      {.fields = "image", .extents = [](int64_t i) {
                         return Shape{2 + i * 5 % 7, 2 + i * 3 % 8};
                       }});
}

}  // namespace

std::vector<FrozenGraph> BatchGraphs() {
  const Dataset ids = Zip({Ids(60), Range(60)});
  const Dataset floats = Floats(60);
  const Dataset local = floats.Shuffle({.window = 10, .streams = 2});
  const Dataset speakers = Noisy(
      Zip({floats, FromVector(Integers(60, 1, 7), {.field = "speaker"})}));
  const auto last_digit = [](std::string_view key) {
    return std::string(1, key.back());
  };
  const auto overlong = [&](Overlong policy) {
    return ids.Pack({.length = 12, .rows = 3, .overlong = policy});
  };
  const DatasetSplit split =
      speakers.Split({.fraction = 0.4, .field = "speaker"});
  return {
      {"pack",
       ids.Pack({.length = 32, .rows = 3, .pad_values = {{"index", -1}}})},
      {"pack/max_segments",
       ids.Pack({.length = 32, .rows = 3, .fields = "ids", .max_segments = 2})},
      {"pack/split", overlong(Overlong::kSplit)},
      {"pack/cut", overlong(Overlong::kCut)},
      {"pack/drop", overlong(Overlong::kDrop)},
      {"pack/local", local.Pack({.length = 40, .rows = 2})},
      // Of more records than the planner takes at a time.
      {"pack/many",
       Ids(200).Repeat(900).Pack({.length = 64, .rows = 4}).Take(6)},
      {"pack/mix_constant_steps",
       Mix({floats.Shuffle(), Floats(9, 5)}, {.weights = {2, 1}, .size = 40})
           .Pack({.length = 40, .rows = 2, .constant_steps = true})},
      {"pack/transformers",
       ids.PackForTransformers({.length = 32, .rows = 3, .fields = "ids"})},
      {"batch/padding", ids.Shuffle()
                            .Batch(7, {.pad_values = {{"ids", -100}},
                                       .pad_left = true,
                                       .pad_to_multiple = 4,
                                       .masks = {{"ids", "mask"}}})
                            .MapBatch("mask", Cast({.to = DType::kU8}))},
      {"bucket/padding", floats.BucketByLength({.field = "x",
                                                .budget = 100,
                                                .pad_values = {{"x", 2}},
                                                .pad_to_multiple = 8})},
      {"bucket/pad_left_masks",
       floats
           .BucketByLength({.field = "x",
                            .budget = 100,
                            .pad_left = true,
                            .masks = {{"x", "mask"}}})
           .MapBatch("mask", Cast({.to = DType::kU8}))},
      {"batch_by_group/padding",
       speakers
           .BatchByGroup({.field = "speaker",
                          .groups = 3,
                          .rows_per_group = 2,
                          .pad_values = {{"x", -1}},
                          .pad_left = true,
                          .pad_to_multiple = 5,
                          .masks = {{"x", "mask"}}})
           .MapBatch("mask", Cast({.to = DType::kU8}))},
      {"balance_classes/keys",
       speakers.BalanceClasses({.group = last_digit}).Batch(8)},
      {"pack/transformers_labels",
       ids.Map("ids", Cast({.to = DType::kI64}), {.into = "labels"})
           .PackForTransformers({.length = 12,
                                 .rows = 3,
                                 .fields = {"ids", "labels"},
                                 .overlong = Overlong::kSplit})},
      {"bucket/quadratic",
       floats.BucketByLength(
           {.field = "x", .budget = 200, .quadratic_length = 10})},
      {"bucket/balanced",
       floats.BucketByLength(
           {.field = "x", .budget = 60, .balanced_ranks = 4})},
      {"bucket/balanced_local",
       local.BucketByLength({.field = "x", .budget = 60, .balanced_ranks = 4})},
      {"bucket/constant_steps",
       floats.BucketByLength(
           {.field = "x", .budget = 60, .constant_steps = true})},
      {"bucket/both_axes",
       Rectangles().BucketByLength(
           {.field = "image", .budget = 150, .both_axes = true})},
      {"bucket/both_axes_few_shapes",
       Rectangles().BucketByLength({.field = "image",
                                    .budget = 150,
                                    .padded_lengths = 2,
                                    .both_axes = true})},
      {"batch_by_group",
       speakers.BatchByGroup(
           {.field = "speaker", .groups = 3, .rows_per_group = 4})},
      {"batch_by_group/keys",
       speakers.BatchByGroup(
           {.group = last_digit, .groups = 4, .rows_per_group = 2})},
      {"balance_classes",
       speakers.BalanceClasses({.field = "speaker"}).Batch(8)},
      {"balance_classes/temperature",
       speakers
           .BalanceClasses({.field = "speaker", .temperature = 2, .size = 33})
           .Batch(8)},
      {"mix/temperature",
       Mix({floats, Floats(9, 5)}, {.temperature = 3}).Batch(8)},
      {"split/field_kept", split.kept.Batch(4)},
      {"split/field_held_out", split.held_out.Batch(4)},
      {"map_batch", floats.Shuffle().Batch(7).MapBatch("x", AddDraw)}};
}

}  // namespace shapeline::testing
