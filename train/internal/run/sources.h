// What a trainer asks of a source of batches, beside the batches.
#pragma once

#include <optional>

#include "absl/status/status.h"
#include "shapeline/pipeline/loader.h"
#include "shapeline/train/internal/step/trainer_config.h"

namespace shapeline::nn::internal {

// Ok if the loader was opened for this trainer's rank.
absl::Status CheckLoaderRank(const Loader& loader, const Ranks& ranks);

// Moves to the start of the current epoch. Where the ranks' loaders are in
// different epochs, all take the latest, since only batches of one epoch hold
// each row once. The ranks call it together.
absl::Status RewindEpoch(Loader& loader, Ranks& ranks);

// For StepOptions::next: the batch that the source will give next, if the
// trainer uploads ahead and the batch can be had without consuming it.
std::optional<Batch> PeekNextBatch(const BatchSource& source,
                                   const TrainerConfig& config);

}  // namespace shapeline::nn::internal
