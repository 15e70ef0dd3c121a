#include "shapeline/cli/choose_device.h"

#include <cstdlib>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "shapeline/gpu/cuda_device.h"

namespace shapeline::cli {
namespace {

int Variable(const char* name, int otherwise) {
  const char* const text = std::getenv(name);
  int number = 0;
  return text != nullptr && absl::SimpleAtoi(text, &number) ? number
                                                            : otherwise;
}

absl::StatusOr<nn::Device> OpenGpu(const Flags& flags) {
  const int rank = Variable("OMPI_COMM_WORLD_LOCAL_RANK", 0);
  const int ranks = Variable("OMPI_COMM_WORLD_LOCAL_SIZE", 1);
  const int gpus = nn::CudaDeviceCount();
  // A launcher may have shown each rank just its own.
  const bool dealt =
      gpus == 1 && std::getenv("CUDA_VISIBLE_DEVICES") != nullptr;
  if (gpus > 0 && ranks > gpus && !dealt) {
    return absl::UnavailableError(absl::StrFormat(
        "%d ranks on this machine need a GPU each, but it has %d; start fewer",
        ranks, gpus));
  }
  const int first = CudaIndexOf(flags.device).value_or(0);
  return nn::CudaDevice(
      {.index = first + (dealt ? 0 : rank), .tf32 = flags.tf32});
}

}  // namespace

std::optional<int> CudaIndexOf(const std::string& name) {
  const std::string prefix = "cuda:";
  uint32_t index = 0;
  if (!name.starts_with(prefix) ||
      !absl::SimpleAtoi(name.substr(prefix.size()), &index) ||
      index > 1 << 20) {
    return std::nullopt;
  }
  return static_cast<int>(index);
}

absl::StatusOr<nn::Device> ChooseDevice(const Flags& flags) {
  if (flags.device != "cpu") {
    absl::StatusOr<nn::Device> gpu = OpenGpu(flags);
    if (gpu.ok()) return gpu;
    if (flags.device != "auto") {
      return absl::UnavailableError(absl::StrFormat(
          "cannot use %s: %s", flags.device, gpu.status().message()));
    }
    std::cerr << "Using the CPU, and no GPU: " << gpu.status().message()
              << '\n';
  }
  return nn::CpuDevice({.threads = flags.data.loader.threads});
}

}  // namespace shapeline::cli
