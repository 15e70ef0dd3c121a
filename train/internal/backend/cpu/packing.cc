#include "shapeline/train/internal/backend/cpu/packing.h"

#include <algorithm>
#include <numeric>

#include "shapeline/train/internal/backend/backend.h"

namespace shapeline::nn::internal::cpu {
namespace {

// Enough rows to repay a pass over the recurrent weights.
constexpr int64_t kPartitionRows = 18;

int64_t CountPartitions(int64_t rows, int64_t directions) {
  const int64_t partitions = CeilDivide(rows, kPartitionRows);
  // An odd number of tasks would leave one of two threads idle.
  return std::min(rows, partitions + partitions * directions % 2);
}

}  // namespace

Packing::Packing(const Extents& extents, int64_t directions)
    : partitions_(CountPartitions(extents.rows, directions)) {
  const std::vector<int64_t>& lengths = extents.lengths;
  std::vector<int64_t> order(extents.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](int64_t a, int64_t b) {
    return lengths[a] != lengths[b] ? lengths[a] > lengths[b] : a < b;
  });
  for (size_t i = 0; i < order.size(); ++i) {
    partitions_[i % partitions_.size()].rows.push_back(order[i]);
  }

  padded_positions_.reserve(extents.real_positions());
  int64_t state_rows = 0;
  for (Partition& partition : partitions_) {
    partition.first_state_row = state_rows;
    state_rows += std::ssize(partition.rows);
    absl::Span<const int64_t> rows = partition.rows;
    for (int64_t step = 0; step < lengths[rows.front()]; ++step) {
      while (lengths[rows.back()] <= step) rows.remove_suffix(1);
      partition.slices.push_back({.first = size(), .rows = std::ssize(rows)});
      for (const int64_t row : rows) {
        padded_positions_.push_back(row * extents.steps + step);
      }
    }
  }
}

}  // namespace shapeline::nn::internal::cpu
