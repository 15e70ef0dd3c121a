#include <stdexcept>
#include <thread>

#include "shapeline/io/list_files.h"
#include "shapeline/ops/fit_vocabulary.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

class OpenProgressTest : public ::testing::Test {
 protected:
  LoaderOptions Listening(int threads) {
    return {.threads = threads,
            .progress = [this, caller = std::this_thread::get_id()](
                            const OpenProgress& progress) {
              EXPECT_EQ(std::this_thread::get_id(), caller);
              heard_.push_back(progress);
            }};
  }

  // The `done` of each call about a stage.
  std::vector<int64_t> Done(const std::string& stage, int64_t total) const {
    std::vector<int64_t> done;
    for (const OpenProgress& progress : heard_) {
      if (progress.stage.starts_with(stage) && progress.total == total) {
        done.push_back(progress.done);
      }
    }
    return done;
  }

  static Dataset Measured() {
    return Range(1000).Filter("index", [](int64_t i) { return i > 0; });
  }

  std::vector<OpenProgress> heard_;
};

TEST_F(OpenProgressTest, CountsFilesAsTheyAreListed) {
  const TempFolder folder;
  for (int i = 0; i < 1100; ++i) folder.Write(std::to_string(i), "");
  ASSERT_THAT(ListFiles(folder.path()).Open(Listening(2)), IsOk());
  EXPECT_THAT(Done("ListFiles", 0), ElementsAre(1024));
  EXPECT_THAT(Done("ListFiles", 1100), ElementsAre(1100));
}

TEST_F(OpenProgressTest, RisesToTheTotalOnTheCallersThread) {
  ASSERT_THAT(Measured().Open(Listening(4)), IsOk());
  EXPECT_THAT(Done("Filter", 1000), ::testing::Contains(1000));
  heard_.clear();
  ASSERT_THAT(Measured().Open(Listening(1)), IsOk());
  std::vector<int64_t> pass = Done("Filter", 1000);
  pass.erase(std::ranges::find(pass, 1000), pass.end());
  EXPECT_GT(pass.size(), 50);
  EXPECT_TRUE(std::ranges::is_sorted(pass));
}

TEST_F(OpenProgressTest, FollowsTheFittingOfAVocabulary) {
  ASSERT_THAT(FitVocabulary(FromVector(Strings(130, "a")), "value",
                            {.loader = Listening(2)}),
              IsOk());
  EXPECT_THAT(Done("FitVocabulary", 3), ElementsAre(1, 2, 3));
}

TEST_F(OpenProgressTest, AnExceptionEndsOpen) {
  const auto cancel = [](const OpenProgress&) {
    throw std::runtime_error("cancelled");
  };
  for (const int threads : {1, 4}) {
    EXPECT_THAT(Measured().Open({.threads = threads, .progress = cancel}),
                FailsWith("cancelled"));
  }
}

}  // namespace
}  // namespace shapeline::testing
