#include "shapeline/train/internal/run/trainer_core.h"

#include <utility>

#include "shapeline/base/hash.h"

namespace shapeline::nn::internal {

absl::StatusOr<std::unique_ptr<TrainerCore>> TrainerCore::Create(
    TrainerConfig config) {
  auto owned = std::make_unique<const TrainerConfig>(std::move(config));
  SL_ASSIGN_OR_RETURN(Parameters parameters, Parameters::Create(*owned));
  SL_RETURN_IF_ERROR(owned->ranks().ExpectSame(
      shapeline::internal::HashOf(owned->options.seed, parameters.size(),
                                  owned->backend->has_device_memory()),
      "their trainers' seed, model, optimizer or kind of device"));
  SL_ASSIGN_OR_RETURN(WeightUpdater updater, WeightUpdater::Create(*owned));
  return std::make_unique<TrainerCore>(std::move(owned), std::move(parameters),
                                       std::move(updater));
}

TrainerCore::TrainerCore(std::unique_ptr<const TrainerConfig> given,
                         Parameters parameters, WeightUpdater updater)
    : config(std::move(given)),
      state{.parameters = std::move(parameters), .seed = config->options.seed},
      skips(config->options.skip_bad),
      memory(*config, state),
      steps(*config, state, memory, skips, std::move(updater)),
      preflight(*config, state.parameters, skips) {}

}  // namespace shapeline::nn::internal
