#include "shapeline/train/trainer.h"

#include <cmath>
#include <utility>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/graph/optimizer.h"
#include "shapeline/train/internal/persist/checkpoint.h"
#include "shapeline/train/internal/persist/model_file.h"
#include "shapeline/train/internal/run/fit.h"
#include "shapeline/train/internal/step/learner.h"

namespace shapeline::nn {

using internal::Invalid;
using internal::Learner;

namespace {

absl::Status CheckTrainerOptions(const TrainerOptions& options) {
  if (!options.optimizer) return Invalid("Trainer: .optimizer is null");
  SL_RETURN_IF_ERROR(options.optimizer->Check());
  if (!(options.clip >= 0)) {
    return Invalid("Trainer: .clip must be 0 or more, but is ", options.clip);
  }
  if (options.memory_limit < 0 || options.skip_bad < 0) {
    return Invalid("Trainer: .memory_limit and .skip_bad must be 0 or more");
  }
  return absl::OkStatus();
}

// Ends a call that ranks make together: it fails on all or on none.
template <typename T>
absl::StatusOr<T> Agreed(Learner& learner, absl::StatusOr<T> result) {
  SL_RETURN_IF_ERROR(learner.ranks().Agree(result.status()));
  return result;
}

}  // namespace

absl::StatusOr<Trainer> Trainer::Create(const Model& model,
                                        const Device& device,
                                        const TrainerOptions& options) {
  absl::Status valid = model.status();
  if (valid.ok()) valid = model.graph_->CheckTrainable();
  valid.Update(CheckTrainerOptions(options));
  SL_RETURN_IF_ERROR(options.communicator.Agree(valid));
  auto learner =
      std::make_unique<Learner>(*model.graph_, device.backend_, options);
  SL_RETURN_IF_ERROR(options.communicator.Agree(learner->Initialize()));
  return Trainer(std::move(learner));
}

absl::StatusOr<Trainer> Trainer::Create(const Model& model,
                                        const Device& device,
                                        const Loader& loader,
                                        const TrainerOptions& options) {
  SL_ASSIGN_OR_RETURN(Trainer trainer, Create(model, device, options));
  SL_RETURN_IF_ERROR(trainer.Check(loader));
  return trainer;
}

Trainer::Trainer(std::unique_ptr<Learner> learner)
    : learner_(std::move(learner)) {}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

absl::Status Trainer::Check(const Loader& loader, const CheckOptions& options) {
  return learner_->ranks().Agree(learner_->Check(loader, options.training));
}

std::vector<std::string> Trainer::skipped() const {
  return learner_->skipped();
}

absl::StatusOr<double> Trainer::Step(const Batch& batch,
                                     const StepOptions& options) {
  if (!(options.rate_scale >= 0 && std::isfinite(options.rate_scale))) {
    return learner_->ranks().Agree(Invalid(
        "Step: .rate_scale must be 0 or more, but is ", options.rate_scale));
  }
  return Agreed(*learner_, learner_->Step(batch, options));
}

absl::StatusOr<Progress> Trainer::Fit(BatchSource& source,
                                      const FitOptions& options) {
  return Agreed(*learner_, internal::Fit(*learner_, source, options));
}

absl::StatusOr<Evaluation> Trainer::Evaluate(BatchSource& source) {
  return Agreed(*learner_, learner_->Evaluate(source));
}

absl::StatusOr<Prediction> Trainer::Predict(const Batch& batch,
                                            const Value& value) {
  SL_ASSIGN_OR_RETURN(std::vector<Prediction> predictions,
                      Predict(batch, absl::MakeConstSpan(&value, 1)));
  return std::move(predictions.front());
}

absl::StatusOr<std::vector<Prediction>> Trainer::Predict(
    const Batch& batch, absl::Span<const Value> values) {
  std::vector<int> nodes;
  for (const Value& value : values) {
    const absl::StatusOr<int> node = learner_->graph().NodeOf(value);
    SL_RETURN_IF_ERROR(internal::WithContext(
        "Predict",
        node.ok() ? internal::ExpectFloats(value.spec()) : node.status()));
    nodes.push_back(*node);
  }
  return learner_->Predict(batch, std::move(nodes));
}

absl::StatusOr<int64_t> Trainer::PeakBytes(const Loader& loader,
                                           int64_t epoch) {
  return learner_->PeakBytes(loader, epoch);
}

absl::StatusOr<std::map<std::string, Tensor>> Trainer::Weights() {
  return learner_->Read(Learner::Contents::kWeights);
}

absl::Status Trainer::SetWeights(const std::map<std::string, Tensor>& weights) {
  return learner_->Write(weights, Learner::Contents::kWeights);
}

absl::Status Trainer::SaveWeights(const std::string& path) {
  return internal::SaveModel(path, *learner_, {});
}

absl::Status Trainer::LoadWeights(const std::string& path) {
  SL_ASSIGN_OR_RETURN(const auto weights, internal::ReadWeightsFile(path));
  return internal::WithContext(internal::Quote(path), SetWeights(weights));
}

}  // namespace shapeline::nn
