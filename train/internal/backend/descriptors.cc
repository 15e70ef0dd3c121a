#include "shapeline/train/internal/backend/descriptors.h"

#include <numeric>

namespace shapeline::nn::internal {

Extents Extents::Vectors(absl::Span<const float> row_weights, int64_t width) {
  Extents extents = {.rows = std::ssize(row_weights), .width = width};
  for (const float weight : row_weights) {
    extents.lengths.push_back(weight > 0 ? 1 : 0);
  }
  extents.column_lengths.assign(extents.rows, 1);
  return extents;
}

int64_t Extents::real_positions() const {
  return std::inner_product(lengths.begin(), lengths.end(),
                            column_lengths.begin(), int64_t{0});
}

Extents Extents::WithWidth(int64_t other) const {
  Extents extents = *this;
  extents.width = other;
  return extents;
}

}  // namespace shapeline::nn::internal
