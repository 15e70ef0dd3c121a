// Runs the programs of examples/.
#include <shapeline/testing/testing.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "sentencepiece_bytes.h"

namespace {

namespace slt = shapeline::testing;
using ::testing::AllOf;
using ::testing::HasSubstr;

class ExamplesTest : public ::testing::Test {
 protected:
  // Low tones and high ones, each in its folder and in a manifest.
  ExamplesTest() {
    std::string manifest = "audio,text\n";
    for (int i = 0; i < 40; ++i) {
      const std::string label = i % 2 == 0 ? "lo" : "hi";
      const std::string name = "clips/" + label + "/" += std::to_string(i);
      folder_.WriteWav(name + ".wav",
                       slt::Tone(i % 2 == 0 ? 300 : 3000, 3200 + 16 * i));
      manifest.append(name).append(".wav,").append(label) += '\n';
    }
    folder_.Write("clips.csv", manifest);
  }

  std::string Run(const std::string& command, bool succeeds = true) const {
    const std::string line = "cd '" + folder_.path() + "' && '" EXAMPLES "'/" +
                             command + " >out 2>&1";
    EXPECT_EQ(std::system(line.c_str()) == 0, succeeds) << folder_.Read("out");
    return folder_.Read("out");
  }

  // The number after each `word` of the output.
  std::vector<double> Figures(const std::string& command,
                              const std::string& word) const {
    std::istringstream out(Run(command));
    std::vector<double> figures;
    for (std::string found; out >> found;) {
      if (found == word) out >> figures.emplace_back();
    }
    return figures;
  }

  slt::TempFolder folder_;
};

TEST_F(ExamplesTest, FirstPipeline) {
  EXPECT_THAT(Run("first_pipeline clips"),
              AllOf(HasSubstr("[40, 24, 80]"), HasSubstr("of 40 rows")));
  EXPECT_THAT(Run("first_pipeline missing", /*succeeds=*/false),
              HasSubstr("no folder or file \"missing\""));
}

TEST_F(ExamplesTest, CustomOp) {
  EXPECT_EQ(Run("custom_op"), "x: f32[2, runs<=2]\n2 6 3 0 \n");
}

TEST_F(ExamplesTest, Generator) {
  EXPECT_THAT(Figures("generator", "accuracy"),
              ::testing::ElementsAre(::testing::Gt(0.95)));
}

TEST_F(ExamplesTest, RecipeTest) {
  EXPECT_THAT(Run("recipe_test"), HasSubstr("[  PASSED  ] 4 tests"));
}

TEST_F(ExamplesTest, SpeechCtc) {
  EXPECT_THAT(
      Run("speech_ctc clips.csv 300"),
      AllOf(HasSubstr("cer 0 after"),
            ::testing::ContainsRegex("clips/(lo/[0-9]+\tlo|hi/[0-9]+\thi)")));
}

TEST_F(ExamplesTest, LanguageModel) {
  folder_.Write("pieces.model", slt::SentencePieceBytes({"▁yes", "▁no"}));
  std::string lines;
  for (int i = 0; i < 500; ++i)
    lines += R"({"prompt": "yes no", "answer": "no"})"
             "\n";
  folder_.Write("a.jsonl", lines);
  folder_.Write("b.jsonl", lines);
  const std::string command =
      "language_model pieces.model cache a.jsonl b.jsonl";
  EXPECT_THAT(Run(command), AllOf(HasSubstr("labels: i64[8, 512]"),
                                  HasSubstr("tokens 5000\n")));
  EXPECT_FALSE(std::filesystem::is_empty(folder_ / "cache"));
  EXPECT_THAT(Run(command), HasSubstr("tokens 5000\n"));
}

TEST_F(ExamplesTest, Speakers) {
  std::string manifest = "audio,speaker\n";
  for (int i = 0; i < 40; i += 2) {
    for (const std::string& clip :
         {"lo/" + std::to_string(i), "hi/" + std::to_string(i + 1)}) {
      manifest.append("clips/").append(clip).append(".wav,").append(
          std::to_string(i / 4)) += '\n';
    }
  }
  folder_.Write("speakers.csv", manifest);
  EXPECT_THAT(Run("speakers speakers.csv clips/lo clips/hi"),
              AllOf(HasSubstr("audio: f32[16, 198, 80]"),
                    HasSubstr("mask: bool[16, 198]"), HasSubstr("clips 4")));
}

// Of four pitches, the first and the third are one speaker's.
TEST_F(ExamplesTest, Siamese) {
  const auto clip = [](int i) { return std::to_string(i) + ".wav,"; };
  for (int i = 0; i < 40; ++i) {
    folder_.WriteWav(std::to_string(i) + ".wav",
                     slt::Tone(300 + i % 4 * 900, 3200 + 16 * i));
  }
  const auto write = [&](const std::string& name, int first, int end) {
    std::string manifest = "first,second,same\n";
    for (int a = first; a < end; ++a) {
      for (int b = first; b < a; ++b) {
        manifest.append(clip(a)).append(clip(b)) +=
            a % 2 == b % 2 ? "1\n" : "0\n";
      }
    }
    folder_.Write(name, manifest);
  };
  write("train.csv", 0, 24);
  write("test.csv", 24, 40);
  EXPECT_THAT(Figures("siamese train.csv test.csv 6", "accuracy"),
              ::testing::ElementsAre(::testing::Lt(0.85), ::testing::Gt(0.95)));
}

// It learns to write numbers backwards, in letters.
TEST_F(ExamplesTest, EncoderDecoder) {
  std::string manifest = "source,target\n";
  for (int number = 0; number < 3000; ++number) {
    const std::string digits = std::to_string(number);
    std::string letters(digits.rbegin(), digits.rend());
    for (char& each : letters) each = static_cast<char>(each - '0' + 'a');
    manifest.append(digits).append(",").append(letters) += '\n';
  }
  folder_.Write("numbers.csv", manifest);
  EXPECT_THAT(Run("encoder_decoder numbers.csv 5 2718 314"),
              AllOf(HasSubstr("2718 -> ibhc\n"), HasSubstr("314 -> ebd\n")));
}

TEST_F(ExamplesTest, LibTorchLoop) {
  if (!std::filesystem::exists(EXAMPLES "/libtorch_loop")) {
    GTEST_SKIP() << "LibTorch was not found.";
  }
  const std::vector<double> losses = Figures("libtorch_loop clips", "loss");
  ASSERT_EQ(losses.size(), 5);
  EXPECT_LT(losses.back(), losses.front() / 10);
}

}  // namespace
