#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "shapeline/gpu/cuda_device.h"
#include "shapeline/gpu/internal/kernels/for_each.h"
#include "shapeline/gpu/internal/runtime/checked.h"
#include "shapeline/gpu/internal/runtime/pinned_ring.h"
#include "shapeline/train/internal/backend/backend.h"

namespace shapeline::nn::internal::cuda {

// One stream on one GPU, with the libraries' handles for it. Once a call has
// failed, those after it do nothing, until Download has reported the failure.
class Queue {
 public:
  // Requires that the libraries are loaded.
  static absl::StatusOr<std::unique_ptr<Queue>> Create(
      const CudaOptions& options);
  ~Queue();

  const CudaOptions& options() const { return options_; }
  cudaStream_t stream() const { return stream_.get(); }
  cudnnHandle_t cudnn() const { return cudnn_; }
  cublasHandle_t cublas() const { return cublas_; }
  // cuDNN's default allows TF32.
  cudnnMathType_t math() const {
    return options_.tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH;
  }

  // Some aligned device memory, whose values any call may change.
  Floats any_memory() const { return Partials(0); }

  // Makes it the thread's current GPU.
  absl::Status Select() const { return SL_CUDA(cudaSetDevice, options_.index); }

  void Do(absl::FunctionRef<absl::Status()> calls);

  template <typename Kernel>
  void Launch(int64_t count, const Kernel& kernel) {
    if (count > 0)
      Do([&] { return SL_CUDA(ForEach, stream(), count, kernel); });
  }

  // The failure so far, which is then forgotten.
  absl::Status TakeStatus();

  // As in Backend.
  template <typename T>
  void Upload(absl::Span<const T> from, DevicePtr<T> to) {
    Do([&] {
      return ring_.Upload(stream(),
                          {reinterpret_cast<const std::byte*>(from.data()),
                           from.size() * sizeof(T)},
                          to.template As<std::byte>());
    });
  }
  absl::Status Download(ConstFloats from, absl::Span<float> to);
  void Zero(Floats x, int64_t count);

  // These last for the rest of a back end's call. A table has at most two
  // numbers for each row.
  Ints Table(const std::vector<int32_t>& numbers);
  Positions PositionsOf(const Extents& extents);

  // Adds the sum of the rows of [rows, width] to `sums`.
  void AddRows(int64_t rows, int64_t width, ConstFloats from, Floats sums) {
    Reduce(rows, width, from, sums, SumRows::Result::kAdd);
  }

  // Puts the sums of term(0) to term(count - 1) into `sums`.
  template <typename Term>
  void Sum(int64_t count, const Term& term, Floats sums,
           SumRows::Result result = SumRows::Result::kAdd) {
    const int64_t parts = std::min(count, kPartialFloats / Term::kSums);
    Launch(parts, SumTerms<Term>{term, count, parts, Partials(0)});
    Reduce(parts, Term::kSums, Partials(0), sums, result);
  }

 private:
  static constexpr int64_t kPartialFloats = int64_t{1} << 18;

  explicit Queue(const CudaOptions& options) : options_(options) {}

  absl::Status Start();
  Floats Partials(int half) const {
    return partials_.data().As<float>() + half * kPartialFloats;
  }
  void Reduce(int64_t rows, int64_t width, ConstFloats from, Floats sums,
              SumRows::Result result);

  const CudaOptions options_;
  Stream stream_;
  cudnnHandle_t cudnn_ = nullptr;
  cublasHandle_t cublas_ = nullptr;
  absl::Status status_;
  PinnedRing ring_;
  DeviceMemory partials_;

  // New tables fill the first. The second keeps the last ones, which the call
  // in progress may still use.
  std::array<DeviceMemory, 2> table_memory_;
  int64_t table_bytes_ = 0;
  std::map<std::vector<int32_t>, Ints> tables_;
};

inline Grid GridOf(const Extents& extents) {
  return {extents.rows, extents.steps, extents.columns, extents.width};
}

// Padding included.
inline int64_t PositionCount(const Extents& extents) {
  return extents.rows * extents.steps * extents.columns;
}

// The floats that hold so many bytes.
inline int64_t FloatsFor(size_t bytes) {
  return CeilDivide(static_cast<int64_t>(bytes), kFloatBytes);
}

// Hands out aligned pieces of a workspace. On a null one it only counts.
class BumpAllocator {
 public:
  explicit BumpAllocator(Floats memory) : memory_(memory) {}

  // Null for no floats.
  Floats Take(int64_t count) {
    const int64_t first = used_;
    used_ += Aligned(count);
    return memory_ && count > 0 ? memory_ + first : Floats();
  }
  int64_t used() const { return used_; }

 private:
  Floats memory_;
  int64_t used_ = 0;
};

}  // namespace shapeline::nn::internal::cuda
