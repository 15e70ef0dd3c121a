#include "shapeline/train/trainer.h"

#include <cmath>
#include <utility>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/graph/optimizer.h"
#include "shapeline/train/internal/persist/checkpoint.h"
#include "shapeline/train/internal/persist/model_file.h"
#include "shapeline/train/internal/persist/partial_load.h"
#include "shapeline/train/internal/run/evaluate.h"
#include "shapeline/train/internal/run/fit.h"
#include "shapeline/train/internal/run/predict.h"
#include "shapeline/train/internal/run/preprocessing.h"
#include "shapeline/train/internal/run/trainer_core.h"

namespace shapeline::nn {

using internal::Invalid;
using internal::Parameters;
using internal::TrainerCore;

namespace {

absl::Status CheckTrainerOptions(const TrainerOptions& options) {
  if (!options.optimizer) return Invalid("Trainer: .optimizer is null");
  SL_RETURN_IF_ERROR(options.optimizer->Check());
  if (!(options.clip >= 0)) {
    return Invalid("Trainer: .clip must be 0 or more, but is ", options.clip);
  }
  if (!(options.max_magnitude >= 0)) {
    return Invalid("Trainer: .max_magnitude must be 0 or more, but is ",
                   options.max_magnitude);
  }
  if (options.memory_limit < 0 || options.skip_bad < 0) {
    return Invalid("Trainer: .memory_limit and .skip_bad must be 0 or more");
  }
  return absl::OkStatus();
}

// Ends a call that ranks make together: it fails on all or on none.
template <typename T>
absl::StatusOr<T> Agreed(const TrainerCore& core, absl::StatusOr<T> result) {
  SL_RETURN_IF_ERROR(core.config->ranks().Agree(result.status()));
  return result;
}

absl::StatusOr<int> NodeToPredict(const TrainerCore& core, const Value& value) {
  absl::StatusOr<int> node = core.config->graph.NodeOf(value);
  SL_RETURN_IF_ERROR(internal::WithContext(
      "Predict",
      node.ok() ? internal::ExpectFloats(value.spec()) : node.status()));
  return node;
}

}  // namespace

absl::StatusOr<Trainer> Trainer::Create(const Model& model,
                                        const Device& device,
                                        const TrainerOptions& options) {
  absl::Status valid = model.status();
  if (valid.ok()) valid = model.graph_->CheckTrainable();
  valid.Update(CheckTrainerOptions(options));
  SL_RETURN_IF_ERROR(options.communicator.Agree(valid));
  absl::StatusOr<std::unique_ptr<TrainerCore>> core =
      TrainerCore::Create({*model.graph_, options, device.backend_});
  SL_RETURN_IF_ERROR(options.communicator.Agree(core.status()));
  return Trainer(*std::move(core));
}

absl::StatusOr<Trainer> Trainer::Create(const Model& model,
                                        const Device& device,
                                        const Loader& loader,
                                        const TrainerOptions& options) {
  SL_ASSIGN_OR_RETURN(Trainer trainer, Create(model, device, options));
  SL_RETURN_IF_ERROR(trainer.Check(loader));
  return trainer;
}

Trainer::Trainer(std::unique_ptr<TrainerCore> core) : core_(std::move(core)) {}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

absl::Status Trainer::Check(const Loader& loader, const CheckOptions& options) {
  return core_->config->ranks().Agree(
      core_->preflight.Check(loader, options.training));
}

std::vector<std::string> Trainer::skipped() const {
  return core_->skips.messages();
}

absl::StatusOr<double> Trainer::Step(const Batch& batch,
                                     const StepOptions& options) {
  if (!(options.rate_scale >= 0 && std::isfinite(options.rate_scale))) {
    return core_->config->ranks().Agree(Invalid(
        "Step: .rate_scale must be 0 or more, but is ", options.rate_scale));
  }
  core_->loaded_spec.reset();
  return Agreed(*core_, core_->steps.Train(batch, options));
}

absl::StatusOr<Progress> Trainer::Fit(BatchSource& source,
                                      const FitOptions& options) {
  return Agreed(*core_, internal::Fit(*core_, source, options));
}

absl::StatusOr<Evaluation> Trainer::Evaluate(BatchSource& source) {
  SL_ASSIGN_OR_RETURN(Evaluation evaluation,
                      Agreed(*core_, internal::Evaluate(*core_, source)));
  evaluation.warnings = internal::ComparePreprocessing(*core_, source.spec());
  return evaluation;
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
    SL_ASSIGN_OR_RETURN(nodes.emplace_back(), NodeToPredict(*core_, value));
  }
  return internal::Predict(*core_, batch, std::move(nodes));
}

absl::StatusOr<Tensor> Trainer::PredictOne(const std::string& path,
                                           const std::vector<OpPtr>& ops,
                                           const Value& value) {
  SL_ASSIGN_OR_RETURN(const int node, NodeToPredict(*core_, value));
  return internal::PredictFile(*core_, path, ops, node);
}

absl::StatusOr<Tensor> Trainer::PredictOne(const Tensor& input,
                                           const Value& value) {
  SL_ASSIGN_OR_RETURN(const int node, NodeToPredict(*core_, value));
  return internal::PredictArray(*core_, input, node);
}

absl::StatusOr<Tensor> Trainer::PredictOne(const Dataset& record,
                                           const Value& value) {
  SL_ASSIGN_OR_RETURN(const int node, NodeToPredict(*core_, value));
  return internal::PredictRecord(*core_, record, node);
}

absl::StatusOr<int64_t> Trainer::PeakBytes(const Loader& loader,
                                           int64_t epoch) {
  return core_->preflight.PeakBytes(loader, epoch);
}

absl::StatusOr<std::map<std::string, Tensor>> Trainer::Weights() {
  return core_->state.parameters.Read(Parameters::Contents::kWeights);
}

absl::Status Trainer::SetWeights(const std::map<std::string, Tensor>& weights) {
  return core_->state.parameters.Write(weights, Parameters::Contents::kWeights);
}

absl::Status Trainer::SaveWeights(const std::string& path,
                                  const SaveWeightsOptions& options) {
  return internal::SaveModel(path, *core_->config, core_->state,
                             options.metadata);
}

absl::Status Trainer::LoadWeights(const std::string& path) {
  SL_ASSIGN_OR_RETURN(internal::ModelFile file,
                      internal::ReadWeightsFile(path));
  SL_RETURN_IF_ERROR(internal::WithContext(internal::Quote(path),
                                           SetWeights(file.contents.tensors)));
  if (!file.spec.fields.empty()) core_->loaded_spec = std::move(file.spec);
  return absl::OkStatus();
}

absl::StatusOr<LoadWeightsReport> Trainer::LoadWeights(
    const std::string& path, const LoadWeightsOptions& options) {
  SL_ASSIGN_OR_RETURN(auto weights, Weights());
  Spec spec;
  absl::StatusOr<LoadWeightsReport> report =
      internal::LoadPartially(path, options, weights, spec);
  if (!report.ok()) {
    return internal::WithLikelyCauses(report.status(), core_->config->graph,
                                      spec);
  }
  SL_RETURN_IF_ERROR(SetWeights(weights));
  if (!spec.fields.empty()) core_->loaded_spec = std::move(spec);
  return report;
}

}  // namespace shapeline::nn
