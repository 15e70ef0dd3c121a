// Validation, fine-tuning, and what can go wrong with a run's folder.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "tests/cli/command_fixture.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

class RunsTest : public CommandFixture {
 protected:
  // "swapped" has the wrong labels, so on it training only makes things worse.
  RunsTest() {
    for (int i = 0; i < 4; ++i) {
      const std::string name = std::to_string(i) + ".wav";
      folder_.WriteWav("data/low/" + name, Tone(300 + i, 800 + 50 * i));
      folder_.WriteWav("data/high/" + name, Tone(3000 + i, 800 + 50 * i));
    }
    for (const auto& [path, pitch] :
         {std::pair{"test/low/a.wav", 310}, std::pair{"test/high/a.wav", 3010},
          std::pair{"swapped/low/a.wav", 3010},
          std::pair{"swapped/high/a.wav", 310}}) {
      folder_.WriteWav(path, Tone(pitch, 900));
    }
  }

  Outcome Train(const std::string& options,
                const std::string& launcher = "") const {
    return Shapeline(
        "train classify --data data --test test --device cpu --json " + options,
        launcher);
  }

  std::vector<int> ValidatedSteps() const {
    std::vector<int> steps;
    std::istringstream lines(folder_.Read("run/metrics.jsonl"));
    for (std::string text; std::getline(lines, text);) {
      const Json line = Json::parse(text);
      if (line.contains("validation")) steps.push_back(line["step"]);
    }
    return steps;
  }
};

TEST_F(RunsTest, ValidatesAndShowsBothCurvesAcrossAResume) {
  const std::string flags = " --validate-every 2 --maximize accuracy --out run";
  ASSERT_EQ(Train("--steps 3" + flags).status, 0);
  const Outcome run = Train("--steps 6" + flags);
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, HasSubstr("Validation after step 4: accuracy"));
  EXPECT_THAT(run.out, AllOf(HasSubstr("Best model: after step"),
                             HasSubstr("Validated on: the test data")));
  EXPECT_EQ(run.LastLine()["best"]["metrics"], run.LastLine()["metrics"]);
  EXPECT_THAT(ValidatedSteps(), ::testing::ElementsAre(0, 2, 3, 4, 6));
  EXPECT_THAT(
      folder_.Read("run/report.html"),
      AllOf(HasSubstr("Validation accuracy"),
            ::testing::ContainsRegex("\"curve\" points=\"([0-9.,]+ ){6}\""),
            ::testing::ContainsRegex(
                "\"curve validation\" points=\"([0-9.,]+ ){5}\"")));

  const Outcome without = Train("--steps 7 --out run");
  EXPECT_EQ(without.status, 1);
  EXPECT_THAT(without.err, HasSubstr("add --validate"));
  std::filesystem::remove(folder_ / "run/checkpoint.safetensors");
  ASSERT_EQ(Train("--steps 1" + flags).status, 0);
  EXPECT_THAT(ValidatedSteps(), ::testing::ElementsAre(0, 1));
}

TEST_F(RunsTest, StopsEarlyOnDataOfItsOwn) {
  const Outcome run = Train("--steps 50 --validation swapped --patience 2");
  ASSERT_EQ(run.status, 0) << run.err;
  const Json result = run.LastLine();
  EXPECT_TRUE(result["stopped_early"]);
  EXPECT_EQ(result["steps"], result["best"]["step"].get<int>() + 2);
  EXPECT_THAT(run.out, HasSubstr("no better loss in 2 validations"));
  EXPECT_THAT(run.out, Not(HasSubstr("also uses")));

  EXPECT_THAT(Train("--steps 1 --validation data").out,
              HasSubstr("training also uses 8 validation files"));
  EXPECT_THAT(Train("--steps 1 --validation nowhere").err,
              HasSubstr("cannot use --validation"));
}

// Each record has a letter of its own, so the held-out tenth changes the
// tokens.
TEST_F(RunsTest, ValidationDataGetsTheVocabularyOfTraining) {
  const auto write = [&](const std::string& name, const std::string& text) {
    folder_.WriteWav(name + ".wav", Tone(440, 1600));
    folder_.Write(name + ".txt", text);
  };
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    write(std::string("speech/") + letter, {letter});
  }
  write("other/one", "a b");
  const Outcome run = Shapeline(
      "train transcribe --data speech --validation other --minimize wer "
      "--steps 1 --json");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_GT(run.LastLine()["best"]["metrics"]["wer"], 0);
}

TEST_F(RunsTest, ARecipesOwnMetricCanChooseTheModel) {
  WritePictures(folder_, "in");
  const std::string job = "train autoencode --data in --test in --json ";
  const Json result = Shapeline(job + "--steps 1 --maximize psnr").LastLine();
  EXPECT_EQ(result["best"]["metrics"]["psnr"], result["metrics"]["psnr"]);
  EXPECT_THAT(Shapeline(job + "--minimize wer").err,
              AllOf(HasSubstr("no metric \"wer\""), HasSubstr("\"psnr\""),
                    Not(HasSubstr("step 1"))));
}

TEST_F(RunsTest, FineTunesOnOtherClasses) {
  ASSERT_EQ(Train("--steps 1 --out base").status, 0);
  folder_.WriteWav("data/middle/0.wav", Tone(1000, 900));
  EXPECT_THAT(Train("--steps 1 --init-from base").err,
              AllOf(HasSubstr("\"dense0.bias\""), HasSubstr("--init-skip")));
  const Outcome run = Train("--steps 1 --init-from base --init-skip dense0.");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, AllOf(HasSubstr("6 loaded"), HasSubstr("2 skipped")));
}

TEST_F(RunsTest, FineTuningSaysHowTheDataDiffers) {
  ASSERT_EQ(Train("--steps 1 --out base").status, 0);
  for (const std::string part : {"data", "test"}) {
    std::filesystem::rename(folder_ / (part + "/low"),
                            folder_ / (part + "/deep"));
  }
  EXPECT_THAT(
      Train("--steps 1 --init-from base").err,
      HasSubstr("warning: the ids of \"label\" stand for other tokens"));
  folder_.WriteWav("data/middle/0.wav", Tone(1000, 900));
  EXPECT_THAT(
      Train("--steps 1 --init-from base").err,
      AllOf(HasSubstr("--init-skip"), HasSubstr("for 3 tokens here, and 2")));
}

TEST_F(RunsTest, PredictAdvisesNoFlagThatItLacks) {
  ASSERT_EQ(Train("--steps 1 --out base").status, 0);
  EXPECT_THAT(
      Shapeline("predict classify --from base data").err,
      AllOf(HasSubstr("not a regular file"), Not(HasSubstr("--skip-bad"))));
}

TEST_F(RunsTest, ARerunSaysWhatItDoes) {
  ASSERT_EQ(Train("--steps 2 --out run --save-every 1").status, 0);
  const Outcome seeded = Train("--steps 2 --out run --seed 7");
  EXPECT_THAT(seeded.err,
              AllOf(HasSubstr("seed, 0, and not with 7"),
                    HasSubstr("nothing was trained; raise --steps")));
  EXPECT_TRUE(seeded.LastLine()["already_finished"]);

  folder_.Write("run/checkpoint.safetensors", "damaged");
  const Outcome predicted =
      Shapeline("predict classify --from run test/low/a.wav");
  EXPECT_EQ(predicted.status, 0);
  EXPECT_THAT(predicted.err, HasSubstr("model.safetensors\" instead"));

  folder_.WriteWav("data/low/new.wav", Tone(300, 900));
  EXPECT_THAT(Train("--steps 3 --out run").err,
              HasSubstr("add --allow-changed-data"));
  const Outcome changed = Train("--steps 3 --out run --allow-changed-data");
  ASSERT_EQ(changed.status, 0) << changed.err;
  EXPECT_THAT(changed.err, AllOf(HasSubstr("previous.safetensors\" instead"),
                                 HasSubstr("the data has changed"),
                                 HasSubstr("Resumed after step 2")));
}

TEST_F(RunsTest, ARefusedResumeNamesTheFlagThatChanged) {
  WritePictures(folder_, "in");
  const std::string job = "train upscale --data in --steps 1 --out run ";
  ASSERT_EQ(Shapeline(job + "--scale 2 --test in/").status, 0);
  EXPECT_THAT(
      Shapeline(job + "--scale 4 --test in").err,
      AllOf(HasSubstr("with --scale 2, but this command has --scale 4."),
            HasSubstr("another model, which has {"), Not(HasSubstr("ReLU"))));
  EXPECT_THAT(
      Shapeline(job + "--scale 2").err,
      AllOf(HasSubstr("with --test \"in\", but this command lacks that."),
            HasSubstr("another --out): the graph has changed")));
  EXPECT_THAT(Train("--steps 1 --out run").err,
              HasSubstr("started with the recipe upscale."));
}

// docs/command.md gives this way to score a saved model.
TEST_F(RunsTest, ValidationAfterStepZeroScoresTheInitialWeights) {
  const Json trained = Train("--steps 3 --out base").LastLine()["metrics"];
  ASSERT_EQ(
      Train("--steps 1 --init-from base --validation test --out run").status,
      0);
  std::istringstream lines(folder_.Read("run/metrics.jsonl"));
  Json first;
  for (std::string text; first.is_null() && std::getline(lines, text);)
    first = Json::parse(text).value("validation", Json());
  EXPECT_EQ(first, trained);
}

TEST_F(RunsTest, RefusesAFolderThatAnotherRunStillWritesIn) {
  const int log =
      open(folder_.Write("run/metrics.jsonl", "").c_str(), O_RDWR | O_CLOEXEC);
  ASSERT_EQ(flock(log, LOCK_EX), 0);
  const Outcome second = Train("--steps 1 --out run");
  close(log);
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("another run is using \"run\""));
  EXPECT_EQ(folder_.Read("run/metrics.jsonl"), "");
}

TEST_F(RunsTest, RefusesTasksThatWouldTrainSeparateCopies) {
  for (const std::string variables :
       {"SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2", "RANK=0 WORLD_SIZE=2"}) {
    const Outcome run = Train("--steps 1", "env " + variables);
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, AllOf(HasSubstr("started 2 tasks"),
                               HasSubstr("--single-process")));
  }
  EXPECT_EQ(
      Train("--steps 1 --single-process", "env RANK=0 WORLD_SIZE=2").status, 0);
  EXPECT_EQ(Train("--steps 1",
                  "env SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_NTASKS=2")
                .status,
            0);
}

}  // namespace
}  // namespace shapeline::testing
