#include "shapeline/train/trainer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/fit.h"
#include "shapeline/train/internal/learner.h"
#include "shapeline/train/internal/optimizer.h"
#include "shapeline/train/internal/safetensors.h"

namespace shapeline::nn {

using internal::Invalid;
using internal::Learner;

absl::StatusOr<Trainer> Trainer::Create(const Model& model,
                                        const Device& device,
                                        const TrainerOptions& options) {
  SL_RETURN_IF_ERROR(model.status());
  SL_RETURN_IF_ERROR(model.graph_->CheckTrainable());
  if (!options.optimizer) return Invalid("Trainer: .optimizer is null");
  SL_RETURN_IF_ERROR(options.optimizer->Check());
  if (!(options.clip >= 0)) {
    return Invalid("Trainer: .clip must be 0 or more, but is ", options.clip);
  }
  auto learner =
      std::make_unique<Learner>(*model.graph_, device.backend_, options);
  SL_RETURN_IF_ERROR(learner->Initialize());
  return Trainer(std::move(learner));
}

Trainer::Trainer(std::unique_ptr<Learner> learner)
    : learner_(std::move(learner)) {}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

absl::StatusOr<double> Trainer::Step(const Batch& batch,
                                     const StepOptions& options) {
  if (!(options.rate_scale >= 0 && std::isfinite(options.rate_scale))) {
    return Invalid("Step: .rate_scale must be 0 or more, but is ",
                   options.rate_scale);
  }
  return learner_->Step(batch, options.rate_scale);
}

absl::StatusOr<Progress> Trainer::Fit(BatchSource& source,
                                      const FitOptions& options) {
  return internal::Fit(*learner_, source, options);
}

absl::StatusOr<Evaluation> Trainer::Evaluate(BatchSource& source) {
  const std::vector<std::string> metrics = learner_->graph().loss->Metrics();
  std::vector<double> sums(1 + metrics.size());
  double count = 0;
  Evaluation evaluation;
  for (const absl::StatusOr<Batch>& batch : source.NextEpoch()) {
    SL_RETURN_IF_ERROR(batch.status());
    SL_ASSIGN_OR_RETURN(const internal::Measurement measured,
                        learner_->Measure(*batch, internal::Pass::Goal::kLoss));
    std::ranges::transform(sums, measured.sums, sums.begin(), std::plus());
    count += static_cast<double>(measured.count);
    evaluation.rows += std::ranges::count(batch->weights(), 1.0F);
  }
  if (count == 0) {
    return internal::BadData("Evaluate: the epoch has nothing to measure");
  }
  evaluation.loss = sums[0] / count;
  for (size_t i = 0; i < metrics.size(); ++i) {
    evaluation.metrics[metrics[i]] = sums[1 + i] / count;
  }
  return evaluation;
}

absl::StatusOr<Prediction> Trainer::Predict(const Batch& batch,
                                            const Value& value) {
  const absl::StatusOr<int> node = learner_->graph().NodeOf(value);
  if (!node.ok()) return internal::WithContext("Predict", node.status());
  return learner_->Predict(batch, *node);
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
  SL_ASSIGN_OR_RETURN(auto weights, Weights());
  return internal::WriteSafetensors(path, {std::move(weights)});
}

absl::Status Trainer::LoadWeights(const std::string& path) {
  SL_ASSIGN_OR_RETURN(const auto file, internal::ReadSafetensors(path));
  return internal::WithContext(internal::Quote(path), SetWeights(file.tensors));
}

}  // namespace shapeline::nn
