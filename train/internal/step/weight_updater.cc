#include "shapeline/train/internal/step/weight_updater.h"

#include "shapeline/train/internal/graph/optimizer.h"
#include "shapeline/train/internal/step/step_scalars.h"

namespace shapeline::nn::internal {

absl::StatusOr<WeightUpdater> WeightUpdater::Create(
    const TrainerConfig& config) {
  WeightUpdater updater(config);
  if (config.ranks().count() > 1) {
    SL_ASSIGN_OR_RETURN(updater.all_reduce_,
                        config.backend->MakeAllReduce(config.ranks()));
  }
  return updater;
}

absl::Status WeightUpdater::Apply(TrainerState& state, double rate_scale) {
  Backend& backend = *config_->backend;
  Ranks& ranks = config_->ranks();
  const Parameters& parameters = state.parameters;
  const int64_t count = parameters.table().trainable_size();
  const Floats gradient = parameters.weights().gradient;
  const Floats scalars = parameters.step_scalars();
  const auto clip = static_cast<float>(config_->options.clip);

  Floats scale = scalars + kLocalScale;
  backend.Norm(count, gradient, scalars + kLocalNorm);
  backend.GradientScale({clip, scalars + kLocalNorm, scalars + kFirstLossSum,
                         std::ssize(config_->graph.objectives), kSumsPerLoss},
                        scale);
  if (ranks.count() > 1) {
    SL_RETURN_IF_ERROR(all_reduce_
                           ? all_reduce_->Start(gradient, count + 1)
                           : ranks.AllReduce(backend, gradient, count + 1));
    backend.Norm(count, gradient, scalars + kGlobalNorm);
    backend.GradientScale({clip, scalars + kGlobalNorm, scale, 1},
                          scalars + kGlobalScale);
    scale = scalars + kGlobalScale;
  }
  config_->options.optimizer->Apply(backend,
                                    {.number = state.updates + 1,
                                     .rate_scale = rate_scale,
                                     .gradient_scale = scale,
                                     .count = count,
                                     .weights = parameters.weights(),
                                     .slots = parameters.optimizer_slots()});
  return all_reduce_ ? all_reduce_->Finish() : absl::OkStatus();
}

}  // namespace shapeline::nn::internal
