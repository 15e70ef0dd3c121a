#include <cuda_runtime.h>

#include <algorithm>

#include "shapeline/gpu/internal/kernels/for_each.h"

namespace shapeline::nn::internal::cuda {
namespace {

template <typename Kernel>
__global__ void Run(int64_t count, const Kernel kernel) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
       i += stride) {
    kernel(i);
  }
}

}  // namespace

template <typename Kernel>
cudaError_t ForEach(cudaStream_t stream, int64_t count, const Kernel& kernel) {
  // Few indices often mean long loops, which small blocks spread over the card.
  const unsigned threads = count < (1 << 16) ? 64 : 256;
  const auto blocks = static_cast<unsigned>(
      std::min<int64_t>((count + threads - 1) / threads, 1 << 20));
  void* arguments[] = {&count, const_cast<Kernel*>(&kernel)};
  // Unlike <<<>>>, it gives its own status and leaves the user's last error.
  return cudaLaunchKernel(Run<Kernel>, blocks, threads, arguments, 0, stream);
}

SL_INSTANTIATE_KERNELS;

}  // namespace shapeline::nn::internal::cuda
