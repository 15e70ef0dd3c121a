#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/tensor.h"
#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/graph/graph.h"

namespace shapeline::nn::internal {

using TensorMap = std::map<std::string, Tensor>;

// Where each of a model's weights lies in one array of them all, which lets an
// optimizer treat them as one. Gradients and optimizer state lie alike. The
// gaps that align them hold zeros.
class WeightTable {
 public:
  explicit WeightTable(const Graph& graph);

  // The floats in the array.
  int64_t size() const { return size_; }

  // One node's weights within `all`.
  std::vector<Variable> Of(int node, const Variable& all) const;

  std::vector<float> InitialValues(uint64_t seed) const;

  // Between the array and tensors named `prefix` + "layer.weight".
  void Split(const std::vector<float>& array, const std::string& prefix,
             TensorMap& tensors) const;
  absl::StatusOr<std::vector<float>> Gather(const TensorMap& tensors,
                                            const std::string& prefix) const;

  bool Contains(const std::string& name) const;

 private:
  struct Entry {
    int node = 0;
    WeightSpec spec = {};  // Under its full name.
    int64_t offset = 0;
  };

  std::vector<Entry> entries_;
  int64_t size_ = 0;
};

}  // namespace shapeline::nn::internal
