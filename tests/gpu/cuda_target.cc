#include <cstdlib>
#include <string>

#include "shapeline/gpu/cuda_device.h"
#include "shapeline/testing/status_matchers.h"
#include "tests/train/fixtures.h"

namespace shapeline::nn::fixtures {

Device TestDevice(int /*threads*/) {
  const char* const rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
  return testing::Unwrap(
      CudaDevice({.index = rank != nullptr ? std::stoi(rank) : 0}));
}

}  // namespace shapeline::nn::fixtures
