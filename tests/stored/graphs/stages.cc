// Sources in memory, and each stage that has one input.
#include <algorithm>
#include <limits>

#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {
namespace {

template <typename T>
Dataset Scalars(const std::string& field) {
  using Limits = std::numeric_limits<T>;
  return FromVector(std::vector<T>{Limits::min(), 1, 2, 100, Limits::max()},
                    {.field = field});
}

std::vector<FrozenGraph> MemorySourceGraphs() {
  std::vector<Array<float, kAny, 2>> arrays;
  for (int i = 0; i < 5; ++i) {
    std::ranges::copy(Samples(2 + 2 * i, i),
                      arrays.emplace_back(Shape{1 + i, 2}).view().begin());
  }
  return {
      {"range", Range(10).Batch(3)},
      {"range/unbatched", Range(5, {.field = "i"})},
      {"from_vector/types",
       Zip({Scalars<uint8_t>("u8"), Scalars<int8_t>("i8"),
            Scalars<uint16_t>("u16"), Scalars<int16_t>("i16"),
            Scalars<uint32_t>("u32"), Scalars<int32_t>("i32"),
            Scalars<uint64_t>("u64"), Scalars<int64_t>("i64"),
            FromVector(Samples(5, 1)),
            FromVector(std::vector<std::string>{"a", "", "bc", "é", "d e"},
                       {.field = "string"})})
           .Shuffle()
           .Batch(2)},
      {"from_vector/keys_range",
       FromVector(std::vector{3, 1, 2, 0},
                  {.keys = {"d", "b/b", "c", "a"}, .range = ValueRange{0, 6}})
           .Map("value", OneHot())
           .Shuffle()
           .Batch(2)},
      {"from_vector/rate",
       FromVector(std::vector{Samples(300, 1), Samples(410, 2)}, {.rate = 8000})
           .Map("value", Stft())
           .Batch(1)},
      {"from_vector/arrays", FromVector(arrays).Batch(2)},
  };
}

std::vector<FrozenGraph> RecordStageGraphs(const std::string& root) {
  const Dataset clips = Audio(root + "/clips");
  const Dataset frames = clips.Map("audio", Frame({.length = 300})).Unbatch();
  const Dataset labelled = Zip({Floats(8), Ids(8), Range(8)});
  const auto odd = [](std::string_view key) { return key.back() % 2 == 1; };
  const auto longer = [](const Shape& shape) { return shape[0] > 6; };
  const auto positive = [](View<const float, kAny> x) { return x(0) > -0.2F; };
  const auto speaker = [](std::string_view key) {
    return std::string(key.substr(0, 2));
  };
  const DatasetSplit split = Range(40).Split({.fraction = 1.0 / 3});
  return {
      {"rename_select",
       labelled.Rename("x", "y").Select({"index", "y"}).Shuffle().Batch(3)},
      {"map/into", Floats(8)
                       .Map("x", AddNoise(), {.into = "noisy"})
                       .Map("x", Normalize(), {.into = "normal"})
                       .Batch(3)},
      {"declare_equal",
       Zip({Floats(), Floats().Rename("x", "y")})
           .DeclareEqual({.field = "x", .other_field = "y"})
           .BucketByLength({.field = "x", .budget = 60, .trim = true})},
      {"declare_equal/multiple",
       Images(root + "/images")
           .Map("image", Resize({.enlarge = 2}), {.into = "large"})
           .Map("image", Transpose())
           .DeclareEqual({.field = "large",
                          .axis = 1,
                          .other_field = "image",
                          .other_axis = 0,
                          .multiple = 2})
           .DeclareEqual({.field = "large",
                          .other_field = "image",
                          .other_axis = 1,
                          .multiple = 2})
           .Shuffle()
           .Batch(2)},
      {"cache", Noisy(Floats().Cache()).Shuffle().Batch(5)},
      {"cache/max_bytes", clips.Cache({.max_bytes = 9000}).Shuffle().Batch(5)},
      {"cache/freeze_random",
       Noisy(Floats()).Cache({.freeze_random = true}).Shuffle().Batch(5)},
      {"cache/folder", Noisy(clips.Rename("audio", "x"))
                           .Cache({.max_bytes = 9000,
                                   .freeze_random = true,
                                   .folder = root + "/.cache"})
                           .Shuffle()
                           .Batch(5)},
      {"unbatch", Zip({Floats(4), Range(4)}).Unbatch().Shuffle().Batch(8)},
      {"unbatch/fields", labelled.Unbatch({.fields = "ids"}).Batch(16)},
      {"unbatch/twice", Floats(6)
                            .Map("x", Frame({.length = 3}))
                            .Unbatch()
                            .Unbatch()
                            .Shuffle()
                            .Batch(16)},
      {"unbatch/random_before_and_after",
       Noisy(Noisy(Floats(8)).Map("x", Frame({.length = 4})).Unbatch())
           .Shuffle()
           .Batch(4)},
      {"splice",
       Ids().Splice().Map("ids", Frame({.length = 9})).Unbatch().Batch(4)},
      {"splice/shuffled", Noisy(Floats())
                              .Shuffle()
                              .Splice()
                              .Map("x", Frame({.length = 9, .hop = 8}))
                              .Unbatch()
                              .Shuffle()
                              .Batch(4)},
      {"filter/key", Floats().Filter(odd).Shuffle().Batch(4)},
      {"filter/extents", Floats().Filter("x", longer).Shuffle().Batch(4)},
      {"filter/values", Floats().Filter("x", positive).Shuffle().Batch(4)},
      {"filter/chain_after_shuffle",
       Noisy(Floats(60)
                 .Shuffle()
                 .Filter(odd)
                 .Filter("x", longer)
                 .Filter("x", positive, {.version = "3"}))
           .Batch(4)},
      {"filter/two_fields",
       Zip({Floats(), Range(24)})
           .Filter({"x", "index"}, [](View<const float, kAny> x,
                                      int64_t i) { return x.size() > i; })
           .Batch(4)},
      {"split/default", Range(60).Split().held_out.Batch(2)},
      {"split/kept", split.kept.Shuffle().Batch(4)},
      {"split/held_out", split.held_out.Shuffle().Batch(4)},
      {"split/name",
       Range(40).Split({.fraction = 1.0 / 3, .name = "dev"}).held_out.Batch(4)},
      {"split/frames", frames.Split({.fraction = 0.4}).held_out.Batch(4)},
      {"split/group",
       clips.Split({.fraction = 0.3, .group = speaker}).kept.Batch(2)},
      {"split/nearest_group",
       clips.Split({.fraction = 1e-6, .group = speaker}).held_out.Batch(2)},
      {"shuffle", Range(50).Shuffle().Batch(8)},
      {"shuffle/large", Range(5000).Shuffle().Batch(512)},
      {"shuffle/name", Range(50).Shuffle({.name = "b"}).Batch(8)},
      {"shuffle/twice", Range(50).Shuffle().Shuffle().Batch(8)},
      {"shuffle/frames", frames.Shuffle().Batch(8)},
      {"shuffle/sources", frames.Shuffle({.sources = 5}).Batch(8)},
      {"shuffle/sources_name",
       frames.Shuffle({.sources = 2, .name = "b"}).Batch(8)},
      {"shuffle/sources_of_whole_records",
       Range(20).Shuffle({.sources = 3}).Batch(8)},
      {"take_skip", Range(30).Skip(4).Take(17).Shuffle().Batch(4)},
      {"take/after_shuffle", Noisy(Floats().Shuffle().Take(9)).Batch(4)},
      {"after_batch", labelled.Batch(1).Skip(1).Take(5).Rename("x", "y").Select(
                          {"y", "index"})},
      {"repeat", Noisy(Floats(5)).Shuffle().Repeat(3).Batch(4)},
      {"repeat/below_map", Noisy(Floats(5).Repeat(3)).Shuffle().Batch(4)},
      {"repeat/nested",
       Noisy(Floats(3)).Repeat(2).Shuffle().Repeat(2).Batch(4)},
  };
}

std::vector<FrozenGraph> BatchingGraphs(const std::string& root) {
  const Dataset floats = Floats(60);
  const Dataset pairs = Zip({floats, Ids(60)});
  const auto buckets = [&](BucketOptions options) {
    options.field = "x";
    return pairs.BucketByLength(options);
  };
  const std::vector<int64_t> boundaries = {8, 15, 26};
  const std::vector<int64_t> sizes = {7, 5, 3};
  const Dataset sequences = Zip({Floats(), Range(24)}).Shuffle();
  return {
      {"batch/fill", Floats().Batch(7)},
      {"batch/short", Floats().Batch(7, {.remainder = Remainder::kShort})},
      {"batch/drop",
       Floats().Shuffle().Batch(7, {.remainder = Remainder::kDrop})},
      {"batch/rank", Floats().Shuffle().Batch(3), {.rank = 2, .ranks = 3}},
      {"bucket/budget", buckets({.budget = 100})},
      {"bucket/large",
       Floats(1500).BucketByLength({.field = "x", .budget = 700})},
      {"bucket/max_rows", buckets({.budget = 100, .max_rows = 5})},
      {"bucket/second_field",
       buckets({.budget = 120, .second_field = "ids", .second_budget = 70})},
      {"bucket/padded_lengths", buckets({.budget = 100, .padded_lengths = 3})},
      {"bucket/second_field_padded", buckets({.budget = 120,
                                              .second_field = "ids",
                                              .second_budget = 70,
                                              .padded_lengths = 2})},
      {"bucket/trim", buckets({.budget = 100, .trim = true})},
      {"bucket/drop", buckets({.budget = 20, .overlong = Overlong::kDrop})},
      {"bucket/alone", buckets({.budget = 20, .overlong = Overlong::kAlone})},
      {"bucket/error", buckets({.budget = 20}), {.skip_bad = 60}},
      {"bucket/boundaries",
       buckets({.boundaries = boundaries, .batch_sizes = sizes})},
      {"bucket/pad_to_boundary", buckets({.boundaries = boundaries,
                                          .batch_sizes = sizes,
                                          .pad_to_boundary = true})},
      {"bucket/boundaries_trim_alone", buckets({.boundaries = {8, 15},
                                                .batch_sizes = {7, 5},
                                                .trim = true,
                                                .overlong = Overlong::kAlone})},
      {"bucket/after_shuffle_take",
       floats.Shuffle().Take(40).BucketByLength({.field = "x", .budget = 90})},
      {"bucket/random_lengths",
       Audio(root + "/clips")
           .Map("audio", RandomSpeed())
           .BucketByLength({.field = "audio", .budget = 5000})},
      {"bucket/rank", buckets({.budget = 100}), {.rank = 1, .ranks = 4}},
      {"lanes", sequences.Lanes({.rows = 3, .length = 4})},
      {"lanes/keep_tails",
       sequences.Lanes({.rows = 3, .length = 4, .keep_tails = true})},
      {"lanes/fields",
       Zip({Floats(), Ids()}).Lanes({.rows = 2, .length = 5, .fields = "x"})},
      {"lanes/splice",
       Ids().Shuffle().Splice().Lanes({.rows = 4, .length = 6})},
      {"lanes/random",
       Noisy(sequences).Lanes({.rows = 4, .length = 4}),
       {.rank = 1, .ranks = 2}},
  };
}

}  // namespace

std::vector<FrozenGraph> StageGraphs(const std::string& root) {
  return Together(
      {MemorySourceGraphs(), RecordStageGraphs(root), BatchingGraphs(root)});
}

}  // namespace shapeline::testing
