#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/tensor.h"
#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/graph/graph.h"

namespace shapeline::nn::internal {

using TensorMap = std::map<std::string, Tensor>;

// Where each of a model's weights lies in one array of them all, which lets an
// optimizer treat them as one. Gradients and optimizer state lie alike. The
// gaps that align them hold zeros. Frozen weights come last, so the arrays of
// gradients and optimizer state end before them.
class WeightTable {
 public:
  explicit WeightTable(const Graph& graph);

  // The floats in the array, and those before the first frozen weight.
  int64_t size() const { return size_; }
  int64_t trainable_size() const { return trainable_size_; }

  // One node's weights within `all`. The gradients of frozen ones go to
  // `discarded`, which has DiscardedSize floats.
  std::vector<Variable> Of(const Node& node, const Variable& all,
                           Floats discarded) const;
  static int64_t DiscardedSize(const Node& node);

  std::vector<float> InitialValues(uint64_t seed) const;

  // Between an array of either size and tensors named `prefix` +
  // "layer.weight".
  void Split(const std::vector<float>& array, const std::string& prefix,
             TensorMap& tensors) const;
  absl::StatusOr<std::vector<float>> Gather(const TensorMap& tensors,
                                            const std::string& prefix,
                                            int64_t size) const;

  bool Contains(const std::string& name, int64_t size) const;

 private:
  struct Entry {
    std::pair<int, std::string> id;  // Its owner, and its name there.
    WeightSpec spec = {};            // Under its full name.
    int64_t offset = 0;
  };

  std::vector<Entry> entries_;
  int64_t size_ = 0;
  int64_t trainable_size_ = 0;
};

}  // namespace shapeline::nn::internal
