// The libraries' results, as statuses that name the call.
#pragma once

#include <cuda_runtime_api.h>

#include "absl/status/status.h"
#include "shapeline/gpu/internal/runtime/libraries.h"
#include "shapeline/train/internal/errors.h"

// SL_CUDA(cudaMalloc, &memory, bytes) calls the runtime, and SL_API a function
// of Libraries.
#define SL_CUDA(name, ...) \
  ::shapeline::nn::internal::cuda::Checked(name(__VA_ARGS__), #name)
#define SL_API(name, ...)                   \
  ::shapeline::nn::internal::cuda::Checked( \
      ::shapeline::nn::internal::cuda::Api().name(__VA_ARGS__), #name)

namespace shapeline::nn::internal::cuda {

// The code is kResourceExhausted where memory is the cause, and kUnimplemented
// where the GPU's architecture is.
absl::Status Checked(cudaError_t result, const char* call);
absl::Status Checked(cudnnStatus_t result, const char* call);
absl::Status Checked(cublasStatus_t result, const char* call);

}  // namespace shapeline::nn::internal::cuda
