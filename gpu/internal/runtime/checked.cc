#include "shapeline/gpu/internal/runtime/checked.h"

#include <array>

namespace shapeline::nn::internal::cuda {
namespace {

absl::Status Failure(bool of_memory, const char* call, std::string_view cause) {
  return {of_memory ? absl::StatusCode::kResourceExhausted
                    : absl::StatusCode::kInternal,
          Cat(call, " failed: ", cause)};
}

}  // namespace

absl::Status Checked(cudaError_t result, const char* call) {
  if (result == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Or the next check by any library would find it.
  if (result == cudaErrorNoKernelImageForDevice) {
    return absl::UnimplementedError("this program has no code for this GPU");
  }
  return Failure(result == cudaErrorMemoryAllocation, call,
                 cudaGetErrorString(result));
}

absl::Status Checked(cudnnStatus_t result, const char* call) {
  if (result == CUDNN_STATUS_SUCCESS) return absl::OkStatus();
  std::array<char, 512> detail = {};
  Api().cudnnGetLastErrorString(detail.data(), detail.size());
  return Failure(result == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
                 call,
                 Cat(Api().cudnnGetErrorString(result),
                     detail[0] == 0 ? "" : ", ", detail.data()));
}

absl::Status Checked(cublasStatus_t result, const char* call) {
  if (result == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return Failure(result == CUBLAS_STATUS_ALLOC_FAILED, call,
                 Api().cublasGetStatusString(result));
}

}  // namespace shapeline::nn::internal::cuda
