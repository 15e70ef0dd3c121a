#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/train/internal/backend/cpu/kernels/matrix.h"
#include "shapeline/train/internal/backend/descriptors.h"

namespace shapeline::nn::internal::cpu {

// An order for a batch's real steps, in which a recurrence touches no padding.
// Rows are sorted longest first and dealt to partitions, each one thread's
// work. Within a partition, the rows that reach a step lie side by side, and
// are the first rows of the step before.
class Packing {
 public:
  // One step of one partition.
  struct Slice {
    int64_t first = 0;
    int64_t rows = 0;
  };
  struct Partition {
    int64_t first_state_row = 0;  // The rows of the partitions before it.
    std::vector<int64_t> rows = {};
    std::vector<Slice> slices = {};
  };

  Packing(const Extents& extents, int64_t directions);

  const std::vector<Partition>& partitions() const { return partitions_; }
  int64_t size() const { return std::ssize(padded_positions_); }

  // The real steps of a [rows, steps, width], in this order.
  Matrix Of(Floats padded, int64_t width) const {
    return {
        padded.address(), {size(), width, padded_positions_.data()}, {width}};
  }

 private:
  std::vector<Partition> partitions_;
  std::vector<int64_t> padded_positions_;
};

}  // namespace shapeline::nn::internal::cpu
