#include "shapeline/gpu/cuda_device.h"

#include "shapeline/gpu/internal/backend/cuda_backend.h"
#include "shapeline/gpu/internal/runtime/start_up.h"

namespace shapeline::nn {

absl::StatusOr<Device> CudaDevice(const CudaOptions& options) {
  internal::cuda::StartUp start = internal::cuda::Start(options);
  SL_RETURN_IF_ERROR(start.diagnosis.status());
  return Device(
      std::make_shared<internal::cuda::CudaBackend>(std::move(start.queue)));
}

CudaDiagnosis DiagnoseCuda(const CudaOptions& options) {
  return internal::cuda::Start(options).diagnosis;
}

int CudaDeviceCount() { return internal::cuda::CheckDriver(0).devices; }

}  // namespace shapeline::nn
