// The command on several ranks.
#ifdef SHAPELINE_MPI_LAUNCH

#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/saved_model.h"
#include "tests/cli/command_fixture.h"
#include "tests/recipes/corpora.h"

namespace shapeline::testing {
namespace {

class MpirunTest : public CommandFixture {
 protected:
  Outcome On(int ranks, const std::string& arguments) const {
    return Shapeline(arguments + " --threads 1 --json",
                     "'" SHAPELINE_MPI_LAUNCH "' " + std::to_string(ranks));
  }

  // Of all the weights, on average.
  double Distance(const std::string& a, const std::string& b) const {
    const auto theirs = Unwrap(nn::ReadSavedModel(folder_ / b)).weights;
    const auto ours = Unwrap(nn::ReadSavedModel(folder_ / a)).weights;
    double sum = 0;
    double count = 0;
    for (const auto& [name, tensor] : ours) {
      const auto* x = reinterpret_cast<const float*>(tensor.ref().data);
      const auto* y =
          reinterpret_cast<const float*>(theirs.at(name).ref().data);
      for (int64_t i = 0; i < tensor.shape().elements(); ++i, ++count) {
        sum += std::abs(x[i] - y[i]);
      }
    }
    return sum / count;
  }
};

// The epoch has 5 steps, so the state is saved in the middle of its lanes.
TEST_F(MpirunTest, CharLmResumesFromTwoRanksOnThreeAsOnOne) {
  std::string text;
  Random random(2);
  while (text.size() < 11000) text += random.Below(2) == 0 ? "abba " : "cab ";
  folder_.Write("in/text.txt", text);
  const std::string job = "train charlm --data in --out ";
  ASSERT_EQ(Shapeline(job + "one --steps 3").status, 0);
  const Outcome two = On(2, job + "many --steps 3");
  ASSERT_EQ(two.status, 0) << two.err;
  EXPECT_LT(Distance("one", "many"), 1e-6);

  const Json one = Shapeline(job + "one --steps 8 --json").LastLine();
  const Outcome three = On(3, job + "many --steps 8");
  ASSERT_EQ(three.status, 0) << three.err;
  EXPECT_LT(Distance("one", "many"), 1e-6);
  EXPECT_EQ(three.LastLine()["ranks"], 3);
  EXPECT_NEAR(three.LastLine()["metrics"]["loss"], one["metrics"]["loss"],
              1e-5);
  EXPECT_EQ(three.out.find("Trained"), three.out.rfind("Trained"));
}

TEST_F(MpirunTest, ScoresTheWholeTestSetAndEndsOnTime) {
  WritePictures(folder_, "in");
  const std::string job = "train upscale --data in --test in ";
  const Outcome run = On(2, job + "--minutes 0.005");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.LastLine()["test_records"], 3);
  EXPECT_EQ(run.LastLine()["metrics"]["bicubic_psnr"],
            Shapeline(job + "--steps 1 --json")
                .LastLine()["metrics"]["bicubic_psnr"]);
}

// Only rank 0 takes the recipe's own metric, yet all must choose and stop
// alike.
TEST_F(MpirunTest, AllStopEarlyTogetherAndResume) {
  for (const std::string name : {"0.png", "1.png", "2.png"}) {
    const size_t size = size_t{70} * 80 * 3;
    folder_.WritePng("white/" + name, {70, 80, 3},
                     std::vector<uint8_t>(size, 255));
    folder_.WritePng("black/" + name, {70, 80, 3},
                     std::vector<uint8_t>(size, 0));
  }
  const std::string job =
      "train autoencode --data white --test black --out run --validate-every 1 "
      "--maximize psnr --steps 9 --patience ";
  ASSERT_EQ(On(2, job + "1").LastLine()["steps"], 1);
  const Outcome run = On(3, job + "3");
  ASSERT_EQ(run.status, 0) << run.err;
  const Json result = run.LastLine();
  EXPECT_EQ(result["steps"], 3);  // Each step brightens the output.
  EXPECT_EQ(result["best"]["step"], 0);
  EXPECT_EQ(result["best"]["metrics"]["psnr"], result["metrics"]["psnr"]);
}

TEST_F(MpirunTest, ARecordThatOneRankCannotLoadEndsAll) {
  WritePictures(folder_, "in");
  WritePictures(folder_, "test");
  // The second test batch, and so rank 1's, is damaged past its header.
  std::string bytes = folder_.Read("test/large.png");
  bytes[bytes.size() - 40] ^= 1;
  folder_.Write("test/large.png", bytes);
  const Outcome run = On(2, "train autoencode --data in --test test --steps 1");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, AllOf(HasSubstr("rank 1: "), HasSubstr("large.png")));
}

}  // namespace
}  // namespace shapeline::testing

#endif
