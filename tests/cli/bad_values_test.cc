// `scan --deep`, `train` and `predict` name the file that has NaN or huge
// values.
#include <sndfile.h>

#include <limits>

#include "absl/strings/str_replace.h"
#include "tests/cli/command_fixture.h"
#include "tests/io/sample_files.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

class BadValueCommands : public CommandFixture {
 protected:
  void ExpectNamed(const std::string& arguments, const std::string& file,
                   const std::string& cause) const {
    const Outcome outcome = Shapeline(arguments);
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_THAT(outcome.out + outcome.err,
                AllOf(HasSubstr(file), HasSubstr(cause)))
        << arguments;
  }

  Json Succeed(const std::string& arguments) const {
    const Outcome outcome = Shapeline(arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << arguments << '\n' << outcome.err;
    return outcome.LastLine();
  }

  void WriteFloats(const std::string& name,
                   const std::vector<float>& samples) const {
    folder_.Write(name, AudioBytes(SF_FORMAT_WAV | SF_FORMAT_FLOAT, samples));
  }
};

TEST_F(BadValueCommands, NameAnArrayWithNan) {
  WriteTagged(folder_, "data", false);
  std::vector<float> features(16);
  features[13] = std::numeric_limits<float>::quiet_NaN();
  folder_.WriteNpy("data/features/4.npy", {4, 4}, features);
  const std::string train =
      "train tagger --data data --test data --epochs 2 --device cpu";
  Succeed("scan data");
  ExpectNamed("scan data --deep --allow-large-values", "features/4.npy",
              "NaN at [3, 1]");
  ExpectNamed(train, "features/4.npy", "1 bad record");
  const Json run = Succeed(train + " --skip-bad 1 --out run");
  EXPECT_EQ(run["test_records"], 5);
  EXPECT_EQ(run["skipped"], 1);
  ExpectNamed("predict tagger --from run data/features/4.npy", "features/4.npy",
              "NaN");

  features[13] = 1e30F;
  folder_.WriteNpy("data/features/4.npy", {4, 4}, features);
  for (const char* command :
       {"scan data --deep", "predict tagger --from run data/features/4.npy"}) {
    ExpectNamed(command, "features/4.npy", "--allow-large-values");
    Succeed(std::string(command) + " --allow-large-values");
  }
}

TEST_F(BadValueCommands, LeaveOutStepsWithoutALabel) {
  WriteTagged(folder_, "data", /*one_hot=*/false);
  folder_.WriteNpy("data/labels/4.npy", {4},
                   std::vector<int64_t>{0, -100, -100, 0});
  const std::string train =
      "train tagger --data data --test data --steps 40 --device cpu";
  const Json run = Succeed(train);
  EXPECT_EQ(run["test_records"], 6);
  EXPECT_EQ(run["metrics"]["accuracy"], 1);

  folder_.WriteNpy("data/labels/5.npy", {5},
                   std::vector<int64_t>{0, 1, -1, 0, 1});
  ExpectNamed(train, "labels/5.npy", "nor the ignored id, -100");
}

TEST_F(BadValueCommands, NameAFloatWavAtTheScaleOfIntegers) {
  std::vector<float> loud = Tone(300, 10100);
  folder_.WriteWav("data/clean/1.wav", Tone(300, 500));
  WriteFloats("data/noisy/1.wav", Tone(310, 500));
  folder_.WriteWav("data/clean/2.wav", loud);
  for (float& sample : loud) sample *= 32768;
  WriteFloats("data/noisy/2.wav", loud);
  const std::string train =
      "train enhance --data data --test data --steps 1 --device cpu";
  ExpectNamed("scan data --deep", "noisy/2.wav", "times full scale");
  ExpectNamed(train, "noisy/2.wav", "use --skip-bad 1 ");
  EXPECT_GT(Succeed(train + " --allow-large-values")["train_loss"], 1e6);
  const Json run = Succeed(train + " --skip-bad 1 --out run");
  EXPECT_LT(run["metrics"]["loss"], 100);
  EXPECT_LT(run["metrics"]["snr_gain_db"], 20);
  EXPECT_THAT(folder_.Read("out"), HasSubstr("2 records from these files"));
  ExpectNamed("predict enhance --from run data/noisy/2.wav", "noisy/2.wav",
              "--allow-large-values");
}

TEST_F(BadValueCommands, AdviseOneCountForAllBatchesAndBothParts) {
  for (const std::string take : {"train/{}/1", "train/{}/2", "train/{}/3",
                                 "train/{}/4", "test/{}/1", "test/{}/2"}) {
    std::vector<float> samples = Tone(300, 50000);
    folder_.WriteWav(
        "data/" + absl::StrReplaceAll(take, {{"{}", "clean"}}) + ".wav",
        samples);
    if (take.back() % 2 == 0) samples[45000] = 1e30F;
    WriteFloats("data/" + absl::StrReplaceAll(take, {{"{}", "noisy"}}) + ".wav",
                samples);
  }
  folder_.WriteWav("data/train/clean/alone.wav", Tone(300, 500));
  const std::string train = "train enhance --data data --epochs 1 --device cpu";
  ExpectNamed(train + " --skip-bad 1", "test/noisy/2.wav", "use --skip-bad 4 ");
  EXPECT_EQ(Succeed(train + " --skip-bad 4")["skipped"], 4);
}

TEST_F(BadValueCommands, NameARecordingWithOneHugeSample) {
  for (const std::string name : {"1.wav", "2.wav"}) {
    folder_.WriteWav("data/low/" + name, Tone(300, 2000));
    folder_.WriteWav("data/high/" + name, Tone(3000, 2000));
  }
  std::vector<float> samples = Tone(300, 2000);
  samples[1000] = 1e30F;
  WriteFloats("data/low/3.wav", samples);
  const std::string train =
      "train classify --data data --test data --epochs 1 --device cpu";
  ExpectNamed("scan data --deep", "low/3.wav", "1e+30 at [1000, 0]");
  ExpectNamed(train, "low/3.wav", "--skip-bad");
  EXPECT_EQ(Succeed(train + " --skip-bad 1 --out run")["test_records"], 4);
  ExpectNamed("predict classify --from run data/low/3.wav", "low/3.wav",
              "1e+30");
}

}  // namespace
}  // namespace shapeline::testing
