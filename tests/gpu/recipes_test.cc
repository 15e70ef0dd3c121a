// Each recipe through the command, with no change but --device.
#include "tests/cli/command_fixture.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

class CudnnRecipeTest : public CommandFixture {
 protected:
  // Then the GPU predicts with the model that the CPU has trained.
  void ExpectTheCpusLosses(const std::string& recipe, const std::string& inputs,
                           const std::string& options = "") {
    const auto train = [&](const std::string& device) {
      const Outcome run =
          Shapeline("train " + recipe +
                    " --data in --test in --steps 3 --json --device " + device +
                    " --out " + device + options);
      EXPECT_EQ(run.status, 0) << run.err;
      EXPECT_EQ(run.LastLine().at("device"), device);
      return run.LastLine();
    };
    const Json cpu = train("cpu");
    const Json gpu = train("cuda:0");
    for (const char* path : {"/train_loss", "/metrics/loss"}) {
      const double expected = cpu.at(Json::json_pointer(path));
      EXPECT_NEAR(gpu.at(Json::json_pointer(path)), expected, 1e-3 * expected)
          << path;
    }
    const std::string predict =
        "predict " + recipe + " --from cpu " + inputs + " --device ";
    const Outcome predicted = Shapeline(predict + "cuda:0");
    EXPECT_EQ(predicted.status, 0) << predicted.err;
    EXPECT_EQ(predicted.out, Shapeline(predict + "cpu").out);
  }
};

TEST_F(CudnnRecipeTest, Classify) {
  folder_.WriteWav("in/low_1.wav", Tone(300, 900));
  folder_.WriteWav("in/high_1.wav", Tone(3000, 2000));
  ExpectTheCpusLosses("classify", "in/low_1.wav");
}

TEST_F(CudnnRecipeTest, Tagger) {
  WriteTagged(folder_, "in", /*one_hot=*/true);
  ExpectTheCpusLosses("tagger", "in/features/4.npy");
}

TEST_F(CudnnRecipeTest, Enhance) {
  WriteTakes(folder_, "in");
  ExpectTheCpusLosses("enhance", "in/far/500.wav in/near/500.wav");
}

TEST_F(CudnnRecipeTest, Autoencode) {
  WritePictures(folder_, "in");
  ExpectTheCpusLosses("autoencode", "in/small.png");
}

TEST_F(CudnnRecipeTest, Upscale) {
  WritePictures(folder_, "in");
  ExpectTheCpusLosses("upscale", "in/small.png", " --scale 2");
}

TEST_F(CudnnRecipeTest, Ocr) {
  WriteLines(folder_, "in");
  ExpectTheCpusLosses("ocr", "in/one.png");
}

TEST_F(CudnnRecipeTest, OcrWithGroups) {
  WriteLines(folder_, "in");
  ExpectTheCpusLosses("ocr", "in/one.png", " --groups 4");
}

TEST_F(CudnnRecipeTest, CharLm) {
  WriteTexts(folder_, "in");
  ExpectTheCpusLosses("charlm", "abc --length 5 --temperature 0");
}

TEST_F(CudnnRecipeTest, Transcribe) {
  for (const std::string text : {"go on", "no"}) {
    folder_.WriteWav("in/" + text + ".wav", Tone(440, 1600 * std::ssize(text)));
    folder_.Write("in/" + text + ".txt", text);
  }
  ExpectTheCpusLosses("transcribe", "in/no.wav");
}

TEST_F(CudnnRecipeTest, Tts) {
  WriteUtterances(folder_, "in");
  ExpectTheCpusLosses("tts", "'So low'");
}

}  // namespace
}  // namespace shapeline::testing
