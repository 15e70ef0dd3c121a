// cuDNN's convolution and pooling, with channels last.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/gpu/double/handles.h"

namespace shapeline::gpu_double {
namespace {

// Two images [rows, height, width, channels], and the window between them.
struct Geometry {
  Geometry(cudnnTensorDescriptor_t x_shape, cudnnTensorDescriptor_t y_shape)
      : x(x_shape, 4), y(y_shape, 4) {
    for (const DenseTensor& each : {x, y}) {
      Require(each.extents[1] == 1 || each.strides[1] == 1,
              "channels are not last");
    }
  }

  // Calls visit(in_x, in_y, tap) with the first channel of each pair of
  // positions.
  template <typename Visit>
  void ForEachTap(const Visit& visit) const {
    for (int64_t position = 0; position < y.size / y.extents[1]; ++position) {
      const int64_t row = position / y.extents[3] / y.extents[2];
      for (int tap = 0; tap < window[0] * window[1]; ++tap) {
        const int64_t h = position / y.extents[3] % y.extents[2] * stride[0] -
                          pad[0] + int64_t{tap / window[1]} * dilation[0];
        const int64_t w = position % y.extents[3] * stride[1] - pad[1] +
                          int64_t{tap % window[1]} * dilation[1];
        if (h < 0 || h >= x.extents[2] || w < 0 || w >= x.extents[3]) continue;
        visit(((row * x.extents[2] + h) * x.extents[3] + w) * x.extents[1],
              position * y.extents[1], tap);
      }
    }
  }

  DenseTensor x;
  DenseTensor y;
  std::array<int, 2> window = {};
  std::array<int, 2> pad = {};
  std::array<int, 2> stride = {};
  std::array<int, 2> dilation = {1, 1};
};

// The suggestions, best first. All but the last are traps.
enum Algorithm : uint8_t {
  kUnsupported,
  kHalfPrecision,
  kRandom,
  kGreedy,
  kAcceptable,
  kAlgorithms
};
enum Unknown : uint8_t { kInput, kFilter, kOutput };

struct Convolution : Geometry {
  Convolution(cudnnTensorDescriptor_t x_shape, cudnnFilterDescriptor_t filter,
              cudnnConvolutionDescriptor_t descriptor,
              cudnnTensorDescriptor_t y_shape)
      : Geometry(x_shape, y_shape) {
    cudnnDataType_t type = {};
    cudnnTensorFormat_t format = {};
    cudnnConvolutionMode_t mode = {};
    int channels[2];
    REAL(cudnnGetFilter4dDescriptor, filter, &type, &format, &channels[0],
         &channels[1], &window[0], &window[1]);
    REAL(cudnnGetConvolution2dDescriptor, descriptor, &pad[0], &pad[1],
         &stride[0], &stride[1], &dilation[0], &dilation[1], &mode, &type);
    REAL(cudnnGetConvolutionMathType, descriptor, &math);
    std::array<int, 4> out = {};
    REAL(cudnnGetConvolution2dForwardOutputDim, descriptor, x_shape, filter,
         &out[0], &out[1], &out[2], &out[3]);
    Require(out == y.extents,
            "the output has other extents than the convolution gives");
    Require(format == CUDNN_TENSOR_NHWC && mode == CUDNN_CROSS_CORRELATION,
            "the filter is turned or flipped");
  }

  int64_t weights() const {
    return int64_t{y.extents[1]} * window[0] * window[1] * x.extents[1];
  }

  size_t WorkBytes(int algorithm, Unknown unknown) const {
    Require(algorithm != kUnsupported, "the algorithm is not supported");
    return algorithm == kGreedy ? size_t{1} << 40
                                : UnevenBytes(y.size / 2, unknown);
  }

  // Each of the three is a sum of products of the other two.
  std::vector<double> Solve(Unknown unknown,
                            const std::array<const void*, 3>& buffers) const {
    const std::array<int64_t, 3> sizes = {x.size, weights(), y.size};
    std::array<std::vector<double>, 3> all;
    for (int i = 0; i < 3; ++i) {
      all[i].resize(sizes[i]);
      for (int64_t j = 0; i != unknown && j < sizes[i]; ++j) {
        const float value = static_cast<const float*>(buffers[i])[j];
        all[i][j] = math == CUDNN_FMA_MATH ? value : Tf32(value);
      }
    }
    const int64_t width = x.extents[1];
    ForEachTap([&](int64_t in_x, int64_t in_y, int tap) {
      for (int64_t out = 0; out < y.extents[1]; ++out) {
        double* const input = &all[kInput][in_x];
        double* const filter =
            &all[kFilter][(out * window[0] * window[1] + tap) * width];
        double& output = all[kOutput][in_y + out];
        if (unknown == kOutput) {
          output += std::transform_reduce(input, input + width, filter, 0.0);
          continue;
        }
        const auto [to, from] = unknown == kInput ? std::pair(input, filter)
                                                  : std::pair(filter, input);
        const double factor = output;
        for (int64_t i = 0; i < width; ++i) to[i] += factor * from[i];
      }
    });
    return all[unknown];
  }

  cudnnMathType_t math = {};
};

struct Shapes {
  cudnnTensorDescriptor_t x;
  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t descriptor;
  cudnnTensorDescriptor_t y;

  Convolution Read() const { return {x, filter, descriptor, y}; }
};

template <typename Result>
cudnnStatus_t Suggest(cudnnHandle_t handle, Shapes shapes, int room, int* count,
                      Result* results) {
  return CudnnCall(handle, [&](Machine& machine, cudaStream_t /*stream*/) {
    shapes.Read();
    ++machine.heuristics;
    *count = std::min<int>(room, kAlgorithms);
    for (int i = 0; i < *count; ++i) {
      results[i] = {};
      results[i].algo = static_cast<decltype(results[i].algo)>(i);
      results[i].status =
          i == kUnsupported ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
      results[i].determinism =
          i == kRandom ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC;
      results[i].mathType = i == kHalfPrecision
                                ? CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION
                                : CUDNN_DEFAULT_MATH;
    }
  });
}

cudnnStatus_t Measure(cudnnHandle_t handle, Shapes shapes, Unknown unknown,
                      int algorithm, size_t* bytes) {
  if (Machine::Get().queries_run_out_of_memory) {
    return CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  }
  return CudnnCall(handle, [&](Machine& /*machine*/, cudaStream_t /*stream*/) {
    *bytes = shapes.Read().WorkBytes(algorithm, unknown);
  });
}

float Scalar(const void* value) { return *static_cast<const float*>(value); }

cudnnStatus_t Convolve(cudnnHandle_t handle, Shapes shapes, Unknown unknown,
                       int algorithm, std::array<const void*, 3> buffers,
                       const void* alpha, const void* beta, void* work,
                       size_t work_bytes) {
  return CudnnCall(handle, [&](Machine& machine, cudaStream_t stream) {
    const Convolution convolution = shapes.Read();
    Require(algorithm == kAcceptable,
            "the algorithm is inexact, random or greedy");
    const Region space = RequireSpace(work, work_bytes,
                                      convolution.WorkBytes(algorithm, unknown),
                                      "the workspace");
    const std::array<Region, 3> all = {
        {{buffers[kInput], convolution.x.bytes()},
         {buffers[kFilter], sizeof(float) * convolution.weights()},
         {buffers[kOutput], convolution.y.bytes()}}};
    machine.RequireMemory({all[unknown], space},
                          {all[(unknown + 1) % 3], all[(unknown + 2) % 3]});
    machine.Enqueue(stream, [=, alpha = Scalar(alpha), beta = Scalar(beta)] {
      Poison(space);
      Blend(alpha, convolution.Solve(unknown, buffers), beta,
            const_cast<void*>(buffers[unknown]));
    });
  });
}

struct MaxPool : Geometry {
  MaxPool(cudnnPoolingDescriptor_t pool, cudnnTensorDescriptor_t x_shape,
          cudnnTensorDescriptor_t y_shape)
      : Geometry(x_shape, y_shape) {
    cudnnPoolingMode_t mode = {};
    REAL(cudnnGetPooling2dDescriptor, pool, &mode, &nan, &window[0], &window[1],
         &pad[0], &pad[1], &stride[0], &stride[1]);
    std::array<int, 4> out = {};
    REAL(cudnnGetPooling2dForwardOutputDim, pool, x_shape, &out[0], &out[1],
         &out[2], &out[3]);
    Require(out == y.extents,
            "the output has other extents than the pool gives");
    Require(mode == CUDNN_POOLING_MAX_DETERMINISTIC && pad == std::array{0, 0},
            "the pool is random or padded");
  }

  std::vector<double> Forward(const float* in) const {
    std::vector<double> out(y.size, -INFINITY);
    ForEachTap([&](int64_t in_x, int64_t in_y, int /*tap*/) {
      for (int i = 0; i < x.extents[1]; ++i) {
        const float value = in[in_x + i];
        if (value > out[in_y + i] ||
            (nan == CUDNN_PROPAGATE_NAN && std::isnan(value)))
          out[in_y + i] = value;
      }
    });
    return out;
  }

  std::vector<double> Backward(const float* in, const float* out,
                               const float* dout) const {
    std::vector<double> din(x.size);
    std::vector<bool> found(y.size);
    ForEachTap([&](int64_t in_x, int64_t in_y, int /*tap*/) {
      for (int i = 0; i < x.extents[1]; ++i) {
        if (found[in_y + i] || in[in_x + i] != out[in_y + i]) continue;
        found[in_y + i] = true;
        din[in_x + i] += dout[in_y + i];
      }
    });
    return din;
  }

  cudnnNanPropagation_t nan = {};
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): cuDNN's names.
extern "C" {

using Tensor = cudnnTensorDescriptor_t;
using Filter = cudnnFilterDescriptor_t;
using Descriptor = cudnnConvolutionDescriptor_t;

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(
    cudnnHandle_t handle, Tensor x, Filter w, Descriptor descriptor, Tensor y,
    int room, int* count, cudnnConvolutionFwdAlgoPerf_t* results) {
  return Suggest(handle, {x, w, descriptor, y}, room, count, results);
}
cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(
    cudnnHandle_t handle, Filter w, Tensor y, Descriptor descriptor, Tensor x,
    int room, int* count, cudnnConvolutionBwdDataAlgoPerf_t* results) {
  return Suggest(handle, {x, w, descriptor, y}, room, count, results);
}
cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    cudnnHandle_t handle, Tensor x, Tensor y, Descriptor descriptor, Filter w,
    int room, int* count, cudnnConvolutionBwdFilterAlgoPerf_t* results) {
  return Suggest(handle, {x, w, descriptor, y}, room, count, results);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, Tensor x, Filter w, Descriptor descriptor, Tensor y,
    cudnnConvolutionFwdAlgo_t algorithm, size_t* bytes) {
  return Measure(handle, {x, w, descriptor, y}, kOutput, algorithm, bytes);
}
cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, Filter w, Tensor y, Descriptor descriptor, Tensor x,
    cudnnConvolutionBwdDataAlgo_t algorithm, size_t* bytes) {
  return Measure(handle, {x, w, descriptor, y}, kInput, algorithm, bytes);
}
cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t handle, Tensor x, Tensor y, Descriptor descriptor, Filter w,
    cudnnConvolutionBwdFilterAlgo_t algorithm, size_t* bytes) {
  return Measure(handle, {x, w, descriptor, y}, kFilter, algorithm, bytes);
}

cudnnStatus_t cudnnConvolutionForward(
    cudnnHandle_t handle, const void* alpha, Tensor x_shape, const void* x,
    Filter w_shape, const void* w, Descriptor descriptor,
    cudnnConvolutionFwdAlgo_t algorithm, void* work, size_t bytes,
    const void* beta, Tensor y_shape, void* y) {
  return Convolve(handle, {x_shape, w_shape, descriptor, y_shape}, kOutput,
                  algorithm, {x, w, y}, alpha, beta, work, bytes);
}
cudnnStatus_t cudnnConvolutionBackwardData(
    cudnnHandle_t handle, const void* alpha, Filter w_shape, const void* w,
    Tensor y_shape, const void* dy, Descriptor descriptor,
    cudnnConvolutionBwdDataAlgo_t algorithm, void* work, size_t bytes,
    const void* beta, Tensor x_shape, void* dx) {
  return Convolve(handle, {x_shape, w_shape, descriptor, y_shape}, kInput,
                  algorithm, {dx, w, dy}, alpha, beta, work, bytes);
}
cudnnStatus_t cudnnConvolutionBackwardFilter(
    cudnnHandle_t handle, const void* alpha, Tensor x_shape, const void* x,
    Tensor y_shape, const void* dy, Descriptor descriptor,
    cudnnConvolutionBwdFilterAlgo_t algorithm, void* work, size_t bytes,
    const void* beta, Filter w_shape, void* dw) {
  return Convolve(handle, {x_shape, w_shape, descriptor, y_shape}, kFilter,
                  algorithm, {x, dw, dy}, alpha, beta, work, bytes);
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle,
                                  cudnnPoolingDescriptor_t descriptor,
                                  const void* alpha, Tensor x_shape,
                                  const void* x, const void* beta,
                                  Tensor y_shape, void* y) {
  return CudnnCall(handle, [&](Machine& machine, cudaStream_t stream) {
    const MaxPool pool(descriptor, x_shape, y_shape);
    machine.RequireMemory({{y, pool.y.bytes()}}, {{x, pool.x.bytes()}});
    machine.Enqueue(stream, [=, alpha = Scalar(alpha), beta = Scalar(beta)] {
      Blend(alpha, pool.Forward(static_cast<const float*>(x)), beta, y);
    });
  });
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle,
                                   cudnnPoolingDescriptor_t descriptor,
                                   const void* alpha, Tensor y_shape,
                                   const void* y, Tensor dy_shape,
                                   const void* dy, Tensor x_shape,
                                   const void* x, const void* beta,
                                   Tensor dx_shape, void* dx) {
  return CudnnCall(handle, [&](Machine& machine, cudaStream_t stream) {
    const MaxPool pool(descriptor, x_shape, y_shape);
    const MaxPool gradients(descriptor, dx_shape, dy_shape);
    Require(pool.x.extents == gradients.x.extents,
            "the gradients have other extents");
    machine.RequireMemory(
        {{dx, pool.x.bytes()}},
        {{x, pool.x.bytes()}, {y, pool.y.bytes()}, {dy, pool.y.bytes()}});
    machine.Enqueue(stream, [=, alpha = Scalar(alpha), beta = Scalar(beta)] {
      Blend(alpha,
            pool.Backward(static_cast<const float*>(x),
                          static_cast<const float*>(y),
                          static_cast<const float*>(dy)),
            beta, dx);
    });
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace shapeline::gpu_double
