#include "fixtures.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::nn::fixtures {

Device TestDevice(int threads) {
  return testing::Unwrap(CpuDevice({.threads = threads}));
}

}  // namespace shapeline::nn::fixtures
