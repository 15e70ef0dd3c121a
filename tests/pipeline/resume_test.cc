#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

Dataset Bucketed(const std::vector<int>& lengths = {5, 1, 4, 2, 8, 3, 3, 7, 1,
                                                    6}) {
  return Sequences(lengths).Shuffle().BucketByLength(
      {.field = "x", .budget = 9});
}

TEST(Resume, LoadsNoConsumedRecord) {
  std::atomic<int64_t> lowest = kUnbounded;
  const Dataset data = FromFunction(4100, [&](int64_t i) {
                         lowest = std::min<int64_t>(lowest, i);
                         return i;
                       }).Batch(4);
  Loader loader = Unwrap(data.Open({.threads = 1}));
  const std::string saved = Unwrap(loader.Plan(0, 999)).state().Serialize();
  EXPECT_LT(saved.size(), 1024);
  ASSERT_THAT(loader.Resume(Unwrap(LoaderState::Parse(saved))), IsOk());
  EXPECT_EQ(NextKeys(loader).size(), 100);
  EXPECT_EQ(lowest, 4000);
  EXPECT_EQ(NextKeys(loader).size(), 4100);
  EXPECT_EQ(NextKeys(loader).size(), 4100);
}

TEST(Resume, SaysWhetherTheGraphOrTheDataChanged) {
  const LoaderState state =
      Unwrap(Unwrap(Bucketed().Open()).Plan(0, 2)).state();
  EXPECT_THAT(Unwrap(Bucketed().Take(99).Open()).Resume(state),
              FailsWith("the graph has changed"));
  Loader other_data = Unwrap(Bucketed({5, 1}).Open());
  EXPECT_THAT(other_data.Resume(state),
              FailsWith("the data has changed", "allow_changed_data"));
  EXPECT_THAT(other_data.Resume(state, {.allow_changed_data = true}), IsOk());
  EXPECT_EQ(NextKeys(other_data).size(), 2);

  const auto versioned = [](const char* version) {
    return Unwrap(
        Range(2)
            .Map("index", [](int64_t i) { return i; }, {.version = version})
            .Open());
  };
  EXPECT_THAT(versioned("1").Resume(versioned("1").state()), IsOk());
  EXPECT_THAT(versioned("2").Resume(versioned("1").state()),
              FailsWith("the graph has changed"));
}

TEST(LoaderState, RefusesDamageAndLaterVersions) {
  const LoaderState state = {1, 2, 3, 4, 5};
  std::string text = state.Serialize();
  EXPECT_EQ(Unwrap(LoaderState::Parse("\xEF\xBB\xBF" + text + "\r\n")), state);
  EXPECT_THAT(LoaderState::Parse(text.substr(0, text.size() - 1)),
              FailsWith("damaged"));
  EXPECT_THAT(LoaderState::Parse(text + text), FailsWith("more than one"));
  EXPECT_THAT(LoaderState::Parse(""), FailsWith("not a loader state"));
  text.replace(text.find("epoch=2"), 7, "epoch=3");
  EXPECT_THAT(LoaderState::Parse(text), FailsWith("damaged"));
  EXPECT_THAT(LoaderState::Parse("shapeline-loader-state 3 x"),
              FailsWith("version 3"));
}

// If this fails, states that users have saved no longer resume: fingerprints,
// hashes, permutations and bucketing are all part of the format.
TEST(LoaderState, OfVersion1StillResumes) {
  Loader loader = Unwrap(Bucketed().Open());
  ASSERT_THAT(loader.Resume(Unwrap(LoaderState::Parse(
                  "shapeline-loader-state 1 seed=7 epoch=3 consumed=2 "
                  "graph=75d00d79aa4d4c33 data=7c15bf1d07330537 "
                  "check=cd64690dbed23fd1"))),
              IsOk());
  EXPECT_THAT(NextKeys(loader),
              ElementsAre("7", "8", "1", "3", "0", "9", "6", "5"));
}

// Runs the test binary again. The states pass through a file, and the child
// writes the keys that follow each.
TEST(ResumeDeathTest, GoesOnInANewProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const TempFolder folder;
  setenv("SHAPELINE_TEST_FOLDER", folder.path().c_str(), /*overwrite=*/0);
  const std::string shared = std::getenv("SHAPELINE_TEST_FOLDER");
  std::vector<Strings> expected;
  if (shared == folder.path()) {
    Loader loader = Unwrap(Bucketed().Open({.seed = 7, .threads = 2}));
    std::string states = loader.state().Serialize() + '\n';
    expected.resize(1);
    for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
      for (const std::string& key : batch->keys()) {
        for (Strings& rest : expected) rest.push_back(key);
      }
      states += batch->state().Serialize() + '\n';
      expected.emplace_back();
    }
    expected.back() = NextKeys(loader);
    folder.Write("states", states);
  }
  const auto resume_each = [&] {
    std::ifstream states(shared + "/states");
    std::vector<Strings> found;
    for (std::string line; std::getline(states, line);) {
      Loader loader = Unwrap(Bucketed().Open({.threads = 4}));
      loader.Resume(Unwrap(LoaderState::Parse(line))).IgnoreError();
      found.push_back(NextKeys(loader));
    }
    std::ofstream(shared + "/keys") << ::testing::PrintToString(found);
    std::filesystem::remove(folder.path());
    std::_Exit(0);
  };
  EXPECT_EXIT(resume_each(), ::testing::ExitedWithCode(0), "");
  unsetenv("SHAPELINE_TEST_FOLDER");
  EXPECT_EQ(folder.Read("keys"), ::testing::PrintToString(expected));
}

}  // namespace
}  // namespace shapeline::testing
