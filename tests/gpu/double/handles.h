// What the double's cuDNN and cuBLAS calls share.
#pragma once

#include <cudnn.h>

#include <array>
#include <cstdint>
#include <vector>

#include "tests/gpu/double/machine.h"

// A function of the real cuDNN, which must succeed.
#define REAL(name, ...)                                                       \
  ::shapeline::gpu_double::Require(                                           \
      reinterpret_cast<decltype(&(name))>(::shapeline::gpu_double::RealCudnn( \
          #name))(__VA_ARGS__) == CUDNN_STATUS_SUCCESS,                       \
      #name " failed")

namespace shapeline::gpu_double {

void* RealCudnn(const char* name);

// Behind a handle, which is itself a page that cannot be read. So a real call
// that needs a device crashes.
struct Session {
  int gpu = 0;
  cudaStream_t stream = nullptr;
  bool tf32 = false;  // For cuBLAS.
};
Session& SessionOf(const void* handle);

template <typename Body>
cudnnStatus_t CudnnCall(cudnnHandle_t handle, const Body& body) {
  return Call(CUDNN_STATUS_BAD_PARAM, [&](Machine& machine) {
    body(machine, SessionOf(handle).stream);
  });
}

// Of floats, neither overlapping nor with gaps.
struct DenseTensor {
  DenseTensor(cudnnTensorDescriptor_t descriptor, int rank);

  size_t bytes() const { return sizeof(float) * size; }

  std::array<int, 4> extents = {};
  std::array<int, 4> strides = {};
  int64_t size = 1;
};

// Grows with `numbers`, but not steadily.
size_t UnevenBytes(int64_t numbers, int64_t salt);

// The workspace is as large as asked for. It comes back as a region to poison.
Region RequireSpace(void* space, size_t given, size_t needed, const char* name);

// Sets to[i] = alpha * from[i] + beta * to[i], without reading it if beta is 0.
void Blend(float alpha, const std::vector<double>& from, float beta, void* to);

}  // namespace shapeline::gpu_double
