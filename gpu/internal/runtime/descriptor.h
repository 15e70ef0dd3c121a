// Owners of cuDNN's descriptors, which are host memory.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>

#include "absl/status/statusor.h"
#include "shapeline/gpu/internal/runtime/checked.h"

namespace shapeline::nn::internal::cuda {

template <typename Handle, auto Create, auto Destroy>
class Descriptor {
 public:
  // Null if the host is out of memory, which the call that sets it reports.
  Descriptor() {
    Handle handle = nullptr;
    (Api().*Create)(&handle);
    handle_.reset(handle);
  }

  Handle get() const { return handle_.get(); }

 private:
  struct Deleter {
    void operator()(Handle handle) const { (Api().*Destroy)(handle); }
  };

  std::unique_ptr<std::remove_pointer_t<Handle>, Deleter> handle_;
};

#define SL_DESCRIPTOR(Kind)                             \
  Descriptor<cudnn##Kind##Descriptor_t,                 \
             &Libraries::cudnnCreate##Kind##Descriptor, \
             &Libraries::cudnnDestroy##Kind##Descriptor>

using TensorDescriptor = SL_DESCRIPTOR(Tensor);

// cuDNN counts in int, and some of its kernels index in it too.
inline constexpr int64_t kMaxCudnnNumbers = (int64_t{1} << 31) - 1;

// Says so if a tensor has more.
inline absl::Status CheckNumbers(int64_t numbers) {
  if (numbers <= kMaxCudnnNumbers) return absl::OkStatus();
  return absl::OutOfRangeError(Cat("cuDNN takes at most ", kMaxCudnnNumbers,
                                   " numbers at once, and not ", numbers));
}

// Of a dense [a, b, c].
inline absl::Status Describe(const TensorDescriptor& tensor, int a, int b,
                             int c) {
  const int extents[] = {a, b, c};
  const int strides[] = {b * c, c, 1};
  return SL_API(cudnnSetTensorNdDescriptor, tensor.get(), CUDNN_DATA_FLOAT, 3,
                extents, strides);
}

}  // namespace shapeline::nn::internal::cuda
