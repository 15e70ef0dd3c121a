// Training on an NVIDIA GPU. These calls exist in every build, and never end
// the process: without CUDA, a driver or cuDNN they say so.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/train/device.h"

namespace shapeline::nn {

struct CudaOptions {
  // Among the GPUs that CUDA shows to this process.
  int index = 0;
  // Round the inputs of matrix multiplications to 10 bits of mantissa, which is
  // faster from Ampere on. Without it, results are the CPU's but for rounding.
  bool tf32 = false;
};

// Takes the GPU's memory only as its trainers need it. Their calls make it the
// thread's current CUDA device. The error is DiagnoseCuda's status.
absl::StatusOr<Device> CudaDevice(const CudaOptions& options = {});

enum class CudaProblem : uint8_t {
  kNone,
  kBuiltWithoutCuda,
  kNoDriver,
  kDriverTooOld,
  kNoDevice,
  kLibraryMissing,
  kVersionMismatch,
  kNoFreeMemory,
  kOther,
};

struct CudaDiagnosis {
  // The first that was met.
  CudaProblem problem = CudaProblem::kNone;
  std::string cause = {};
  std::string remedy = {};
  // How many GPUs the driver shows.
  int devices = 0;
  // What was found until then, for people, as {"cuDNN", "9.19.0 in /usr/lib"}.
  std::vector<std::pair<std::string, std::string>> facts = {};

  // kUnavailable with the cause and the remedy, or ok.
  absl::Status status() const {
    return problem == CudaProblem::kNone
               ? absl::OkStatus()
               : absl::UnavailableError(cause + "; " + remedy);
  }
};

// Whether CudaDevice would succeed, and if not, why.
CudaDiagnosis DiagnoseCuda(const CudaOptions& options = {});

// How many GPUs the driver shows; 0 if there is none. It takes no GPU's memory.
int CudaDeviceCount();

}  // namespace shapeline::nn
