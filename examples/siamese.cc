// Usage: siamese TRAIN_PAIRS TEST_PAIRS EPOCHS
// Speaker verification with a Siamese network and a loss of our own. Each
// manifest has the audio files `first` and `second`, and `same`, which is 1 if
// they have one speaker and else 0. StatusOr::value() throws its error.
#include <shapeline/shapeline.h>

#include <algorithm>
#include <cmath>
#include <iostream>

namespace sl = shapeline;
namespace nn = shapeline::nn;

constexpr int64_t kUnits = 32;  // Of a clip's embedding.
constexpr double kMargin = 1;

// Two embeddings, one after the other.
using Pair = sl::View<const float, 2 * kUnits>;

double Distance(Pair pair) {
  double squares = 1e-12;  // So that a gradient can be divided by the result.
  for (int64_t i = 0; i < kUnits; ++i) {
    squares += std::pow(pair(i) - pair(kUnits + i), 2);
  }
  return std::sqrt(squares);
}

// Pulls one speaker's clips together, and pushes others apart up to a margin
// (Hadsell, Chopra and LeCun, 2006).
class Contrastive final : public nn::CustomLoss {
 public:
  std::string Describe() const override { return "Contrastive"; }

  absl::Status Check(const sl::FieldSpec& output,
                     const sl::FieldSpec& target) const override {
    absl::Status status =
        output.Expect(sl::DType::kF32, {sl::kAny, 2 * kUnits});
    status.Update(target.Expect(sl::DType::kI64, {sl::kAny}));
    return status;
  }

  double Forward(sl::TensorRef output, sl::TensorRef target) const override {
    return std::pow(Excess(output.As<float, 2 * kUnits>(), target), 2);
  }

  void Backward(sl::TensorRef output, sl::TensorRef target,
                sl::MutableTensorRef gradient) const override {
    const Pair pair = output.As<float, 2 * kUnits>();
    const auto slopes = gradient.As<float, 2 * kUnits>();
    const auto scale =
        static_cast<float>(2 * Excess(pair, target) / Distance(pair));
    for (int64_t i = 0; i < kUnits; ++i) {
      slopes(i) = scale * (pair(i) - pair(kUnits + i));
      slopes(kUnits + i) = -slopes(i);
    }
  }

 private:
  // By how much the distance is greater than it should be.
  static double Excess(Pair pair, const sl::TensorRef& same) {
    if (same.As<int32_t>()() == 1) return Distance(pair);
    return std::min(Distance(pair) - kMargin, 0.0);
  }
};

sl::Loader OpenPairs(const std::string& manifest) {
  sl::Dataset pairs = sl::ReadManifest(
      manifest, {.columns = {{"first", sl::ColumnType::kPath},
                             {"second", sl::ColumnType::kPath},
                             {.name = "same",
                              .type = sl::ColumnType::kInteger,
                              .range = sl::ValueRange{0, 2}}}});
  for (const std::string clip : {"first", "second"}) {
    pairs = pairs.Map(clip, sl::DecodeAudio({.rate = 8000, .resample = true}))
                .Map(clip, sl::LogMel({.bins = 40}));
  }
  return pairs.Cache().Shuffle().Batch(32).Open().value();
}

nn::Model MakeModel(const sl::Spec& spec) {
  nn::Model model(spec);
  const nn::Value first = model.Input("first");
  nn::Value x = model.Apply(nn::LayerNorm(), first);
  x = model.Apply(nn::Conv1D({.filters = 64, .kernel = 5, .stride = 2}), x);
  x = model.Apply(nn::ReLU(), x);
  x = model.Apply(nn::Gru({.units = 64}), x);
  x = model.Apply(nn::MeanOverTime(), x);
  x = model.Apply(nn::Dense({.units = kUnits}), x);
  const nn::Value twin = model.Reapply(x, first, model.Input("second"));
  model.Minimize(nn::MakeLoss(std::make_shared<Contrastive>()),
                 model.Apply(nn::Concat(), {x, twin}), model.Input("same"));
  return model;
}

// Two clips within half the margin count as one speaker's.
double Accuracy(nn::Trainer& trainer, const nn::Value& pairs,
                sl::Loader& test) {
  double right = 0;
  double all = 0;
  for (const absl::StatusOr<sl::Batch>& loaded : test.NextEpoch()) {
    const sl::Batch& batch = loaded.value();
    const nn::Prediction output = trainer.Predict(batch, pairs).value();
    const auto embeddings =
        output.values.ref().As<float, sl::kAny, 2 * kUnits>();
    const auto same = batch.tensor("same").value().As<int64_t, sl::kAny>();
    for (int64_t row = 0; row < batch.rows(); ++row) {
      const bool near = Distance(embeddings.row(row)) < kMargin / 2;
      if (near == (same(row) == 1)) right += batch.weights()[row];
      all += batch.weights()[row];
    }
  }
  return right / all;
}

int main(int argc, char** argv) try {
  if (argc != 4) {
    throw std::invalid_argument("Usage: siamese TRAIN_PAIRS TEST_PAIRS EPOCHS");
  }
  sl::Loader train = OpenPairs(argv[1]);
  sl::Loader test = OpenPairs(argv[2]);
  const nn::Model model = MakeModel(train.spec());
  nn::Trainer trainer =
      nn::Trainer::Create(model, nn::CpuDevice().value(), train,
                          {.optimizer = nn::Adam({.rate = 3e-3}), .clip = 1})
          .value();
  std::cout << model.Explain() << "\nbefore training: accuracy "
            << Accuracy(trainer, model.output(), test) << '\n';
  const nn::Progress run =
      trainer.Fit(train, {.epochs = std::stoll(argv[3]), .cosine_decay = true})
          .value();
  std::cout << "after " << run.steps << " steps: accuracy "
            << Accuracy(trainer, model.output(), test) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
