// Each case has a twin in scripts/make_train_references.py, whose results are
// in references/.
#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "custom_parts.h"
#include "fixtures.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/internal/persist/safetensors.h"

namespace shapeline::nn::fixtures {
namespace {

using shapeline::testing::IsOk;
using shapeline::testing::Unwrap;
using ::testing::FloatNear;
using ::testing::Pointwise;

using Tensors = std::map<std::string, Tensor>;

constexpr float kReferenceTolerance = 2e-5F;

// $SHAPELINE_REFERENCES is for tests that run away from their source.
std::string ReferenceFolder() {
  const char* const given = std::getenv("SHAPELINE_REFERENCES");
  return given != nullptr ? given : SHAPELINE_REFERENCES;
}

class Reference {
 public:
  explicit Reference(const std::string& name)
      : tensors_(Unwrap(internal::ReadSafetensors(ReferenceFolder() + "/" +
                                                  name + ".safetensors"))
                     .tensors) {}

  // The tensors whose names start so, under the rest of their names.
  Tensors Under(const std::string& prefix) const {
    Tensors found;
    for (const auto& [name, tensor] : tensors_) {
      if (name.starts_with(prefix)) found[name.substr(prefix.size())] = tensor;
    }
    return found;
  }

  Dataset Data() const {
    std::vector<Dataset> fields;
    for (const std::string name : {"x", "keys", "target", "mask"}) {
      for (const bool ids : {false, true}) {
        const Tensors records = Under((ids ? "ids/" : "floats/") + name + "/");
        if (!records.empty()) fields.push_back(Field(name, records, ids));
      }
    }
    return Zip(fields);
  }

 private:
  // Axes on which the records differ are variables.
  static Dataset Field(const std::string& name, const Tensors& stored,
                       bool ids) {
    std::vector<Tensor> records;
    Shape extents = stored.begin()->second.shape();
    for (const auto& [index, values] : stored) {
      for (int axis = 0; axis < extents.rank(); ++axis) {
        if (extents[axis] != values.shape()[axis]) extents[axis] = kAny;
      }
      records.push_back(ids ? Tensor(DType::kI32, values.shape()) : values);
      if (!ids) continue;
      std::ranges::copy(ValuesOf(values),
                        reinterpret_cast<int32_t*>(records.back().ref().data));
    }
    return detail::FromTensorRefs(
        {records[0].dtype(), extents}, std::ssize(records),
        [&](int64_t i) { return std::as_const(records[i]).ref(); },
        {.field = name}, Where::current());
  }

  Tensors tensors_;
};

void ExpectNear(const WeightValues& ours, const Tensors& theirs) {
  EXPECT_EQ(ours.size(), theirs.size());
  for (const auto& [name, tensor] : theirs) {
    EXPECT_THAT(ours.at(name),
                Pointwise(FloatNear(kReferenceTolerance), ValuesOf(tensor)))
        << name;
  }
}

// One row of a prediction, without its padding.
std::vector<float> TrueValues(const Prediction& prediction, int64_t row) {
  const Shape& shape = prediction.values.shape();
  const std::vector<float> all =
      ValuesOf(Tensor(prediction.values.ref().row(row)));
  const int64_t line = std::ssize(all) / (shape.rank() > 2 ? shape[1] : 1);
  const int64_t real =
      shape.rank() == 4 ? prediction.widths[row] * shape[3] : line;
  std::vector<float> values;
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    if (i / line < prediction.lengths[row] && i % line < real) {
      values.push_back(all[i]);
    } else {
      EXPECT_EQ(all[i], 0) << "in the padding of row " << row;
    }
  }
  return values;
}

using Build = std::function<Value(Model&)>;

struct Twin {
  std::string name;
  Build build;
  LossPtr loss = MeanSquaredError();
  std::string mask = {};
};

void PrintTo(const Twin& twin, std::ostream* out) { *out << twin.name; }

Value Linear(Model& model, int64_t units, const std::string& name,
             const std::string& field = "x") {
  return model.Apply(Dense({.units = units, .name = name}), model.Input(field));
}

Value Stem(Model& model) { return Linear(model, 5, "stem"); }

Build AfterStem(int64_t width, const LayerPtr& layer) {
  return [=](Model& m) { return m.Apply(layer, Linear(m, width, "stem")); };
}

// The layer is named "layer".
template <typename Options>
Build AfterStem(int64_t width, LayerPtr (*make)(const Options&),
                std::type_identity_t<Options> options) {
  options.name = "layer";
  return AfterStem(width, make(options));
}

Build Attending(const AttentionOptions& options) {
  return [=](Model& m) {
    return m.Apply(Attention(options),
                   {Linear(m, 4, "query"), Linear(m, 4, "key", "keys"),
                    Linear(m, 6, "value", "keys")});
  };
}

std::vector<Twin> WindowTwins() {
  constexpr Padding kValid = Padding::kValid;
  return {
      {"SameConv1D", AfterStem(4, Conv1D, {17, 3})},
      {"EvenConv1D", AfterStem(4, Conv1D, {5, 4, 3})},
      {"ValidConv1D", AfterStem(5, Conv1D, {4, 2, 2, 2, kValid})},
      {"CausalConv1D", AfterStem(4, Conv1D, {4, 3, 1, 2, Padding::kCausal})},
      {"ThinOutConv1D", AfterStem(8, Conv1D, {1, 5})},
      {"ThinInConv1D", AfterStem(1, Conv1D, {8, 9})},
      {"SameConv2D", AfterStem(2, Conv2D, {5, {3, 5}})},
      {"StridedConv2D", AfterStem(8, Conv2D, {3, 3, {2, 3}})},
      {"ValidConv2D",
       AfterStem(3, Conv2D, {4, {2, 3}, {1, 2}, {3, 1}, kValid})},
      {"MaxPool1D", AfterStem(9, MaxPool({.window = 3, .stride = 2}))},
      {"MaxPool2D", AfterStem(9, MaxPool())},
      {"OverlappingPool", AfterStem(9, MaxPool({{3, 2}, {1, 3}}))},
      {"PixelShuffle", AfterStem(8, PixelShuffle({.scale = 2}))},
  };
}

std::vector<Twin> SequenceTwins() {
  return {
      {"Gru", AfterStem(4, Gru, {.units = 9})},
      {"DeepBiGru",
       AfterStem(4, Gru, {.units = 3, .layers = 4, .bidirectional = true})},
      {"Lstm", AfterStem(4, Lstm, {.units = 9})},
      {"ProjectedBiLstm",
       AfterStem(
           4, Lstm,
           {.units = 5, .layers = 2, .bidirectional = true, .projection = 3})},
      {"GroupLstm", AfterStem(6, Lstm, {.units = 9, .groups = 3})},
      {"ProjectedGroupBiLstm", AfterStem(4, Lstm,
                                         {.units = 6,
                                          .layers = 2,
                                          .bidirectional = true,
                                          .projection = 4,
                                          .groups = 2})},
      {"Attention", Attending({})},
      {"CausalHeads", Attending({.heads = 2, .causal = true})},
      {"MeanOverTime", AfterStem(4, MeanOverTime())},
  };
}

std::vector<Twin> PointwiseTwins() {
  return {
      {"Embedding",
       [](Model& m) {
         return m.Apply(Embedding({4, 7, "layer"}), m.Input("x"));
       }},
      {"Dense", AfterStem(9, Dense, {17})},
      {"LayerNorm", AfterStem(10, LayerNorm, {.epsilon = 1e-3})},
      {"ReLU", AfterStem(4, ReLU())},
      {"LeakyReLU", AfterStem(4, LeakyReLU({.slope = 0.2}))},
      {"Sigmoid", AfterStem(4, Sigmoid())},
      {"Tanh", AfterStem(4, Tanh())},
      {"GELU", AfterStem(4, GELU())},
      {"Softmax", AfterStem(4, Softmax())},
      {"Add",
       [](Model& m) {
         const Value a = Linear(m, 3, "a");
         return m.Apply(Add(), {a, Linear(m, 3, "b"), m.Input("x"), a});
       }},
      {"Multiply",
       [](Model& m) {
         const Value both =
             m.Apply(Multiply(), {Linear(m, 3, "a"), Linear(m, 3, "b")});
         return m.Apply(Multiply(), {both, m.Input("x")});
       }},
      {"Concat",
       [](Model& m) {
         return m.Apply(Concat(),
                        {Linear(m, 3, "a"), m.Input("x"), Linear(m, 3, "b")});
       }},
      {"Flatten", AfterStem(4, Reshape({.keep = 1}))},
      {"Unflatten", AfterStem(4, Reshape({.keep = 1, .shape = {2, 2}}))},
  };
}

Build EncoderDecoder(const std::function<LayerPtr(const std::string&)>& rnn) {
  return [=](Model& m) {
    const Value x = m.Input("x");
    const Value state =
        m.Apply(LastState(), m.Apply(rnn("encoder"), m.Input("keys")));
    const Value context = m.Apply(RepeatOverTime(), {state, x});
    return m.Apply(rnn("decoder"), {m.Apply(Concat(), {x, context}), state});
  };
}

Value PartlyFrozen(Model& m) {
  const Value first = m.Apply(Gru({.units = 4, .name = "first"}), m.Input("x"));
  const Value last =
      m.Apply(Lstm({.units = 3, .name = "last"}),
              m.Apply(Dense({.units = 4, .name = "stem"}), first));
  m.FreezeUpTo(first);
  m.Freeze(last);
  return last;
}

std::vector<Twin> StructureTwins() {
  const LayerPtr own = MakeLayer(std::make_shared<PRelu>(), {.name = "layer"});
  return {
      {"OwnLayer", AfterStem(4, own)},
      {"OwnImageLayer", AfterStem(4, own)},
      {"LastState",
       [](Model& m) {
         return m.Apply(
             LastState(),
             AfterStem(4, Gru,
                       {.units = 3, .layers = 2, .bidirectional = true})(m));
       }},
      {"GruEncoderDecoder", EncoderDecoder([](const std::string& name) {
         return Gru({.units = 4, .name = name});
       })},
      {"LstmEncoderDecoder", EncoderDecoder([](const std::string& name) {
         return Lstm({.units = 4,
                      .layers = 2,
                      .bidirectional = true,
                      .projection = 2,
                      .name = name});
       })},
      {"TiedEmbedding",
       [](Model& m) {
         const Value table = m.Apply(Embedding({4, 5, "layer"}), m.Input("x"));
         const Value logits =
             m.Apply(Dense({5, "head"}), m.Apply(Tanh(), table));
         m.ShareWeights(logits, table);
         return logits;
       },
       CrossEntropy()},
      {"Siamese",
       [](Model& m) {
         const Value a =
             m.Apply(MeanOverTime(), AfterStem(4, Gru, {.units = 5})(m));
         return m.Apply(Multiply(),
                        {m.Reapply(a, m.Input("x"), m.Input("keys")), a});
       }},
      {"Frozen", PartlyFrozen},
  };
}

std::vector<Twin> LossTwins() {
  const std::vector<double> weights = {0.5, 2, 0, 1, 3};
  const LossPtr reweighted = CrossEntropy({-100, weights, 0.2});
  return {
      {"IgnoredId", Stem, CrossEntropy({.ignored_id = -100})},
      {"ReweightedCrossEntropy", Stem, reweighted},
      {"ReweightedSoftCrossEntropy", Stem, CrossEntropy({{}, weights, 0.2})},
      {"BinaryCrossEntropy", Stem,
       BinaryCrossEntropy({.positive_weight = 2.5})},
      {"BinaryIds", [](Model& m) { return Linear(m, 1, "stem"); },
       BinaryCrossEntropy()},
      {"MaskedCrossEntropy", Stem, reweighted, "mask"},
      {"MaskedPixels", Stem, CrossEntropy(), "mask"},
      {"MaskedRows", Stem, MeanAbsoluteError(), "mask"},
      {"MaskedSteps", Stem, BinaryCrossEntropy(), "mask"},
      {"MaskedNumbers", Stem, MeanSquaredError(), "mask"},
      {"MaskedCtc", Stem, Ctc({.blank = 0}), "mask"},
      {"OwnLoss", Stem, MakeLoss(std::make_shared<Huber>()), "mask"},
      {"OwnRowLoss", Stem, MakeLoss(std::make_shared<CosineDistance>()),
       "mask"},
      {"CrossEntropy", Stem, CrossEntropy()},
      {"PixelCrossEntropy", Stem, CrossEntropy()},
      {"SoftCrossEntropy", Stem, CrossEntropy()},
      {"MeanAbsoluteError", Stem, MeanAbsoluteError()},
      {"Ctc", Stem, Ctc({.blank = 0})}};
}

Model ModelOf(const Twin& twin, const Spec& spec) {
  Model model(spec);
  model.Minimize(twin.loss, twin.build(model), model.Input("target"),
                 {.mask = twin.mask});
  return model;
}

class ReferenceTest : public ::testing::TestWithParam<Twin> {
 protected:
  void Compare(int64_t memory_limit) {
    Trainer trainer = MakeTrainer(
        model_, {.optimizer = Sgd({.rate = 1}), .memory_limit = memory_limit});
    ASSERT_THAT(trainer.SetWeights(reference_.Under("weight/")), IsOk());
    const Batch batch = FirstBatch(loader_);

    const Prediction output = Unwrap(trainer.Predict(batch, model_.output()));
    WeightValues rows;
    for (int64_t row = 0; row < batch.rows(); ++row) {
      const std::vector<float> values = TrueValues(output, row);
      if (batch.weights()[row] > 0) rows[std::to_string(row)] = values;
    }
    ExpectNear(rows, reference_.Under("output/"));

    const float loss = ValuesOf(reference_.Under("loss").at(""))[0];
    EXPECT_NEAR(Unwrap(trainer.Evaluate(loader_)).loss, loss,
                kReferenceTolerance);
    ExpectNear(ChangeInOneStep(trainer, batch), reference_.Under("gradient/"));
  }

  const Reference reference_ = Reference(GetParam().name);
  // With filler.
  Loader loader_ = Unwrap(reference_.Data().Batch(5).Open());
  const Model model_ = ModelOf(GetParam(), loader_.spec());
};

INSTANTIATE_TEST_SUITE_P(Windows, ReferenceTest,
                         ::testing::ValuesIn(WindowTwins()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Sequences, ReferenceTest,
                         ::testing::ValuesIn(SequenceTwins()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Places, ReferenceTest,
                         ::testing::ValuesIn(PointwiseTwins()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Structures, ReferenceTest,
                         ::testing::ValuesIn(StructureTwins()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Losses, ReferenceTest,
                         ::testing::ValuesIn(LossTwins()),
                         ::testing::PrintToStringParamName());

TEST_P(ReferenceTest, AgreesWithPyTorch) { Compare(0); }

TEST_P(ReferenceTest, AgreesInParts) {
  Compare(LimitThatSplits(model_, loader_, 1));
}

void ExpectTrainsAlike(const Twin& twin, const TrainerOptions& options,
                       bool lanes = false) {
  SCOPED_TRACE(twin.name);
  const Reference reference(twin.name);
  const Dataset data = reference.Data();
  Loader loader = Unwrap(
      (lanes ? data.Lanes({.rows = 3, .length = 2}) : data.Batch(4)).Open());
  Trainer trainer = MakeTrainer(ModelOf(twin, loader.spec()), options);
  ASSERT_THAT(trainer.SetWeights(reference.Under("weight/")), IsOk());
  Unwrap(trainer.Fit(loader, {.steps = 3}));
  ExpectNear(WeightsOf(trainer), reference.Under("trained/"));
}

TEST(TrainingReferenceTest, OptimizersAgreeWithPyTorch) {
  ExpectTrainsAlike({"Momentum", Stem},
                    {Sgd({.rate = 0.1, .momentum = 0.9, .weight_decay = 0.1})});
  ExpectTrainsAlike(
      {"Nesterov", Stem},
      {.optimizer = Sgd({.rate = 0.1, .momentum = 0.9, .nesterov = true}),
       .clip = 0.2});
  ExpectTrainsAlike({"Adam", Stem}, {Adam({.rate = 0.1})});
  ExpectTrainsAlike({"AdamW", Stem},
                    {AdamW({.rate = 0.1, .weight_decay = 0.3})});
  ExpectTrainsAlike(
      {"FrozenAdamW", PartlyFrozen},
      {.optimizer = AdamW({.rate = 0.1, .weight_decay = 0.3}), .clip = 0.05});
}

TEST(TrainingReferenceTest, CarriedStateAgreesWithPyTorch) {
  const auto expect = [](const std::string& name, const LayerPtr& layer) {
    ExpectTrainsAlike(
        {name, [&](Model& m) { return m.Apply(layer, m.Input("x")); }},
        {Sgd({.rate = 1})}, /*lanes=*/true);
  };
  expect("StatefulGru",
         Gru({.units = 4, .layers = 2, .stateful = true, .name = "layer"}));
  expect("StatefulLstm", Lstm({.units = 4,
                               .layers = 2,
                               .stateful = true,
                               .projection = 2,
                               .name = "layer"}));
}

}  // namespace
}  // namespace shapeline::nn::fixtures
