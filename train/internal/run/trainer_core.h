#pragma once

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/run/preflight.h"
#include "shapeline/train/internal/step/step_runner.h"

namespace shapeline::nn::internal {

// The parts of a Trainer. Each refers only to those before it.
struct TrainerCore {
  // Requires a trainable graph and valid options. The ranks call it together.
  static absl::StatusOr<std::unique_ptr<TrainerCore>> Create(
      TrainerConfig config);

  TrainerCore(std::unique_ptr<const TrainerConfig> given, Parameters parameters,
              WeightUpdater updater);
  TrainerCore(const TrainerCore&) = delete;
  TrainerCore& operator=(const TrainerCore&) = delete;

  const std::unique_ptr<const TrainerConfig> config;
  TrainerState state;
  SkipList skips;
  StepMemory memory;
  StepRunner steps;
  Preflight preflight;
  // Of the file that LoadWeights read, until those weights are trained.
  std::optional<Spec> loaded_spec;
};

}  // namespace shapeline::nn::internal
