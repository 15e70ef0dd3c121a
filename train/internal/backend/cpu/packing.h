#pragma once

#include <cstdint>
#include <vector>

#include "shapeline/train/internal/backend/cpu/kernels/matrix.h"
#include "shapeline/train/internal/backend/descriptors.h"

namespace shapeline::nn::internal::cpu {

// An order for a batch's real steps, in which a recurrence touches no padding.
// Rows are sorted longest first and dealt to teams, each one thread's work.
// Within a team, the rows that reach a step lie side by side, and are the first
// rows of the step before.
class Packing {
 public:
  // One step of one team.
  struct Slice {
    int64_t first = 0;
    int64_t rows = 0;
  };
  struct Team {
    int64_t first_seat = 0;  // The rows of the teams before it.
    std::vector<int64_t> rows = {};
    std::vector<Slice> slices = {};
  };

  Packing(const Extents& extents, int64_t directions);

  const std::vector<Team>& teams() const { return teams_; }
  int64_t size() const { return std::ssize(padded_places_); }

  // The real steps of a [rows, steps, width], in this order.
  Matrix Of(Floats padded, int64_t width) const {
    return {padded.address(), {size(), width, padded_places_.data()}, {width}};
  }

 private:
  std::vector<Team> teams_;
  std::vector<int64_t> padded_places_;
};

}  // namespace shapeline::nn::internal::cpu
