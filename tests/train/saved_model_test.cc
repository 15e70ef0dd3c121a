#include "shapeline/train/saved_model.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "fixtures.h"
#include "shapeline/ops/encode.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/internal/persist/safetensors.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::TempFolder;
using shapeline::testing::Unwrap;

std::map<std::string, std::vector<LayerPtr>> Portable() {
  return {
      {"gru", {Gru({.units = 40, .layers = 2, .bidirectional = true})}},
      {"lstm",
       {LayerNorm(), Lstm({.units = 72, .layers = 2, .projection = 20})}},
      {"conv",
       {Conv1D({.filters = 32, .kernel = 5, .dilation = 2}), ReLU(),
        Reshape({.keep = 1, .shape = {8, 4}}),
        Conv2D({.filters = 20, .kernel = 3, .stride = {1, 2}}),
        Reshape({.keep = 1})}},
  };
}

// scripts/check_saved_models.py names a folder, to load these into PyTorch.
TEST(SavedModelTest, PredictsWithoutItsCorpus) {
  const TempFolder temporary;
  const char* const kept = std::getenv("SHAPELINE_KEEP_MODELS");
  const Tensor x = Noise({23, 60, kWidth});
  const Batch sample = Unwrap(Batch::FromTensors({.fields = {{"x", x}}}));
  for (auto [name, layers] : Portable()) {
    const std::string out =
        (kept != nullptr ? kept : temporary.path()) + "/" + name;
    layers.push_back(Dense({.units = kWidth}));
    Loader loader = Unwrap(Records(40).Batch(8).Open());
    const Model model = Chain(layers, "x", loader.spec());
    Trainer trained = MakeTrainer(model, {Adam({.rate = 0.01})});
    Unwrap(trained.Fit(loader, {.epochs = 4, .out = out}));
    const Tensor output =
        Unwrap(trained.Predict(sample, model.output())).values;
    ASSERT_THAT(internal::WriteSafetensors(out + "/sample.safetensors",
                                           {{{"x", x}, {"output", output}}}),
                IsOk());

    for (const std::string& path : {out, out + "/model.safetensors"}) {
      const SavedModel saved = Unwrap(ReadSavedModel(path));
      const Model again = Chain(layers, "x", saved.spec);
      Trainer loaded = MakeTrainer(again);
      ASSERT_THAT(loaded.SetWeights(saved.weights), IsOk());
      EXPECT_EQ(ValuesOf(Unwrap(loaded.Predict(sample, again.output())).values),
                ValuesOf(output));
    }
  }
}

TEST(SavedModelTest, KeepsTheSpecVocabulariesAndMetadata) {
  const TempFolder folder;
  const Vocabulary words = Unwrap(
      Vocabulary::Create({"né", "a \"b\"\n", "\xff"}, {.unknown = true}));
  const Axis rows = Axis::Variable("batch", 1, 9);
  const Axis steps = Axis::Variable("steps", 2);
  const Spec spec = {
      .fields = {{"x", DType::kF32, {rows, steps, 3}, {}, {}, 8000, true, 77},
                 {"tags",
                  DType::kU8,
                  {rows, steps},
                  ValueRange{0, 4},
                  words,
                  0,
                  true,
                  77},
                 {"other", DType::kString, {rows, Axis::Padded("words", 5)}},
                 {"mask", DType::kBool, {rows, steps}},
                 {"half", DType::kF16, {rows}},
                 {"brain", DType::kBF16, {rows}}},
      .batched = true,
      .row_order = RowOrder::kContinuing};
  const std::vector<LayerPtr> layers = {Gru({.units = 4, .stateful = true})};
  ASSERT_THAT(
      MakeTrainer(Chain(layers, "tags", spec)).SaveWeights(folder / "file"),
      IsOk());
  const Spec saved = Unwrap(ReadSavedModel(folder / "file")).spec;
  EXPECT_EQ(saved.ToString(), spec.ToString());
  EXPECT_TRUE(saved.fields[1].vocabulary == words);
  EXPECT_TRUE(saved.fields[0].axes[1].SameAs(saved.fields[1].axes[1]));
  EXPECT_TRUE(saved.fields[2].axes[1].has_lengths());
  EXPECT_THAT(Chain(layers, "tags", saved), IsOk());

  // Of a run that has not ended.
  const std::map<std::string, std::string> metadata = {{"scale", "3"},
                                                       {"\xfe", "a\\\n"}};
  const std::atomic<bool> stop = true;
  Loader loader = Unwrap(Records(4).Batch(2).Open());
  Unwrap(MakeTrainer(Classifier())
             .Fit(loader, {.steps = 5,
                           .out = folder / "run",
                           .metadata = metadata,
                           .stop = &stop}));
  EXPECT_EQ(Unwrap(ReadSavedModel(folder / "run")).metadata, metadata);
}

TEST(SavedModelTest, RefusesWhatIsNoSoundModel) {
  const TempFolder folder;
  EXPECT_THAT(ReadSavedModel(folder.path()),
              FailsWith("cannot read", "model.safetensors"));
  ASSERT_THAT(internal::WriteSafetensors(folder / "bare", {}), IsOk());
  EXPECT_THAT(ReadSavedModel(folder / "bare"), FailsWith("no spec"));

  Trainer trainer = MakeTrainer(Classifier());
  ASSERT_THAT(trainer.SaveWeights(folder / "file"), IsOk());
  std::string bytes = folder.Read("file");
  bytes.back() ^= 1;
  folder.Write("file", bytes);
  EXPECT_THAT(ReadSavedModel(folder / "file"), FailsWith("damaged"));
  EXPECT_THAT(trainer.LoadWeights(folder / "file"), FailsWith("damaged"));
}

TEST(SavedModelTest, SafetensorsMayHaveNarrowFloatsAndNullMetadata) {
  const std::string header =
      R"({"__metadata__": null,
          "half": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]},
          "brain": {"dtype": "BF16", "shape": [1], "data_offsets": [4, 6]}})";
  const TempFolder folder;
  const internal::Safetensors file =
      Unwrap(internal::ReadSafetensors(folder.Write(
          "file", testing::BytesOf<uint64_t>({header.size()}) + header +
                      testing::BytesOf<uint16_t>({0x3E00, 0xC000, 0x4049}))));
  EXPECT_THAT((file.tensors.at("half").ref().As<float, 2>()),
              ::testing::ElementsAre(1.5, -2));
  EXPECT_THAT((file.tensors.at("brain").ref().As<float, 1>()),
              ::testing::ElementsAre(3.140625));
  EXPECT_TRUE(file.metadata.empty());
}

TEST(SavedModelTest, ACheckpointOfOtherTokensIsRefused) {
  const TempFolder folder;
  const auto fit = [&](const std::vector<std::string>& tokens) {
    const Dataset labels =
        FromVector(tokens, {.field = "label"})
            .Map("label", Encode(Unwrap(Vocabulary::Create(tokens))));
    Loader loader =
        Unwrap(Zip({Records(2).Select("x"), labels}).Batch(2).Open());
    return MakeTrainer(Classifier(loader.spec()))
        .Fit(loader, {.steps = 1, .out = folder.path()});
  };
  EXPECT_THAT(fit({"no", "yes"}), IsOk());
  EXPECT_THAT(fit({"yes", "no"}),
              FailsWith("\"label\" stand for other tokens"));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
