#pragma once

#include "absl/status/statusor.h"
#include "shapeline/train/communicator.h"

namespace shapeline::cli {

// The ranks that mpirun started, or else this process alone. All but rank 0
// print nothing from here on; their errors reach it.
absl::StatusOr<nn::Communicator> JoinRanks();

}  // namespace shapeline::cli
