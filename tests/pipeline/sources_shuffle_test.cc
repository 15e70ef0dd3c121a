#include <atomic>
#include <map>
#include <set>

#include "shapeline/ops/frame.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

// Records that no window reaches into. Each load is counted.
Dataset Costly(const std::vector<int>& lengths, std::atomic<int>& loads) {
  return FromFunction(
      std::ssize(lengths),
      [&loads](int64_t i, View<float, kAny> out) {
        ++loads;
        for (int64_t at = 0; at < std::min<int64_t>(out.size(), 100); ++at) {
          out(at) = static_cast<float>(100 * i + at + 1);
        }
      },
      {.fields = "x",
       .extents = [lengths](int64_t i) { return Shape{lengths[i]}; }});
}

Dataset FramesOf(const Dataset& data, int length) {
  return data.Map("x", Frame({.length = length})).Unbatch();
}

std::string SourceOf(const std::string& key) {
  return key.substr(0, key.find('#'));
}

TEST(ShuffleSources, GivesEachPartOnce) {
  std::atomic<int> loads = 0;
  const std::vector lengths = {8, 0, 2, 14, 6, 1, 4, 10};
  const Records frames = ReadRows(FramesOf(Sequences(lengths), 2));
  for (const int sources : {1, 3, 100}) {
    EXPECT_TRUE(CheckDataset(FramesOf(Costly(lengths, loads), 2)
                                 .Shuffle({.sources = sources})
                                 .Batch(4),
                             {.records = frames}));
  }
  EXPECT_TRUE(CheckDataset(Range(5).Shuffle({.sources = 2}),
                           {.records = PlainIndices({0, 1, 2, 3, 4})}));
  EXPECT_THAT(Range(5).Shuffle({.sources = -1}), FailsWith("negative"));
}

TEST(ShuffleSources, MixesThatManyAtATimeAndOthersInTheNextEpoch) {
  const Dataset frames = FramesOf(Sequences(std::vector(12, 40)), 2);
  for (const Dataset& input : {frames, frames.Shuffle()}) {
    Loader loader = Unwrap(input.Shuffle({.sources = 3}).Open());
    std::set<std::set<std::string>> groups;
    for (int epoch = 0; epoch < 2; ++epoch) {
      const Strings keys = NextKeys(loader);
      ASSERT_EQ(keys.size(), 240);
      for (int first = 0; first < 240; first += 60) {
        std::set<std::string> sources;
        int switches = 0;
        for (int i = first; i < first + 60; ++i) {
          sources.insert(SourceOf(keys[i]));
          switches += i > first && SourceOf(keys[i]) != SourceOf(keys[i - 1]);
        }
        EXPECT_EQ(sources.size(), 3);
        EXPECT_GT(switches, 20);
        groups.insert(sources);
      }
    }
    EXPECT_GT(groups.size(), 4);
  }
}

TEST(ShuffleSources, LoadsEachSourceOnceForAllThreads) {
  std::atomic<int> loads = 0;
  const Dataset clips = Costly(std::vector(8, 400), loads);
  const Dataset frames = FramesOf(clips, 2).Shuffle({.sources = 4}).Batch(8);
  EXPECT_EQ(ReadKeys(frames, {.threads = 3}).size(), 1600);
  EXPECT_EQ(loads, 8);

  // So is a field that is not cut, but follows from all of its source.
  loads = 0;
  const Dataset firsts = Zip({Sequences(std::vector(8, 400), "y"),
                              clips.Map("x", [](Floats x) { return x(0); })})
                             .Unbatch();
  for (const PlainRecord& row :
       ReadRows(firsts.Shuffle({.sources = 4}).Batch(8), {.threads = 3})) {
    ASSERT_EQ(row.fields[1].numbers[0], 100 * std::stoi(row.key) + 1);
  }
  EXPECT_EQ(loads, 8);
}

TEST(Lanes, LoadEachSequenceOnce) {
  std::atomic<int> loads = 0;
  ReadKeys(Costly({90, 90, 90}, loads).Lanes({.rows = 3, .length = 3}));
  EXPECT_EQ(loads, 3);
}

TEST(Shuffle, RefusesToDecodeLargeSourcesOverAndOver) {
  std::atomic<int> loads = 0;
  const Dataset large = Costly({600'000, 600'000}, loads);
  const Dataset frames = FramesOf(large, 10'000);
  EXPECT_THAT(frames.Shuffle().Open(),
              FailsWith("Shuffle() at", "\"x\" of record \"0#0\"", "600000",
                        "sources", "Cache"));
  EXPECT_THAT(frames.Cache().Shuffle().Open(), FailsWith("before Unbatch"));
  EXPECT_THAT(
      Zip({frames, frames.Rename("x", "y")}).Select("y").Shuffle().Open(),
      FailsWith("\"y\""));
  EXPECT_THAT(FramesOf(large.Splice(), 10'000).Shuffle({.sources = 2}).Open(),
              FailsWith("Cache before Splice"));

  for (const Dataset& cheap :
       {frames.Shuffle({.sources = 2}), large.Shuffle(),
        FramesOf(large.Shuffle(), 10'000), FramesOf(large, 100'000).Shuffle(),
        FramesOf(large.Cache(), 10'000).Shuffle(),
        FramesOf(large.Cache().Splice(), 10'000).Shuffle(),
        FramesOf(Costly({600'000}, loads), 10'000).Shuffle(),
        FramesOf(Costly({60'000, 60'000}, loads), 100).Shuffle()}) {
    EXPECT_THAT(cheap.Open(), IsOk());
  }
  EXPECT_EQ(loads, 0);
}

}  // namespace
}  // namespace shapeline::testing
