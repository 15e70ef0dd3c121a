#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/train/internal/descriptors.h"

namespace shapeline::nn::internal::cpu {

// An order for a batch's real steps, in which a recurrence touches no padding.
// Rows are sorted longest first and dealt into groups, each one thread's work.
// Within a group, the rows that reach a step lie side by side, and are the
// first rows of the step before.
class Packing {
 public:
  // One step of one group.
  struct Slice {
    int64_t first = 0;
    int64_t rows = 0;
  };
  using Group = std::vector<Slice>;

  explicit Packing(const Extents& extents);

  const std::vector<Group>& groups() const { return groups_; }
  int64_t size() const { return std::ssize(padded_places_); }

  // Between [rows, steps, width] and [size(), width].
  void Pack(int64_t width, const float* padded, float* packed) const;
  void AddUnpacked(int64_t width, const float* packed, float* padded) const;

 private:
  std::vector<Group> groups_;
  std::vector<int64_t> padded_places_;
};

}  // namespace shapeline::nn::internal::cpu
