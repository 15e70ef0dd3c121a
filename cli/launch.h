#pragma once

#include "absl/status/statusor.h"
#include "shapeline/train/communicator.h"

namespace shapeline::cli {

// The ranks that a launcher started, or else this process alone. All but rank 0
// print nothing from here on; their errors reach it. Tasks that MPI cannot join
// are refused, since each would train a copy of its own.
absl::StatusOr<nn::Communicator> JoinRanks();

}  // namespace shapeline::cli
