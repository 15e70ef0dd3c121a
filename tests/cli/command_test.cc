// What the command does for any recipe.
#include "tests/cli/command_fixture.h"

namespace shapeline::testing {
namespace {

class CommandTest : public CommandFixture {
 protected:
  // Low tones and high tones, of many lengths.
  CommandTest() {
    for (int i = 0; i < 24; ++i) {
      const std::string name = std::to_string(i) + ".wav";
      folder_.WriteWav("data/low/" + name, Tone(300 + i, 800 + 50 * i));
      folder_.WriteWav("data/high/" + name, Tone(3000 + i, 800 + 50 * i));
    }
  }

  Outcome Train(const std::string& options) const {
    return Shapeline("train classify --data data " + options);
  }
};

TEST_F(CommandTest, TrainsAndEndsWithJson) {
  const Outcome run = Train("--steps 30 --device cpu --json");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, AllOf(HasSubstr("LogMel"), HasSubstr("gru0: f32["),
                             HasSubstr("accuracy 1.0000")));
  EXPECT_THAT(run.err, AllOf(HasSubstr("100%  step 30"), Not(HasSubstr("\r"))));

  const Json result = run.LastLine();
  EXPECT_EQ(result["steps"], 30);
  EXPECT_EQ(result["device"], "cpu");
  EXPECT_EQ(result["metrics"]["accuracy"], 1);
  EXPECT_LT(result["train_loss"].get<double>(), 0.5);
  EXPECT_TRUE(result["seconds"].is_number());
}

TEST_F(CommandTest, TrainsADefaultLengthOrToTheFirstLimit) {
  EXPECT_EQ(Train("--json").LastLine()["steps"], 300);
  EXPECT_EQ(Train("--epochs 2 --steps 99 --json").LastLine()["epochs"], 2);
  EXPECT_EQ(Train("--minutes 1e-12 --json").LastLine()["steps"], 1);
}

TEST_F(CommandTest, ResultsFollowTheSeedAndNotTheThreads) {
  const auto loss = [&](const std::string& options) {
    return Train("--steps 4 --json " + options).LastLine()["metrics"]["loss"];
  };
  EXPECT_EQ(loss("--seed 1 --threads 1"), loss("--seed 1 --threads 3"));
  EXPECT_NE(loss("--seed 1"), loss("--seed 2"));
}

TEST_F(CommandTest, EvaluatesOnAGivenTestFolder) {
  folder_.WriteWav("test/low_1.wav", Tone(310, 1000));
  folder_.WriteWav("test/low_mislabelled.wav", Tone(3010, 1000));
  const Json result = Train("--test test --steps 30 --json").LastLine();
  EXPECT_EQ(result["test_records"], 2);
  EXPECT_EQ(result["metrics"]["accuracy"], 0.5);
}

TEST_F(CommandTest, SavesAndResumes) {
  ASSERT_EQ(Train("--steps 3 --out run --save-every 2").status, 0);
  EXPECT_THAT(folder_.Read("run/model.safetensors"), HasSubstr("gru0.weight"));
  const Outcome resumed = Train("--steps 5 --out run --json");
  EXPECT_THAT(resumed.err, HasSubstr("Resumed after step 3"));
  EXPECT_EQ(resumed.LastLine()["steps"], 5);

  for (int i = 0; i < 5; ++i) {
    folder_.WriteWav("data/low/new" + std::to_string(i) + ".wav",
                     Tone(300, 900));
  }
  const Outcome changed = Train("--steps 7 --out run");
  EXPECT_EQ(changed.status, 1);
  EXPECT_THAT(changed.err, HasSubstr("cannot resume"));
}

TEST_F(CommandTest, ExplainsWhatTrainingWillDo) {
  const Outcome explained = Shapeline("explain classify --data data --json");
  ASSERT_EQ(explained.status, 0) << explained.err;
  EXPECT_THAT(explained.out,
              AllOf(HasSubstr("BucketByLength"), HasSubstr("Gru(units=96)"),
                    HasSubstr("Padding"), HasSubstr("Peak memory")));

  const Json plan = explained.LastLine();
  const Json trained = Train("--epochs 1 --json").LastLine();
  EXPECT_EQ(plan["steps"], trained["steps"]);
  EXPECT_EQ(plan["test_records"], trained["test_records"]);
  EXPECT_EQ(plan["train_records"].get<int>() + plan["test_records"].get<int>(),
            48);
  EXPECT_GT(plan["peak_bytes"].get<int>(), 16 * plan["parameters"].get<int>());
}

TEST_F(CommandTest, StaysWithinItsPlanAndItsMemoryLimit) {
  const int64_t planned =
      Shapeline("explain classify --data data --json").LastLine()["peak_bytes"];
  const Json free = Train("--epochs 1 --json").LastLine();
  EXPECT_LE(free["peak_bytes"], planned);

  const int64_t limit = planned / 1024 - 100;
  const Json split =
      Train("--epochs 1 --json --memory-limit " + std::to_string(limit) + "KiB")
          .LastLine();
  EXPECT_LE(split["peak_bytes"], limit * 1024);
  EXPECT_NEAR(split["metrics"]["loss"], free["metrics"]["loss"], 1e-3);
  EXPECT_EQ(Train("--memory-limit 1KiB").status, 1);
}

TEST_F(CommandTest, ExplainCountsPadding) {
  // Of 11 and 31 frames, in one batch.
  folder_.WriteWav("two/a_1.wav", Tone(300, 1600));
  folder_.WriteWav("two/b_1.wav", Tone(300, 4800));
  const Json plan =
      Shapeline("explain classify --data two --test two --json").LastLine();
  EXPECT_DOUBLE_EQ(plan["padding"].get<double>(), 20.0 / 62);
}

TEST_F(CommandTest, ReportsConversions) {
  folder_.WriteWav("data/low/cd.wav", Tone(300, 8820),
                   {.rate = 44100, .channels = 2});
  EXPECT_THAT(Train("--steps 1").out, HasSubstr("1 files resampled"));
}

TEST_F(CommandTest, AMissingOrEmptyFolderIsBadData) {
  const Outcome missing = Shapeline("train classify --data nowhere --json");
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, HasSubstr("no folder or file \"nowhere\""));
  EXPECT_THAT(missing.LastLine()["error"].get<std::string>(),
              HasSubstr("nowhere"));

  folder_.Write("texts/notes.txt", "no audio here");
  const Outcome empty = Shapeline("explain classify --data texts");
  EXPECT_EQ(empty.status, 1);
  EXPECT_THAT(empty.err, AllOf(HasSubstr("texts"), HasSubstr("wav")));
}

TEST_F(CommandTest, ADamagedFileIsBadDataUnlessSkipped) {
  folder_.Write("data/low/broken.wav",
                folder_.Read("data/low/0.wav").substr(0, 30));
  const Outcome refused = Train("--steps 1");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err,
              AllOf(HasSubstr("broken.wav"), Not(HasSubstr("step 1"))));

  const Outcome skipped = Train("--steps 1 --skip-bad 1 --json");
  ASSERT_EQ(skipped.status, 0) << skipped.err;
  EXPECT_THAT(skipped.out, HasSubstr("broken.wav"));
  EXPECT_EQ(skipped.LastLine()["skipped"], 1);

  // The allowance is for both sets together.
  folder_.WriteWav("test/low/1.wav", Tone(300, 900));
  folder_.Write("test/low/2.wav", folder_.Read("data/low/broken.wav"));
  EXPECT_EQ(Train("--test test --steps 1 --skip-bad 1").status, 1);
}

TEST_F(CommandTest, BadUsageHasItsOwnStatus) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "subcommand"},
      {"train classify", "--data"},
      {"train juggle --data data", "classify"},
      {"train classify --data data --colour", "--colour"},
      {"train classify --data data --steps 0", "above 0"},
      {"train classify --data data --minutes nan", "above 0"},
      {"train classify --data data --seed -1", "whole number"},
      {"train classify --data data --save-every 5", "--out"},
      {"train classify --data data --device cuda:-1", "auto, cpu or cuda:N"},
      {"train classify --data data --device tpu", "auto, cpu or cuda:N"},
      {"train classify --data data --scale 2", "classify has no such option"},
      {"train classify --data data --memory-limit lots", "--memory-limit"},
      {"predict classify a.wav", "--from"},
      {"trian classify", "but found \"trian\"; did you mean train?"},
      {"train classify --data data --lr 0.001", "train has no option --lr\n"},
      {"train --lr=0.1 classify", "train has no option --lr\n"},
      {"train --lr 0.1 classify --data data", "train has no option --lr\n"},
      {"train classify --data data --epoch 3", "did you mean --epochs?"},
      {"--json scan data", "--json must come after scan"},
      {"train classify --data a b c", "unexpected argument \"b\""},
      {"train classify --data", "--data needs a value"},
      {"decode a.png a.npy --crop 3", "--crop needs 2 values"},
      {"train classify --data a --data b", "--data is given more than once"},
      {"scan data --threads 0", "from 1 to 1024, but found 0"},
      {"train ocr --data data --groups 3",
       "one of 1, 2, 4, 8, 16, but found 3"},
      {"scan data --disk-cache c --disk-cache-size 0", "a size above 0"},
      {"train transcribe --data data --maximize wer", "use --minimize wer"},
      {"train upscale --data data --minimize psnr", "use --maximize psnr"},
  };
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = Shapeline(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << arguments;
  }
}

TEST_F(CommandTest, HelpListsTheRecipes) {
  const Outcome help = Shapeline("train --help");
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, HasSubstr("classify: Audio clips"));
}

}  // namespace
}  // namespace shapeline::testing
