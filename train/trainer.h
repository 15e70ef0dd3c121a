#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/pipeline/batch_source.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/pipeline/loader.h"
#include "shapeline/pipeline/tensor.h"
#include "shapeline/train/communicator.h"
#include "shapeline/train/device.h"
#include "shapeline/train/fit_options.h"
#include "shapeline/train/model.h"
#include "shapeline/train/optimizers.h"
#include "shapeline/train/prediction.h"
#include "shapeline/train/weight_options.h"

namespace shapeline::nn {
namespace internal {
struct TrainerCore;
}

struct TrainerOptions {
  OptimizerPtr optimizer = Adam();
  // Initial weights and dropout follow from this and the layers' names.
  uint64_t seed = 0;
  // Scale the gradients down to this norm, taken over all of them; 0 for never.
  double clip = 0;
  // The most bytes of device memory to hold; 0 for no limit. A batch that needs
  // more is run as micro-batches, to the same result but for rounding.
  int64_t memory_limit = 0;
  // How many records that the model cannot take, such as those with NaN or with
  // labels too long for their CTC frames, to treat as filler before failing.
  // See Trainer::skipped.
  int64_t skip_bad = 0;
  // The ranks that train together, each on its own share of the batches.
  // Create, Check, Step, Fit and Evaluate are then called together, and are
  // about the rows of all ranks. Each rank holds the same weights, and Fit
  // saves on rank 0.
  Communicator communicator = {};
  // A record is bad if a float that the model reads is NaN, infinite or of
  // greater magnitude than this. Infinity allows all finite values, and 0 turns
  // the check off.
  double max_magnitude = 1e9;
};

struct CheckOptions {
  // False for data that is only evaluated, which takes less memory.
  bool training = true;
};

struct StepOptions {
  // Multiplies the optimizer's rate, for a schedule of one's own.
  double rate_scale = 1;
  // The batch of the next Step, for a GPU to upload during this one. It never
  // changes a result.
  const Batch* next = nullptr;
};

// Means over all the real rows, or steps, of an epoch.
struct Evaluation {
  // The weighted sum of the losses.
  double loss = 0;
  // As the loss names them. With several losses they are "NAME/metric", and
  // each loss is "NAME/loss".
  std::map<std::string, double> metrics;
  int64_t rows = 0;
  // One for each input that was made in another way than the model's; see
  // FieldSpec::preprocessing.
  std::vector<std::string> warnings = {};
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
//
// Stateful layers carry three separate states: one through Step and Fit, one
// through calls of Predict, and one that each Evaluate starts from zeros.
class Trainer {
 public:
  static absl::StatusOr<Trainer> Create(const Model& model,
                                        const Device& device,
                                        const TrainerOptions& options = {});
  // The same, and then Check(loader).
  static absl::StatusOr<Trainer> Create(const Model& model,
                                        const Device& device,
                                        const Loader& loader,
                                        const TrainerOptions& options = {});
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  // Shows, from the plan of the loader's epoch, that the model can take every
  // record: lengths that must be equal are, labels fit their CTC frames, and
  // each record fits alone under the memory limit. Random lengths count at
  // their worst. The error lists all records that fail. It loads no field but
  // CTC labels, and leaves the loader where it is. Fit calls it; call it for a
  // test set, to find bad records before training.
  absl::Status Check(const Loader& loader, const CheckOptions& options = {});

  // The error of each record that TrainerOptions::skip_bad has let pass.
  std::vector<std::string> skipped() const;

  // Updates the weights once, and returns the batch's loss before that. A loss
  // or gradient that is not finite changes nothing, and is an error that lists
  // the batch's keys. A batch with nothing real changes nothing, and gives 0.
  absl::StatusOr<double> Step(const Batch& batch,
                              const StepOptions& options = {});

  // One run of steps, from where the source stands: the rest of an epoch counts
  // as one. A source other than a Loader has no step count, so a schedule then
  // needs `steps` or `minutes`.
  absl::StatusOr<Progress> Fit(BatchSource& source, const FitOptions& options);

  // Scores one whole epoch. A Loader that is partway through one goes back to
  // its start first, and ends at the start of the next. Of any other source it
  // reads NextEpoch().
  absl::StatusOr<Evaluation> Evaluate(BatchSource& source);

  // The batch needs only the fields that the values follow from. A row goes on
  // from the state that the last call left where Batch::resets is 0; in a batch
  // of your own, BatchParts::resets sets that. A row that breaks
  // TrainerOptions::max_magnitude is an error; but a loader's record that Step
  // or Evaluate has skipped for that is filler here too.
  absl::StatusOr<Prediction> Predict(const Batch& batch, const Value& value);
  absl::StatusOr<std::vector<Prediction>> Predict(
      const Batch& batch, absl::Span<const Value> values);

  // Predicts for a single record, and gives the value without an axis of rows:
  //
  //   trainer.PredictOne("a.wav", {DecodeAudio({.rate = 16000}), LogMel()},
  //                      model.output());
  //
  // The record is a file that `ops` turn into the model's input, that input
  // itself, or a dataset of one record that is not batched. Only the last can
  // hold several inputs. Stateful layers start from zeros. What Predict would
  // warn of is an error.
  absl::StatusOr<Tensor> PredictOne(const std::string& path,
                                    const std::vector<OpPtr>& ops,
                                    const Value& value);
  absl::StatusOr<Tensor> PredictOne(const Tensor& input, const Value& value);
  absl::StatusOr<Tensor> PredictOne(const Dataset& record, const Value& value);

  // The most device memory that training on an epoch takes: weights, gradients,
  // optimizer state, carried state, the largest micro-batch, and on a
  // GPU the batches that are uploaded ahead. It loads what Check loads.
  absl::StatusOr<int64_t> PeakBytes(const Loader& loader, int64_t epoch = 0);

  // Copies, under names such as "gru0.weight_ih_l0".
  absl::StatusOr<std::map<std::string, Tensor>> Weights();

  // The names and shapes must be exactly the model's, or nothing changes.
  absl::Status SetWeights(const std::map<std::string, Tensor>& weights);

  // The same two through a safetensors file, which is written atomically. It
  // also holds the spec, for ReadSavedModel.
  absl::Status SaveWeights(const std::string& path,
                           const SaveWeightsOptions& options = {});
  absl::Status LoadWeights(const std::string& path);

  // Loads a part of a safetensors file from anywhere, or of a run's folder, for
  // fine-tuning. F16 and BF16 become f32, and tensors that are not loaded may
  // have any type. After an error nothing has changed.
  absl::StatusOr<LoadWeightsReport> LoadWeights(
      const std::string& path, const LoadWeightsOptions& options);

 private:
  explicit Trainer(std::unique_ptr<internal::TrainerCore> core);

  std::unique_ptr<internal::TrainerCore> core_;
};

}  // namespace shapeline::nn
