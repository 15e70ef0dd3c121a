#include <gmock/gmock.h>

#include <map>
#include <string>

#include "shapeline/recipes/recipe.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::recipes {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::TempFolder;
using shapeline::testing::Tone;
using shapeline::testing::Unwrap;
using ::testing::ElementsAre;
using ::testing::Pair;

// Each record's label, by key.
std::map<std::string, std::string> Labels(const Dataset& dataset,
                                          const LoaderOptions& options = {}) {
  Loader loader = Unwrap(dataset.Open(options));
  const auto label = Unwrap(loader.Bind<int32_t, kAny>("label"));
  const std::optional<Vocabulary> classes =
      Unwrap(loader.spec().Find("label")).vocabulary;
  std::map<std::string, std::string> labels;
  for (const absl::StatusOr<Batch>& item : loader.NextEpoch()) {
    const Batch batch = Unwrap(item);
    for (int64_t row = 0; classes && row < batch.rows(); ++row) {
      labels[batch.keys()[row]] = classes->tokens()[batch[label](row)];
    }
  }
  return labels;
}

class ClassifyTest : public ::testing::Test {
 protected:
  void Write(const std::vector<std::string>& names) const {
    for (const std::string& name : names)
      folder_.WriteWav(name, Tone(440, 800));
  }

  // With the same clips for training and testing.
  absl::StatusOr<Data> MakeData(const std::string& name = "data") const {
    return Classify().make_data(
        {.data = folder_ / name, .test = folder_ / name});
  }

  const TempFolder folder_;
};

TEST_F(ClassifyTest, LabelsByTheTopFolderAndIgnoresOtherFiles) {
  Write({"data/cat/a_1.wav", "data/cat/indoors/b.WAV", "data/dog/c.wav"});
  folder_.Write("data/README.txt", "not audio");
  folder_.Write("data/bird/cover.png", "not audio");
  for (const char* name : {"data", "data/", "./data/../data"}) {
    EXPECT_THAT(
        Labels(Unwrap(MakeData(name)).train),
        ElementsAre(Pair("cat/a_1", "cat"), Pair("cat/indoors/b", "cat"),
                    Pair("dog/c", "dog")));
  }
}

TEST_F(ClassifyTest, LabelsByNameWithoutFolders) {
  Write({"data/7_ann_1.wav", "data/yes_2.wav"});
  EXPECT_THAT(Labels(Unwrap(MakeData()).train),
              ElementsAre(Pair("7_ann_1", "7"), Pair("yes_2", "yes")));
}

TEST_F(ClassifyTest, HoldsOutATenthThatNewClipsDoNotChange) {
  const auto write = [&](int begin, int end) {
    for (int i = begin; i < end; ++i) {
      Write(
          {(i % 2 == 0 ? "data/a_" : "data/b_") + std::to_string(i) + ".wav"});
    }
    return Unwrap(Classify().make_data({.data = folder_ / "data"}));
  };
  const Data data = write(0, 200);
  auto train = Labels(data.train);
  auto test = Labels(data.test);
  EXPECT_NEAR(test.size(), 20, 12);
  EXPECT_EQ(train.size() + test.size(), 200);
  for (const auto& [key, label] : test)
    EXPECT_FALSE(train.contains(key)) << key;

  const Data grown = write(200, 250);
  EXPECT_THAT(Labels(grown.test, {.seed = 9}), ::testing::IsSupersetOf(test));
  EXPECT_THAT(Labels(grown.train, {.seed = 9}), ::testing::IsSupersetOf(train));
}

TEST_F(ClassifyTest, BringsMixedRatesAndChannelsToTheLowestRate) {
  folder_.WriteWav("data/a_1.wav", Tone(440, 8000, 8000), {.rate = 8000});
  folder_.WriteWav("data/b_1.wav", Tone(440, 2 * 44100),
                   {.rate = 44100, .channels = 2});
  const Dataset test = Unwrap(MakeData()).test;
  EXPECT_THAT(test.Explain(), ::testing::HasSubstr("at 8000 Hz"));
  const Batch batch = Unwrap(Unwrap(test.Open()).NextEpoch().First());
  EXPECT_THAT(batch.lengths("mel"), ElementsAre(101, 101));
}

TEST_F(ClassifyTest, CapsTheRate) {
  folder_.WriteWav("data/a_1.wav", Tone(440, 4800), {.rate = 48000});
  folder_.WriteWav("data/b_1.wav", Tone(440, 4800), {.rate = 44100});
  EXPECT_THAT(Unwrap(MakeData()).train.Explain(),
              ::testing::HasSubstr("at 16000 Hz"));
}

TEST_F(ClassifyTest, KeepsVeryLongAndEmptyClips) {
  folder_.WriteWav("data/a_long.wav", Tone(440, 8000 * 60), {.rate = 8000});
  folder_.WriteWav("data/b_empty.wav", {}, {.rate = 8000});
  EXPECT_THAT(Labels(Unwrap(MakeData()).train),
              ElementsAre(Pair("a_long", "a"), Pair("b_empty", "b")));
}

TEST_F(ClassifyTest, MasksTrainingClipsAlone) {
  Write({"data/a_1.wav", "data/b_1.wav"});
  const Data data = Unwrap(MakeData());
  EXPECT_TRUE(Unwrap(data.train.spec().Find("mel")).random);
  EXPECT_FALSE(Unwrap(data.test.spec().Find("mel")).random);
}

TEST_F(ClassifyTest, RefusesOneClass) {
  Write({"data/cat/1.wav", "data/cat/2.wav"});
  EXPECT_THAT(MakeData(), FailsWith("at least two classes", "only \"cat\""));
}

TEST_F(ClassifyTest, RefusesAClipWithoutALabel) {
  Write({"flat/a_1.wav", "flat/b_1.wav", "flat/stray.wav"});
  EXPECT_THAT(Unwrap(MakeData("flat")).train.Open(),
              FailsWith("stray", "LABEL_anything"));
  Write({"deep/a/1.wav", "deep/b/1.wav", "deep/stray_1.wav"});
  EXPECT_THAT(Unwrap(MakeData("deep")).train.Open(),
              FailsWith("stray_1", "class folders"));
}

TEST_F(ClassifyTest, RefusesATestLabelThatTrainingLacks) {
  Write({"data/a_1.wav", "data/b_1.wav", "test/zebra/1.wav"});
  const Data data = Unwrap(Classify().make_data(
      {.data = folder_ / "data", .test = folder_ / "test"}));
  EXPECT_THAT(data.test.Open(), FailsWith("\"zebra\""));
}

}  // namespace
}  // namespace shapeline::recipes
