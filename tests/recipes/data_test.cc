// The data half of each recipe but classify, with no model.
#include <cmath>

#include "shapeline/recipes/images.h"
#include "shapeline/recipes/recipe.h"
#include "tests/data_test_util.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

using ::testing::AllOf;

class RecipeDataTest : public ::testing::Test {
 protected:
  // With the same files for training and testing.
  absl::StatusOr<recipes::Data> DataOf(const recipes::Recipe& recipe,
                                       const recipes::Settings& settings = {}) {
    return recipe.make_data(
        {.data = folder_ / "in", .test = folder_ / "in", .settings = settings});
  }

  static PlainField Field(const Dataset& data, const std::string& key,
                          const std::string& field) {
    for (const PlainRecord& record : ReadRows(data.Select(field))) {
      if (record.key == key) return record.fields[0];
    }
    throw std::out_of_range(key);
  }

  const TempFolder folder_;
};

TEST_F(RecipeDataTest, TaggerTakesItsShapesFromTheFiles) {
  WriteTagged(folder_, "in", /*one_hot=*/true);
  const Dataset one_hot = Unwrap(DataOf(recipes::Tagger())).train;
  EXPECT_THAT(one_hot.spec().ToString(),
              AllOf(HasSubstr(", 4]"), HasSubstr(", 3]")));
  EXPECT_TRUE(CheckDataset(one_hot));

  WriteTagged(folder_, "in", /*one_hot=*/false);
  const Dataset ids = Unwrap(DataOf(recipes::Tagger())).train;
  EXPECT_THAT(ids.spec().ToString(), HasSubstr("in [0, 3)"));
  EXPECT_THAT(Field(ids, "4", "labels").numbers, ElementsAre(0, 1, 2, 0));
}

TEST_F(RecipeDataTest, TaggerRefusesLabelsOfAnotherLengthOrNone) {
  WriteTagged(folder_, "in", /*one_hot=*/false);
  folder_.WriteNpy("in/labels/4.npy", {3}, std::vector{0, 1, 2});
  EXPECT_THAT(Unwrap(DataOf(recipes::Tagger())).train.Open(),
              FailsWith("labels/4.npy", "should be 4"));
  folder_.WriteNpy("in/features/lone.npy", {1, 4}, std::vector<float>(4));
  EXPECT_THAT(Unwrap(DataOf(recipes::Tagger())).train.Open(),
              FailsWith("lone"));
}

TEST_F(RecipeDataTest, EnhanceFramesAllTracksAlikeAndKeepsTails) {
  WriteTakes(folder_, "in");
  const recipes::Data data = Unwrap(DataOf(recipes::Enhance()));
  EXPECT_EQ(data.settings.rate, 16000);
  EXPECT_THAT(recipes::Enhance().input_names(data.train.spec()),
              ElementsAre("far", "near"));
  EXPECT_THAT(ReadKeys(data.test), ElementsAre("12000#0", "12000#1", "500#0"));
  for (const char* track : {"clean", "far", "near"}) {
    EXPECT_EQ(Field(data.train, "12000#1", track).extents, (Shape{2000, 1}));
  }
}

TEST_F(RecipeDataTest, EnhanceRefusesTracksThatAreNotAligned) {
  folder_.WriteWav("in/clean/500.wav", Tone(300, 500));
  EXPECT_THAT(DataOf(recipes::Enhance()), FailsWith("no folder of inputs"));
  WriteTakes(folder_, "in");
  folder_.WriteWav("in/near/500.wav", Tone(300, 499));
  EXPECT_THAT(Unwrap(DataOf(recipes::Enhance())).train.Open(),
              FailsWith("near/500.wav", "499"));
}

TEST_F(RecipeDataTest, AutoencodeTrainsOnCropsAndTestsOnWholeImages) {
  WritePictures(folder_, "in");
  const recipes::Data data = Unwrap(DataOf(recipes::Autoencode()));
  EXPECT_EQ(data.train.spec().ToString(), "image: f32[16, 32, 32, 3], random");
  EXPECT_EQ(ReportAfterEpoch(data.train).Total("records padded to the crop"),
            1);
  const PlainField small = Field(data.test, "small", "image");
  EXPECT_EQ(small.extents, (Shape{10, 13, 3}));
  EXPECT_FLOAT_EQ(small.numbers[1], 20.0F / 255);
}

TEST_F(RecipeDataTest, UpscaleMakesItsOwnSmallImages) {
  WritePicture(folder_, "in/large.png", 80, 77);
  const recipes::Data data = Unwrap(DataOf(recipes::Upscale(), {.scale = 3}));
  EXPECT_EQ(Field(data.test, "large", "hr").extents, (Shape{78, 75, 3}));
  EXPECT_EQ(Field(data.test, "large", "lr").extents, (Shape{26, 25, 3}));
  // Bicubic enlargement restores a ramp, but only if the crops line up.
  const int hr = Unwrap(data.train.spec().IndexOf("hr"));
  const int bicubic = Unwrap(data.train.spec().IndexOf("bicubic"));
  for (const PlainRecord& crop : ReadRows(data.train)) {
    for (const int pixel : {10 * 72 + 10, 10 * 72 + 60, 60 * 72 + 10}) {
      EXPECT_NEAR(crop.fields[hr].numbers[size_t{3} * pixel],
                  crop.fields[bicubic].numbers[size_t{3} * pixel], 1.5 / 255);
    }
  }
}

TEST_F(RecipeDataTest, UpscalePairsByNameAndChecksTheScale) {
  WritePicture(folder_, "in/HR/1.png", 21, 20);
  WritePicture(folder_, "in/HR/10.png", 8, 8);
  WritePicture(folder_, "in/lr/1x4.png", 6, 5);
  WritePicture(folder_, "in/lr/10x4.png", 2, 2);
  const Dataset test = Unwrap(DataOf(recipes::Upscale(), {.scale = 4})).test;
  EXPECT_EQ(Field(test, "1", "lr").extents, (Shape{5, 5, 3}));
  WritePicture(folder_, "in/lr/10x4.png", 4, 4);
  EXPECT_THAT(test.Open(),
              FailsWith("HR/10.png", "lr/10x4.png", "[8, 8, 3]", "[4, 4, 3]"));
}

TEST_F(RecipeDataTest, OcrTurnsLinesIntoColumns) {
  WriteLines(folder_, "in");
  const Dataset train = Unwrap(DataOf(recipes::Ocr())).train;
  EXPECT_THAT(Unwrap(train.spec().Find("text")).vocabulary,
              ::testing::Optional(::testing::Property(
                  &Vocabulary::tokens,
                  ElementsAre("<blank>", "<unknown>", " ", "a", "b", "é"))));
  EXPECT_EQ(Field(train, "one", "image").extents, (Shape{80, 32, 1}));
  EXPECT_THAT(Field(train, "two.bin", "text").numbers, ElementsAre(4, 5));
  EXPECT_TRUE(CheckDataset(train));
}

TEST_F(RecipeDataTest, CharLmHoldsOutTheLastTenth) {
  WriteTexts(folder_, "in");
  const recipes::Data data =
      Unwrap(recipes::CharLm().make_data({.data = folder_ / "in"}));
  EXPECT_EQ(data.train.spec().row_order, RowOrder::kContinuing);
  int steps = 0;
  for (const PlainRecord& row : ReadRows(data.train)) {
    for (size_t i = 0; i < row.fields[0].numbers.size(); ++i, ++steps) {
      ASSERT_EQ(row.fields[1].numbers[i],
                std::fmod(row.fields[0].numbers[i], 3) + 1);
    }
  }
  EXPECT_EQ(steps, 899);
  for (const PlainRecord& row : ReadRows(data.test)) {
    EXPECT_THAT(row.fields[1].numbers, Each(4));
  }
}

TEST_F(RecipeDataTest, TtsPairsEachFrameWithTheOneBefore) {
  WriteUtterances(folder_, "in");
  const recipes::Data data = Unwrap(DataOf(recipes::Tts()));
  const PlainField mel = Field(data.train, "wavs/2", "mel");
  const PlainField previous = Field(data.train, "wavs/2", "previous");
  ASSERT_EQ(mel.extents, (Shape{26, 40}));
  EXPECT_TRUE(std::equal(mel.numbers.begin(), mel.numbers.end() - 40,
                         previous.numbers.begin() + 40));
  EXPECT_EQ(Field(data.train, "wavs/2", "text").extents, Shape{8});
  EXPECT_EQ(data.settings.frames_per_character, 4);  // 37 for 11.
  EXPECT_EQ(ReadRows(data.controls.at("shuffled_text")).size(), 2);

  folder_.Write("in/other.tsv", "audio\ttext\nwavs/1.wav\tLow\n");
  EXPECT_THAT(DataOf(recipes::Tts()), FailsWith("one manifest", "other.tsv"));
}

TEST(Psnr, RoundsToLevelsAndShavesTheBorder) {
  const Array<float, kAny, kAny, 3> black({3, 3, 3});
  Array<float, kAny, kAny, 3> marked = black;
  marked(0, 0, 0) = 2;
  marked(1, 1, 1) = 10.2F / 255;
  const TensorRef a = black.tensor().ref();
  const TensorRef b = marked.tensor().ref();
  EXPECT_NEAR(recipes::Psnr(a, b), 10 * std::log10(27 * 65025.0 / 65125), 1e-9);
  EXPECT_NEAR(recipes::Psnr(a, b, {.luma = true, .border = 1}),
              20 * std::log10(255.0 / 5), 1e-9);
}

}  // namespace
}  // namespace shapeline::testing
