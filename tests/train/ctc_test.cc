#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "fixtures.h"
#include "shapeline/ops/encode.h"
#include "shapeline/ops/random_speed.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::FailsWith;
using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

// Records of `frames` frames of "x", and two tokens as "text".
Dataset Lines(const std::vector<int64_t>& frames,
              const std::vector<std::string>& texts, bool blank = true,
              const std::vector<std::string>& tokens = {"a", "b"},
              TokenUnit unit = TokenUnit::kCharacter) {
  std::vector<Array<float, kAny, kWidth>> xs;
  for (const int64_t count : frames) {
    Random random(count);
    for (float& value : xs.emplace_back(Shape{count, kWidth}).view()) {
      value = static_cast<float>(random.Normal());
    }
  }
  const Vocabulary letters =
      Unwrap(Vocabulary::Create(tokens, {.unit = unit, .blank = blank}));
  return Zip(
      {FromVector(xs, {.field = "x"}),
       FromVector(texts, {.field = "text"}).Map("text", Encode(letters))});
}

Model Reader(const Spec& spec, int64_t stride = 1, const CtcOptions& ctc = {}) {
  Model model(spec);
  model.Minimize(
      Ctc(ctc),
      model.Apply(Conv1D({.filters = 3, .kernel = 3, .stride = stride}),
                  model.Input("x")),
      model.Input("text"));
  return model;
}

TEST(CtcTest, ALabelTooLongForItsFramesIsRefusedBeforeStepOne) {
  const Loader loader =
      Unwrap(Lines({4, 4, 5, 2}, {"ab", "aa", "aa", "aba"}).Batch(2).Open());
  EXPECT_THAT(
      Trainer::Create(Reader(loader.spec(), 2), TestDevice(), loader),
      FailsWith("2 records", "Ctc at ctc_test.cc:",
                "record \"1\" has 2 frames, but needs 3 for its 2 labels",
                "record \"3\" has 1 frames, but needs 3",
                "set skip_bad (--skip-bad) to 2"));
  EXPECT_EQ(loader.report().batches, 0);
}

TEST(CtcTest, ASkippedRecordIsFillerAndCountsOnce) {
  Loader loader = Unwrap(Lines({4, 5, 2}, {"ab", "b", "aa"}).Batch(3).Open());
  Loader valid = Unwrap(Lines({4, 5}, {"ab", "b"}).Batch(2).Open());
  const Model model = Reader(loader.spec());
  EXPECT_THAT(MakeTrainer(model).Step(FirstBatch(loader)),
              FailsWith("needs 3"));

  Trainer skipping = MakeTrainer(model, {.skip_bad = 1});
  Trainer plain = MakeTrainer(model);
  Unwrap(skipping.Fit(loader, {.epochs = 3}));
  Unwrap(plain.Fit(valid, {.epochs = 3}));
  EXPECT_THAT(WeightsOf(skipping)["conv1d0.weight"],
              Pointwise(FloatNear(1e-6F), WeightsOf(plain)["conv1d0.weight"]));
  EXPECT_EQ(Unwrap(skipping.Evaluate(loader)).rows, 2);
  EXPECT_THAT(skipping.skipped(), ElementsAre(HasSubstr("record \"2\"")));
}

TEST(CtcTest, RandomLengthsAreCheckedAtTheirShortest) {
  const std::vector<std::vector<float>> audio = {std::vector<float>(100)};
  const std::vector<std::vector<int32_t>> text = {std::vector<int32_t>(27, 1)};
  const Loader loader = Unwrap(
      Zip({FromVector(audio, {.field = "x", .rate = 8000})
               .Map("x", RandomSpeed({.factors = {0.5, 0.8, 1, 1.25, 2}})),
           FromVector(text, {.field = "text"})})
          .Batch(1)
          .Open());
  ASSERT_GE(Unwrap(loader.Plan(0, 0)).lengths("x")[0], 53);
  Model model(loader.spec());
  const Value x = model.Apply(Reshape({.keep = 1}), model.Input("x"));
  model.Minimize(Ctc({.blank = 0}), model.Apply(Dense({.units = 2}), x),
                 model.Input("text"));
  EXPECT_THAT(MakeTrainer(model).Check(loader),
              FailsWith("has 50 frames, but needs 53", "worst case"));
}

TEST(CtcTest, NeedsABlankThatIsNoLabel) {
  const Loader loader = Unwrap(Lines({4}, {"ab"}, false).Batch(1).Open());
  EXPECT_THAT(Reader(loader.spec()), FailsWith(".blank = true"));
  EXPECT_THAT(Reader(loader.spec(), 1, {.blank = 3}), FailsWith(".units = 4"));
  EXPECT_THAT(MakeTrainer(Reader(loader.spec(), 1, {.blank = 1})).Check(loader),
              FailsWith("the blank, 1, among its labels"));
  EXPECT_THAT(MakeTrainer(Reader(loader.spec(), 1, {.blank = 2})).Check(loader),
              IsOk());
}

// The loss when all three classes are equally likely and no label repeats: the
// paths of L labels through T frames number (T + L) choose 2L.
double UniformLoss(double frames, double labels) {
  const double paths = std::lgamma(frames + labels + 1) -
                       std::lgamma(2 * labels + 1) -
                       std::lgamma(frames - labels + 1);
  return (frames * std::log(3) - paths) / labels;
}

TEST(CtcTest, LongTargetsTrain) {
  for (const int labels : {255, 256, 257, 1000}) {
    std::string text;
    for (int i = 0; i < labels; ++i) text += "ab"[i % 2];
    Loader loader = Unwrap(Lines({1500}, {text}).Batch(1).Open());
    Trainer trainer = MakeTrainer(Reader(loader.spec()), {Sgd()});
    ASSERT_THAT(
        trainer.SetWeights({{"conv1d0.weight", Tensor(DType::kF32, {3, 3, 3})},
                            {"conv1d0.bias", Tensor(DType::kF32, {3})}}),
        IsOk());
    const Batch batch = FirstBatch(loader);
    const double first = Unwrap(trainer.Step(batch));
    // Plain float32 sums of logarithms err by about 1e-5 over so many frames.
    EXPECT_NEAR(first, UniformLoss(1500, labels), 2e-4) << labels;
    EXPECT_LT(Unwrap(trainer.Step(batch)), first) << labels;
  }
}

TEST(CtcTest, DecodesGreedilyAndCountsEdits) {
  // The likeliest classes are 1 1 0 1 2 2, and 0 2 before the padding.
  Array<float, 2, 6, 3> x({2, 6, 3});
  const std::vector<int> likeliest = {1, 1, 0, 1, 2, 2, 0, 2, 1, 1, 1, 1};
  for (int i = 0; i < 12; ++i) x(i / 6, i % 6, likeliest[i]) = 1;
  EXPECT_THAT(Unwrap(CtcGreedyDecode({x.tensor(), {6, 2}, {}}, 0)),
              ElementsAre(ElementsAre(1, 1, 2), ElementsAre(2)));
  EXPECT_THAT(CtcGreedyDecode({x.tensor(), {7, 2}, {}}, 0),
              FailsWith("[7, 2]"));
  EXPECT_THAT(CtcGreedyDecode({x.tensor(), {6, 2}, {}}, 3), FailsWith("blank"));

  // With a bias for "a" alone, each row reads "a": 0, 1, 3 and 1 edits.
  Loader loader =
      Unwrap(Lines({4, 3, 6, 2}, {"a", "ba", "bbb", ""}).Batch(3).Open());
  Trainer trainer = MakeTrainer(Reader(loader.spec()));
  ASSERT_THAT(
      trainer.SetWeights({{"conv1d0.weight", Tensor(DType::kF32, {3, 3, 3})},
                          {"conv1d0.bias", FloatTensor({3}, {0, 1, 0})}}),
      IsOk());
  EXPECT_DOUBLE_EQ(Unwrap(trainer.Evaluate(loader)).metrics["cer"], 5.0 / 6);
  EXPECT_FALSE(Unwrap(trainer.Evaluate(loader)).metrics.contains("wer"));
}

TEST(CtcTest, CountsWordErrorsWhereTheTokensSpellWords) {
  // Each row reads the first token alone. The last batch has a filler row.
  const auto measure = [](const std::vector<std::string>& tokens,
                          TokenUnit unit,
                          const std::vector<std::string>& texts) {
    Loader loader =
        Unwrap(Lines({9, 8, 9}, texts, true, tokens, unit).Batch(2).Open());
    Trainer trainer = MakeTrainer(Reader(loader.spec()));
    EXPECT_THAT(
        trainer.SetWeights({{"conv1d0.weight", Tensor(DType::kF32, {3, 3, 3})},
                            {"conv1d0.bias", FloatTensor({3}, {0, 1, 0})}}),
        IsOk());
    auto metrics = Unwrap(trainer.Evaluate(loader)).metrics;
    return std::pair(metrics["cer"], metrics["wer"]);
  };
  EXPECT_EQ(measure({"a", " "}, TokenUnit::kCharacter, {"a ", "aa a", "aaa"}),
            std::pair(6.0 / 9, 2.0 / 4));
  EXPECT_EQ(measure({"go", "on"}, TokenUnit::kWord, {"go", "go on", "on on"}),
            std::pair(3.0 / 5, 3.0 / 5));
  EXPECT_EQ(measure({"▁go", "ne"}, TokenUnit::kWord,
                    {"▁go", "▁go ne ▁go", "▁go ne ne"}),
            std::pair(4.0 / 7, 2.0 / 4));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
