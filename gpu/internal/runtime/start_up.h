#pragma once

#include <memory>

#include "shapeline/gpu/cuda_device.h"
#include "shapeline/gpu/internal/runtime/queue.h"

namespace shapeline::nn::internal::cuda {

// Checks the driver, and that it has this GPU. It needs no other library.
CudaDiagnosis CheckDriver(int index);

struct StartUp {
  CudaDiagnosis diagnosis;
  std::unique_ptr<Queue> queue;  // Null if there is a problem.
};

// That, and then the libraries, the memory and a first kernel.
StartUp Start(const CudaOptions& options);

}  // namespace shapeline::nn::internal::cuda
