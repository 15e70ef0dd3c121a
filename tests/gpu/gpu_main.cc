// Runs the suite on a real GPU, or else exits with ctest's status for a skip.
#include <gmock/gmock.h>

#include <iostream>

#include "shapeline/gpu/internal/backend/cuda_backend.h"
#include "shapeline/gpu/internal/runtime/start_up.h"
#include "shapeline/testing/status_matchers.h"
#include "shapeline/train/internal/backend/ranks.h"

#ifdef SHAPELINE_NCCL
namespace shapeline::nn::internal {

// One GPU has room for just one rank.
TEST(CudnnNcclTest, TheRealLibrarySumsOverOneRank) {
  cuda::CudaBackend backend(cuda::Start({}).queue);
  Ranks alone;
  const std::unique_ptr<DeviceAllReduce> sum =
      testing::Unwrap(backend.MakeAllReduce(alone));
  const Buffer memory = testing::Unwrap(backend.Allocate(1));
  float value = 3;
  backend.Upload({reinterpret_cast<const std::byte*>(&value), sizeof(value)},
                 memory.data().As<std::byte>());
  EXPECT_THAT(sum->Start(memory.data(), 1), testing::IsOk());
  EXPECT_THAT(sum->Finish(), testing::IsOk());
  value = 0;
  EXPECT_THAT(backend.Download(memory.data(), absl::MakeSpan(&value, 1)),
              testing::IsOk());
  EXPECT_EQ(value, 3);
}

}  // namespace shapeline::nn::internal
#endif

int main(int argc, char** argv) {
  // CUDA does not survive the fork that this test needs.
  GTEST_FLAG_SET(filter, "-*.ARunKilledAtRandomMoments*");
  ::testing::InitGoogleMock(&argc, argv);
  const absl::Status usable = shapeline::nn::DiagnoseCuda().status();
  if (usable.ok()) return RUN_ALL_TESTS();
  std::cout << "Skipped: " << usable.message() << '\n';
  return 77;
}
