#include <algorithm>

#include "shapeline/ops/cast.h"
#include "shapeline/ops/frame.h"
#include "shapeline/ops/random_gain.h"
#include "shapeline/ops/sometimes.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

// A dataset with one field, "x": f32[any], beside what it should hold.
struct Modelled {
  Dataset data;
  Records records;
  bool shuffled = false;
};

std::vector<double>& ValuesOf(PlainRecord& record) {
  return record.fields[0].numbers;
}

class GraphMaker {
 public:
  explicit GraphMaker(uint64_t seed) : random_(seed) {}

  int Below(int end) { return static_cast<int>(random_.Below(end)); }

  Modelled Make(int stages) {
    std::vector<int> lengths(2 + Below(6));
    for (int& length : lengths) length = Below(10);
    Modelled graph = {Sequences(lengths), PlainSequences(lengths)};
    for (; stages > 0; --stages) {
      Modelled next = graph;
      AddStage(next, stages);
      if (!next.records.empty() && next.records.size() < 60) graph = next;
    }
    return graph;
  }

  Dataset Batched(const Dataset& data) {
    const int size = 2 + Below(4);
    switch (Below(8)) {
      case 0:
        return data.Batch(size);
      case 4:
        return data.Batch(size, {.pad_values = {{"x", -1}},
                                 .pad_left = Below(2) == 0,
                                 .pad_to_multiple = 1 + Below(3)});
      case 5:
        return data
            .Pack({.length = 9 + Below(4),
                   .rows = size - 1,
                   .fields = "x",
                   .max_segments = Below(3),
                   .constant_steps = Below(2) == 0})
            .Select("x");
      case 6:
        return data.BucketByLength({.field = "x",
                                    .budget = 40,
                                    .quadratic_length = size + 2,
                                    .balanced_ranks = size,
                                    .constant_steps = Below(2) == 0});
      case 7:
        return data.Batch(size)
            .MapBatch("x", NegateRows)
            .MapBatch("x", NegateRows);
      case 1:
        return data.Batch(size, {.remainder = Remainder::kShort});
      case 2:
        return data.BucketByLength({.field = "x",
                                    .budget = int64_t{5} * size,
                                    .padded_lengths = Below(3)});
      default:
        return data.BucketByLength(
            {.field = "x", .boundaries = {2, 9}, .batch_sizes = {size, 2}});
    }
  }

 private:
  void AddStage(Modelled& graph, int stages_left) {
    auto& [data, records, shuffled] = graph;
    const int count = 1 + Below(3);
    switch (Below(11)) {
      case 0:
        data = data.Shuffle();
        shuffled = true;
        break;
      case 1:
        data = data.Repeat(2);
        std::ranges::copy(Records(records), std::back_inserter(records));
        break;
      case 2:
        data =
            data.Filter("x", [count](const Shape& s) { return s[0] != count; });
        std::erase_if(records, [&](PlainRecord& r) {
          return std::ssize(ValuesOf(r)) == count;
        });
        break;
      case 3:
        data = data.Filter("x", [](Floats x) {
          return x.size() == 0 || static_cast<int>(x(0)) % 3 != 0;
        });
        std::erase_if(records, [](PlainRecord& r) {
          return !ValuesOf(r).empty() &&
                 static_cast<int>(ValuesOf(r)[0]) % 3 == 0;
        });
        break;
      case 4:
        if (shuffled) break;
        data = data.Skip(1).Take(int64_t{4} * count);
        records.erase(records.begin());
        records.resize(
            std::min<int64_t>(std::ssize(records), int64_t{4} * count));
        break;
      case 5:
        AddFrames(graph, count, 1 + Below(3));
        break;
      case 6: {
        const Modelled other = Make(stages_left / 2);
        data = Concat({data, other.data});
        records.insert(records.end(), other.records.begin(),
                       other.records.end());
        shuffled |= other.shuffled;
        break;
      }
      case 7:
        data = data.Cache({.max_bytes = int64_t{300} * count});
        break;
      case 8:
        data = Zip({data, data.Map("x", Negate, {.into = "y"}).Select("y")})
                   .Select("y")
                   .Rename("y", "x");
        NegateAll(records);
        break;
      case 9:
        data = data.Filter(
            [](std::string_view key) { return !key.ends_with('2'); });
        std::erase_if(
            records, [](const PlainRecord& r) { return r.key.ends_with('2'); });
        break;
      default:
        data = data.Map("x", Negate);
        NegateAll(records);
    }
  }

  static void Negate(Floats in, View<float, kAny> out) {
    std::ranges::transform(in, out.begin(), std::negate());
  }

  static void NegateRows(View<const float, kAny, kAny> in,
                         View<float, kAny, kAny> out) {
    std::ranges::transform(in, out.begin(), std::negate());
  }

  static void NegateAll(Records& records) {
    for (PlainRecord& record : records) {
      for (double& value : ValuesOf(record)) value = -value;
    }
  }

  static void AddFrames(Modelled& graph, int length, int hop) {
    graph.data =
        graph.data.Map("x", Frame({.length = length, .hop = hop})).Unbatch();
    Records frames;
    for (PlainRecord& record : graph.records) {
      const std::vector<double>& values = ValuesOf(record);
      for (int first = 0; first + length <= std::ssize(values); first += hop) {
        frames.push_back(
            {record.key + '#' + std::to_string(first / hop),
             {PlainField::Sequence(
                 {values.begin() + first, values.begin() + first + length})}});
      }
    }
    graph.records = frames;
  }

  Random random_;
};

class RandomGraph : public ::testing::TestWithParam<int> {};

TEST_P(RandomGraph, AgreesWithItsPlainModel) {
  for (int i = 0; i < 10; ++i) {
    GraphMaker maker(10 * GetParam() + i);
    const Modelled graph = maker.Make(6);
    EXPECT_TRUE(
        CheckDataset(maker.Batched(graph.data), {.records = graph.records}));
  }
}

TEST_P(RandomGraph, DeliversAllButItsDamagedRecords) {
  for (int i = 0; i < 5; ++i) {
    GraphMaker maker(1000 + 5 * GetParam() + i);
    Modelled graph = maker.Make(5);
    const std::vector<double> damaged = ValuesOf(
        graph.records[maker.Below(static_cast<int>(graph.records.size()))]);
    std::erase_if(graph.records,
                  [&](PlainRecord& r) { return ValuesOf(r) == damaged; });
    if (graph.records.empty()) continue;
    const Dataset data =
        graph.data.Map("x", [damaged](Floats in, View<float, kAny> out) {
          std::ranges::copy(in, out.begin());
          return std::ranges::equal(in, damaged)
                     ? absl::DataLossError("damaged")
                     : absl::OkStatus();
        });
    EXPECT_TRUE(CheckDataset(maker.Batched(data), {.records = graph.records,
                                                   .loader = {.skip_bad = 99},
                                                   .exact_plan = false}));
  }
}

// Draws have no plain model, but all else must hold with them too.
TEST_P(RandomGraph, KeepsItsPromisesWithDrawsMixesAndLanes) {
  GraphMaker maker(2000 + GetParam());
  const Dataset first = maker.Make(4).data;
  const Dataset second = maker.Make(4).data;
  const Dataset mixed = Mix({first, second}, {.weights = {1, 2}, .size = 14})
                            .Draw(second.Rename("x", "partner"));
  EXPECT_TRUE(CheckDataset(mixed.Batch(3)));
  EXPECT_TRUE(CheckDataset(
      maker.Batched(mixed.Select("partner").Rename("partner", "x"))));
  EXPECT_TRUE(CheckDataset(Concat({first, Sequences({9})})
                               .Splice()
                               .Lanes({.rows = 1 + maker.Below(4),
                                       .length = 2,
                                       .keep_tails = maker.Below(2) == 0})));
}

TEST_P(RandomGraph, KeepsItsPromisesWithGroupsAndTemperatures) {
  GraphMaker maker(3000 + GetParam());
  const Dataset data = Concat({maker.Make(4).data, Sequences({1, 2, 3})});
  const Dataset classed =
      data.Map("x", [](Floats x) { return x.size() % 3; }, {.into = "class"});
  EXPECT_TRUE(CheckDataset(classed.BatchByGroup(
      {.field = "class", .groups = 2, .rows_per_group = 1 + maker.Below(3)})));
  EXPECT_TRUE(CheckDataset(
      maker.Batched(classed.BalanceClasses({.field = "class", .size = 12}))));
  EXPECT_TRUE(
      CheckDataset(maker.Batched(classed.Split({.field = "class"}).kept)));
  EXPECT_TRUE(CheckDataset(maker.Batched(
      Mix({data, Sequences({4})}, {.size = 14, .temperature = 3}))));
  EXPECT_TRUE(
      CheckDataset(data.Map("x", Cast({.to = DType::kI32}))
                       .PackForTransformers({.length = 5,
                                             .rows = 2,
                                             .fields = "x",
                                             .overlong = Overlong::kSplit})));
}

// The ops that draw, behind any graph.
TEST_P(RandomGraph, KeepsItsPromisesWithRandomOps) {
  GraphMaker maker(4000 + GetParam());
  EXPECT_TRUE(CheckDataset(maker.Batched(
      maker.Make(4).data.Map("x", Sometimes(0.5, RandomGain())))));
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraph, ::testing::Range(0, 10));

}  // namespace
}  // namespace shapeline::testing
