// Each recipe through explain, train and predict.
#include <filesystem>

#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/testing/status_matchers.h"
#include "tests/cli/command_fixture.h"
#include "tests/recipes/corpora.h"
#include "tests/sentencepiece_bytes.h"

namespace shapeline::testing {
namespace {

class RecipeCommandTest : public CommandFixture {
 protected:
  // Trains on in/, takes that away but for the copy kept/, and gives the
  // metrics.
  Json Learn(const std::string& recipe, int steps,
             const std::string& options = "") {
    const std::string job = recipe + " --data in --test in --json " + options;
    const Outcome plan = Shapeline("explain " + job);
    EXPECT_EQ(plan.status, 0) << plan.err;
    const Outcome run = Shapeline("train " + job + " --out run --steps " +
                                  std::to_string(steps));
    EXPECT_EQ(run.status, 0) << run.err;
    std::filesystem::rename(folder_ / "in", folder_ / "kept");
    recipe_ = recipe;
    return run.LastLine().at("metrics");
  }

  Outcome Predict(const std::string& arguments) const {
    return Shapeline("predict " + recipe_ + " --from run " + arguments);
  }

 private:
  std::string recipe_;
};

TEST_F(RecipeCommandTest, Classify) {
  folder_.WriteWav("in/low_1.wav", Tone(300, 900));
  folder_.WriteWav("in/high_1.wav", Tone(3000, 900));
  EXPECT_EQ(Learn("classify", 30)["accuracy"], 1);
  folder_.WriteWav("new [1].wav", Tone(300, 2700, 48000), {.rate = 48000});
  EXPECT_EQ(Predict("'new [1].wav'").out, "low\n");
  EXPECT_EQ(Predict("kept/high_1.wav kept/low_1.wav").out,
            "kept/high_1.wav\thigh\nkept/low_1.wav\tlow\n");
  EXPECT_EQ(
      Predict("--json kept/high_1.wav").LastLine()["predictions"][0]["text"],
      "high");

  EXPECT_THAT(Predict("missing.wav").err, HasSubstr("missing.wav"));
  const Outcome other = Shapeline("predict ocr --from run kept/low_1.wav");
  EXPECT_EQ(other.status, 1);
  EXPECT_THAT(other.err, HasSubstr("trained by classify"));
}

TEST_F(RecipeCommandTest, Tagger) {
  WriteTagged(folder_, "in", /*one_hot=*/true);
  EXPECT_EQ(Learn("tagger", 40)["accuracy"], 1);
  EXPECT_EQ(Predict("kept/features/4.npy --out tags").out,
            "tags/4.tagger.npy\n");
  EXPECT_THAT(folder_.Read("tags/4.tagger.npy"),
              ::testing::EndsWith(BytesOf(std::vector{0, 1, 2, 0})));
  EXPECT_THAT(Predict("kept/features/4.npy kept/labels/4.npy").err,
              HasSubstr("would overwrite"));
}

TEST_F(RecipeCommandTest, Enhance) {
  WriteTakes(folder_, "in");
  EXPECT_TRUE(Learn("enhance", 2)["snr_gain_db"].is_number());
  ASSERT_EQ(Predict("kept/far/12000.wav kept/near/12000.wav").status, 0);
  EXPECT_EQ(Unwrap(ReadAudioInfo(folder_ / "12000.enhance.wav")).samples,
            12000);
  EXPECT_THAT(Predict("kept/far/500.wav").err,
              HasSubstr("2 at a time, in the order far, near"));
}

TEST_F(RecipeCommandTest, Autoencode) {
  WritePictures(folder_, "in");
  EXPECT_GT(Learn("autoencode", 20)["psnr"], 15);
  ASSERT_EQ(Predict("kept/small.png").status, 0);
  EXPECT_EQ(Unwrap(ReadImageInfo(folder_ / "small.autoencode.png")).width, 13);
}

TEST_F(RecipeCommandTest, Upscale) {
  WritePictures(folder_, "in");
  EXPECT_GT(Learn("upscale", 2, "--scale 2")["bicubic_psnr"], 45);
  ASSERT_EQ(Predict("kept/small.png").status, 0);
  EXPECT_EQ(Unwrap(ReadImageInfo(folder_ / "small.upscale.png")).width, 26);
}

TEST_F(RecipeCommandTest, OcrWithGroupsAndALineThatIsTooNarrow) {
  WriteLines(folder_, "in");
  WritePicture(folder_, "in/narrow.png", 32, 8);
  folder_.Write("in/narrow.txt", "aa");
  const Outcome refused = Shapeline("train ocr --data in --test in");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err,
              AllOf(HasSubstr("narrow.png"), Not(HasSubstr("step 1 "))));
  EXPECT_EQ(Learn("ocr", 150, "--groups 4 --skip-bad 2")["cer"], 0);
  EXPECT_EQ(Predict("kept/two.bin.png").out, "bé\n");
}

TEST_F(RecipeCommandTest, CharLm) {
  WriteTexts(folder_, "in");
  EXPECT_LT(Learn("charlm", 20)["loss"], 0.7);
  EXPECT_EQ(Predict("abca --length 5 --temperature 0").out, "abcabcabc\n");
  EXPECT_THAT(Predict("--length 1 '[a,b]'").out,
              ::testing::StartsWith("[a,b]"));
  EXPECT_NE(Predict("a --temperature 50 --length 40 --seed 1").out,
            Predict("a --temperature 50 --length 40 --seed 2").out);
}

TEST_F(RecipeCommandTest, Tts) {
  WriteUtterances(folder_, "in");
  const Json metrics = Learn("tts", 3);
  EXPECT_NEAR(
      metrics["mae_reduction"],
      1 - metrics["mae"].get<double>() / metrics["repeat_mae"].get<double>(),
      1e-9);
  EXPECT_TRUE(metrics["shuffled_text_mae"].is_number());
  ASSERT_EQ(Predict("'So low'").status, 0);
  EXPECT_EQ(Unwrap(ReadArrayInfo(folder_ / "1.tts.npy")).shape,
            (Shape{24, 40}));
}

TEST_F(RecipeCommandTest, TranscribeAsCharacters) {
  folder_.WriteWav("in/1.wav", Tone(300, 2400));
  folder_.WriteWav("in/2.wav", Tone(3000, 2400));
  folder_.Write("in/wav.scp", "low in/1.wav\nhigh in/2.wav\n");
  folder_.Write("in/text", "low A, b.\nhigh C\n");
  ASSERT_EQ(Shapeline("explain transcribe --data in --test in --html page.html")
                .status,
            0);
  EXPECT_THAT(folder_.Read("page.html"), HasSubstr("A, b."));
  const Json metrics = Learn("transcribe", 50, "--normalize-text");
  EXPECT_EQ(metrics["wer"], 0);
  EXPECT_EQ(metrics["cer"], 0);
  EXPECT_EQ(Predict("kept/1.wav kept/2.wav").out,
            "kept/1.wav\ta b\nkept/2.wav\tc\n");
}

TEST_F(RecipeCommandTest, TranscribeAsPiecesIsScoredOnTexts) {
  folder_.WriteWav("in/1.wav", Tone(300, 2400));
  folder_.Write("in/1.txt", "reread it");
  folder_.WriteWav("test/1.wav", Tone(300, 2400));
  folder_.Write("test/1.txt", "reread it so");
  folder_.Write("pieces.model", SentencePieceBytes({"▁re", "read", "▁it"}));
  const Outcome run = Shapeline(
      "train transcribe --data in --test test --tokenizer pieces.model "
      "--steps 40 --out run --json");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_DOUBLE_EQ(run.LastLine()["metrics"]["wer"], 1.0 / 3);
  EXPECT_DOUBLE_EQ(run.LastLine()["metrics"]["cer"], 3.0 / 12);
  std::filesystem::remove(folder_ / "pieces.model");
  EXPECT_EQ(Shapeline("predict transcribe --from run in/1.wav").out,
            "reread it\n");
  EXPECT_EQ(Shapeline("train tts --data in --tokenizer pieces.model").status,
            2);
}

}  // namespace
}  // namespace shapeline::testing
