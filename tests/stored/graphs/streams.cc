// Each stage of a Stream.
#include <algorithm>

#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {
namespace {

Stream Generated() {
  return FromGenerator(
      {{.name = "x", .axes = {Axis::Variable("steps", 1, 30)}},
       {.name = "ids", .dtype = DType::kI32, .axes = {Axis::Variable("ids")}},
       {.name = "name", .dtype = DType::kString}},
      [](Emitter& out) {
        for (int i = 0; i < 41; ++i) {
          Array<float, kAny> x({4 + i * 7 % 23});
          std::ranges::copy(Samples(x.shape()[0], i), x.view().begin());
          Array<int32_t, kAny> ids({1 + i % 9});
          std::ranges::copy(Integers(ids.shape()[0], i, 50),
                            ids.view().begin());
          Array<std::string> name({});
          name() = "record " + std::to_string(i);
          if (!out.Emit({x.tensor(), ids.tensor(), name.tensor()})) break;
        }
        return absl::OkStatus();
      });
}

}  // namespace

std::vector<FrozenStream> FrozenStreams() {
  const Stream records = Generated();
  const auto jitter = [](View<const float, kAny> x, Random& random) {
    return x(0) + static_cast<float>(random.Normal());
  };
  const auto positive = [](View<const float, kAny> x) { return x(0) > 0; };
  const auto buckets = [&](BucketOptions options) {
    options.field = "x";
    return records.BucketByLength(options, {.records = 16});
  };
  return {
      {"stream/unbatched", records.Take(5)},
      {"stream/fill", records.Batch(6)},
      {"stream/short", records.Batch(6, {.remainder = Remainder::kShort})},
      {"stream/drop", records.Batch(6, {.remainder = Remainder::kDrop})},
      {"stream/padding", records.Batch(6, {.pad_values = {{"ids", -100}},
                                           .pad_left = true,
                                           .pad_to_multiple = 4})},
      {"stream/bucket_quadratic",
       buckets({.budget = 200, .quadratic_length = 10})},
      {"stream/take_batches", records.Batch(6).Take(3)},
      {"stream/map", records.Map("x", AddNoise(), {.into = "noisy"})
                         .Map("x", RandomGain())
                         .Map("x", RandomGain())
                         .Batch(6)},
      {"stream/function",
       records.Map("x", jitter, {.into = "y", .name = "Jitter", .version = "2"})
           .Batch(6)},
      {"stream/crop_drop",
       records
           .Map("x", PairedRandomCrop(
                         {.length = 9, .undersized = Undersized::kDrop}))
           .Batch(6)},
      {"stream/filter",
       records.Filter("x", positive).Map("x", AddNoise()).Batch(6)},
      {"stream/unbatch",
       records.Map("x", Frame({.length = 5, .tail = Tail::kPad}))
           .Unbatch({.fields = "x"})
           .Map("x", AddNoise())
           .Batch(16)},
      {"stream/shuffle", records.Shuffle({.records = 7}).Batch(6)},
      {"stream/shuffle_all", records.Shuffle({}).Map("x", AddNoise()).Batch(6)},
      {"stream/bucket", records.BucketByLength({.field = "x", .budget = 90})},
      {"stream/bucket_window", buckets({.budget = 90, .max_rows = 5})},
      {"stream/bucket_second_field",
       buckets({.budget = 90, .second_field = "ids", .second_budget = 25})},
      {"stream/bucket_trim_alone",
       buckets({.budget = 22, .trim = true, .overlong = Overlong::kAlone})},
      {"stream/bucket_boundaries", buckets({.boundaries = {9, 20},
                                            .batch_sizes = {4, 3},
                                            .pad_to_boundary = true,
                                            .overlong = Overlong::kDrop})},
  };
}

}  // namespace shapeline::testing
