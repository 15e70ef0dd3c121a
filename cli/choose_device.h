#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/cli/commands.h"
#include "shapeline/train/device.h"

namespace shapeline::cli {

// N of "cuda:N".
std::optional<int> CudaIndexOf(const std::string& name);

// What --device names. Under mpirun, the ranks on one machine take one GPU
// after another. If `auto` gives the CPU, it says why on standard error.
absl::StatusOr<nn::Device> ChooseDevice(const Flags& flags);

}  // namespace shapeline::cli
