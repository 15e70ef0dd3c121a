#include <gmock/gmock.h>

#include "shapeline/gpu/cuda_device.h"
#include "shapeline/gpu/uploader.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline {
namespace {

using testing::FailsWith;

TEST(WithoutCudaTest, EveryWayToAGpuSaysSo) {
  EXPECT_EQ(nn::DiagnoseCuda().problem, nn::CudaProblem::kBuiltWithoutCuda);
  EXPECT_EQ(nn::CudaDeviceCount(), 0);
  EXPECT_THAT(nn::CudaDevice(),
              FailsWith("built without CUDA", "-DSHAPELINE_WITH_CUDA=ON"));
  EXPECT_THAT(Uploader::Create(), FailsWith("built without CUDA"));
}

}  // namespace
}  // namespace shapeline
