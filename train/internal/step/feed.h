// How the fields of a batch become a model's inputs.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/train/internal/graph/graph.h"

namespace shapeline::nn::internal {

// Some adjacent rows of a batch, without their values.
struct Feed {
  // All its rows, for the inputs among the nodes `order`. Their fields must fit
  // the model.
  static absl::StatusOr<Feed> Of(const Graph& graph,
                                 absl::Span<const int> order,
                                 const BatchLayout& batch);

  // Makes a row filler.
  void Drop(int64_t row);
  // Some of the rows, padded only to the longest of them.
  Feed Slice(const Graph& graph, int64_t first, int64_t count) const;

  int64_t rows() const { return std::ssize(weights); }
  int64_t real_rows() const;

  int64_t first_row = 0;
  std::vector<float> weights = {};
  // By node. Those of layers, and of inputs that are not needed, have no rows.
  std::vector<Extents> inputs = {};
};

// These take a field of the whole batch, and give the slice of it with the
// extents `slice` that starts at `first_row`, with zeros in its padding.
std::vector<int32_t> ReadIds(const TensorRef& field, int64_t first_row,
                             const Extents& slice);
std::vector<float> ReadFloats(const TensorRef& field, int64_t first_row,
                              const Extents& slice);
void UploadFloats(Backend& backend, const TensorRef& field, int64_t first_row,
                  const Operand& slice);

// The same, from a copy on the device of a whole field of this shape.
void CopyFloats(Backend& backend, ConstFloats field, const Shape& shape,
                int64_t first_row, const Operand& slice);

// The reverse, into a tensor that starts as zeros.
absl::Status DownloadFloats(Backend& backend, const Operand& slice,
                            int64_t first_row, const MutableTensorRef& whole);

}  // namespace shapeline::nn::internal
