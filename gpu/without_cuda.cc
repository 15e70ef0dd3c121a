// The public calls of this folder in a build without CUDA, so that a program
// compiles either way.
#include <cstdlib>

#include "shapeline/gpu/cuda_device.h"
#include "shapeline/gpu/uploader.h"

namespace shapeline {

nn::CudaDiagnosis nn::DiagnoseCuda(const CudaOptions& /*options*/) {
  return {CudaProblem::kBuiltWithoutCuda, "this program was built without CUDA",
          "install the CUDA toolkit (12 or later) and cuDNN 9, and build it "
          "again with -DSHAPELINE_WITH_CUDA=ON"};
}

absl::StatusOr<nn::Device> nn::CudaDevice(const CudaOptions& options) {
  return DiagnoseCuda(options).status();
}

int nn::CudaDeviceCount() { return 0; }

absl::StatusOr<Uploader> Uploader::Create(const UploaderOptions& /*options*/) {
  return nn::DiagnoseCuda().status();
}

// There is never an Uploader or a DeviceBatch to call these on.
absl::StatusOr<DeviceBatch> Uploader::Upload(const Batch& /*batch*/) {
  std::abort();
}
const Batch& DeviceBatch::host() const { std::abort(); }
absl::StatusOr<DeviceTensor> DeviceBatch::tensor(
    std::string_view /*field*/) const {
  std::abort();
}
absl::StatusOr<DeviceTensor> DeviceBatch::lengths(
    std::string_view /*field*/) const {
  std::abort();
}
absl::StatusOr<DeviceTensor> DeviceBatch::weights() const { std::abort(); }

}  // namespace shapeline
