// Loading a part of a file's weights, for fine-tuning.
#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "fixtures.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/saved_model.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::BytesOf;
using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::TempFolder;
using shapeline::testing::Unwrap;
using ::testing::ElementsAre;

class LoadWeightsTest : public ::testing::Test {
 protected:
  static Trainer WithSeed(uint64_t seed) {
    return MakeTrainer(Chain({MeanOverTime(), Dense({.units = 1}),
                              Dense({.units = kClasses})}),
                       {.seed = seed});
  }

  // As PyTorch saves a larger model. The last tensor is a sparse 64 GiB.
  std::string ForeignFile() const {
    const std::string header = R"({"__metadata__": {"format": "pt"},
"net.fc.weight": {"dtype": "F16", "shape": [1, 3], "data_offsets": [0, 6]},
"net.fc.bias": {"dtype": "BF16", "shape": [1], "data_offsets": [6, 8]},
"net.nan.bias": {"dtype": "F16", "shape": [1], "data_offsets": [8, 10]},
"net.count.bias": {"dtype": "I16", "shape": [1], "data_offsets": [10, 12]},
"table": {"dtype": "F32", "shape": [17179869184],
          "data_offsets": [12, 68719476748]}})";
    std::string path = folder_.Write(
        "foreign",
        BytesOf<uint64_t>({header.size()}) + header +
            BytesOf<uint16_t>({0x3E00, 0xC000, 0, 0x4049, 0x7E00, 7}));
    std::filesystem::resize_file(
        path, std::filesystem::file_size(path) + (uint64_t{64} << 30));
    return path;
  }

  const TempFolder folder_;
  Trainer trainer_ = WithSeed(1);
  const WeightValues before_ = WeightsOf(trainer_);
};

TEST_F(LoadWeightsTest, TakesRenamedLayersOfAForeignFileAndListsTheRest) {
  const LoadWeightsReport report = Unwrap(trainer_.LoadWeights(
      ForeignFile(), {.rename = {{"net.", "other."}, {"net.fc.", "dense0."}},
                      .skip = {"dense1.bias"},
                      .allow_missing = true}));
  EXPECT_EQ(report.ToString(),
            "2 loaded: \"dense0.bias\", \"dense0.weight\"\n"
            "1 skipped: \"dense1.bias\"\n"
            "1 missing: \"dense1.weight\"\n"
            "3 unused: \"net.count.bias\", \"net.nan.bias\", \"table\"\n");
  WeightValues expected = before_;
  expected["dense0.weight"] = {1.5, -2, 0};
  expected["dense0.bias"] = {3.140625};
  EXPECT_EQ(WeightsOf(trainer_), expected);
}

TEST_F(LoadWeightsTest, RefusesWhatDoesNotFitAndChangesNothing) {
  const std::string path = ForeignFile();
  const std::pair<LoadWeightsOptions, const char*> cases[] = {
      {{}, "it lacks \"dense0.bias\""},
      {{.allow_missing = true}, "nothing would be loaded"},
      {{.rename = {{"net.fc.", "dense0."}}}, "it lacks \"dense1.bias\""},
      {{.rename = {{"fc.", "dense0."}}}, "no name in the file starts with"},
      {{.only = {"gru"}}, "no name in the model starts with \"gru\""},
      {{.skip = {"gru"}}, "no name in the model starts with \"gru\""},
      {{.rename = {{"net.fc.", "dense1."}}}, "the model's \"dense1.bias\" is"},
      {{.rename = {{"net.nan.", "dense0."}}}, "not finite"},
      {{.rename = {{"net.count.", "dense0."}}}, "I16"},
      {{.rename = {{"net.fc.", "dense0."}, {"net.nan.", "dense0."}}},
       "both \"net.fc.bias\" and \"net.nan.bias\""}};
  for (const auto& [options, message] : cases)
    EXPECT_THAT(trainer_.LoadWeights(path, options), FailsWith(path, message));
  EXPECT_EQ(WeightsOf(trainer_), before_);
}

TEST_F(LoadWeightsTest, TakesOurOwnFilesAndFolders) {
  Trainer source = WithSeed(2);
  Loader loader = Unwrap(Records(4).Batch(2).Open());
  Unwrap(source.Fit(loader, {.steps = 1, .out = folder_ / "run"}));
  ASSERT_THAT(
      source.SaveWeights(folder_ / "file", {.metadata = {{"by", "me"}}}),
      IsOk());
  EXPECT_EQ(Unwrap(ReadSavedModel(folder_ / "file")).metadata.at("by"), "me");
  WeightValues expected = before_;
  for (const char* name : {"dense0.weight", "dense0.bias"})
    expected[name] = WeightsOf(source)[name];
  for (const char* name : {"run", "run/checkpoint.safetensors", "file"}) {
    Trainer ours = WithSeed(1);
    EXPECT_THAT(
        Unwrap(ours.LoadWeights(folder_ / name, {.only = {"dense0."}})).unused,
        ElementsAre("dense1.bias", "dense1.weight"));
    EXPECT_EQ(WeightsOf(ours), expected) << name;
  }

  std::string bytes = folder_.Read("file");
  bytes.back() ^= 1;
  EXPECT_THAT(trainer_.LoadWeights(folder_.Write("file", bytes), {}),
              FailsWith("damaged"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
