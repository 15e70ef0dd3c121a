#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "shapeline/train/internal/backend.h"

namespace shapeline::nn::internal {

// The back end on Eigen. `threads` is as in CpuOptions.
absl::StatusOr<std::shared_ptr<Backend>> MakeCpuBackend(int threads);

}  // namespace shapeline::nn::internal
