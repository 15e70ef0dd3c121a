#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/pipeline/batch_source.h"
#include "shapeline/pipeline/loader.h"
#include "shapeline/pipeline/tensor.h"
#include "shapeline/train/device.h"
#include "shapeline/train/fit_options.h"
#include "shapeline/train/model.h"
#include "shapeline/train/optimizers.h"

namespace shapeline::nn {
namespace internal {
class Learner;
}

struct TrainerOptions {
  OptimizerPtr optimizer = Adam();
  // A weight's initial values follow from this and its name.
  uint64_t seed = 0;
  // Scale the gradients down to this norm, taken over all of them; 0 for never.
  double clip = 0;
};

struct StepOptions {
  // Multiplies the optimizer's rate, for a schedule of one's own.
  double rate_scale = 1;
};

// Means over all the real rows, or steps, of an epoch.
struct Evaluation {
  double loss = 0;
  std::map<std::string, double> metrics;  // As the loss names them.
  int64_t rows = 0;
};

struct Prediction {
  // f32, rows first. Padding and filler rows are zeros.
  Tensor values;
  // Each row's true steps, or 1 for a value without steps; 0 for filler.
  std::vector<int64_t> lengths;
};

// A model's weights and optimizer state, on a device:
//
//   absl::StatusOr<Trainer> trainer = Trainer::Create(model, *CpuDevice());
//   if (!trainer.ok()) return trainer.status();
//   absl::StatusOr<Progress> run = trainer->Fit(loader, {.epochs = 10});
//   if (!run.ok()) return run.status();
//   absl::StatusOr<Evaluation> result = trainer->Evaluate(test_loader);
//
// It copies what it needs of the model. Use it from one thread at a time.
class Trainer {
 public:
  static absl::StatusOr<Trainer> Create(const Model& model,
                                        const Device& device,
                                        const TrainerOptions& options = {});
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  // Updates the weights once, and returns the batch's loss before that. A loss
  // or gradient that is not finite changes nothing, and is an error that lists
  // the batch's keys. A batch with nothing real changes nothing, and gives 0.
  absl::StatusOr<double> Step(const Batch& batch,
                              const StepOptions& options = {});

  // One run of steps, from where the source stands. A source other than a
  // Loader has no step count, so a schedule then needs `steps` or `minutes`.
  absl::StatusOr<Progress> Fit(BatchSource& source, const FitOptions& options);

  // Reads source.NextEpoch().
  absl::StatusOr<Evaluation> Evaluate(BatchSource& source);

  // The batch needs only the fields that `value` follows from.
  absl::StatusOr<Prediction> Predict(const Batch& batch, const Value& value);

  // The most device memory that training on an epoch takes: weights, gradients,
  // optimizer state and the largest step. It loads nothing.
  absl::StatusOr<int64_t> PeakBytes(const Loader& loader, int64_t epoch = 0);

  // Copies, under names such as "gru0.weight_ih_l0".
  absl::StatusOr<std::map<std::string, Tensor>> Weights();

  // The names and shapes must be exactly the model's, or nothing changes.
  absl::Status SetWeights(const std::map<std::string, Tensor>& weights);

  // The same two through a safetensors file, which is written atomically.
  absl::Status SaveWeights(const std::string& path);
  absl::Status LoadWeights(const std::string& path);

 private:
  explicit Trainer(std::unique_ptr<internal::Learner> learner);

  std::unique_ptr<internal::Learner> learner_;
};

}  // namespace shapeline::nn
