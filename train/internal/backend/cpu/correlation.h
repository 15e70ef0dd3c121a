#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/train/internal/backend/cpu/workers.h"
#include "shapeline/train/internal/backend/descriptors.h"

namespace shapeline::nn::internal::cpu {

// How one axis of a correlation moves. Its i-th position is first + i * pitch
// in the target, and reads the source at i * stride + each tap's shift.
struct CorrelationAxis {
  struct Tap {
    int64_t index = 0;  // In the kernel.
    int64_t shift = 0;
  };

  int64_t first = 0;
  int64_t pitch = 1;
  int64_t stride = 1;
  std::vector<Tap> taps = {};
};

// The distances in a filter between its neighbours of each kind.
struct FilterStrides {
  int64_t target_channel = 0;
  int64_t source_channel = 0;
  int64_t step_tap = 0;
};

// A matrix multiplication of a source's patches and a filter, for the real
// positions of a target. Patches are read where they lie, so the source must
// have margins of zeros. A convolution is one, and the gradient of its input is
// one for each phase of the stride.
class Correlation {
 public:
  // The extents must outlive it.
  Correlation(const Extents& source, const Extents& target,
              CorrelationAxis steps, CorrelationAxis columns,
              const FilterStrides& strides);

  // target = patches * filter + addend.
  void Apply(Workers& workers, Floats source, Floats filter, Floats target,
             Addend addend) const;

  // filter += transposed patches * target.
  void AddToFilter(Workers& workers, Floats source, Floats target,
                   Floats filter, Floats scratch) const;
  static int64_t FilterScratch(int64_t filter_size);

 private:
  // Calls `body(patches, positions of the target)` for blocks of [begin, end).
  void ForEachBlock(
      int64_t begin, int64_t end, Floats source, Floats target,
      absl::FunctionRef<void(const Matrix&, const Matrix&)> body) const;
  Matrix FilterMatrix(Floats filter) const;

  const Extents* source_;
  const Extents* target_;
  CorrelationAxis steps_;
  CorrelationAxis columns_;
  int64_t target_channel_stride_;
  // For each number of a patch, its offset in the source and in the filter.
  std::vector<int64_t> in_source_;
  std::vector<int64_t> in_filter_;
  // How many positions the rows before each have, and then all the rows.
  std::vector<int64_t> firsts_ = {0};
};

}  // namespace shapeline::nn::internal::cpu
