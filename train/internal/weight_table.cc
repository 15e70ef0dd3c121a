#include "shapeline/train/internal/weight_table.h"

#include <algorithm>
#include <cmath>

#include "shapeline/pipeline/internal/hash.h"
#include "shapeline/pipeline/random.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {

WeightTable::WeightTable(const Graph& graph) {
  for (const int node : graph.Ancestry({graph.output})) {
    for (WeightSpec weight : graph.nodes[node].weights) {
      weight.name = Cat(graph.nodes[node].spec.name, '.', weight.name);
      entries_.push_back({.node = node, .spec = weight, .offset = size_});
      size_ += Aligned(weight.shape.elements());
    }
  }
}

std::vector<Variable> WeightTable::Of(int node, const Variable& all) const {
  std::vector<Variable> weights;
  for (const Entry& entry : entries_) {
    if (entry.node != node) continue;
    weights.push_back({all.values + entry.offset, all.gradient + entry.offset});
  }
  return weights;
}

std::vector<float> WeightTable::InitialValues(uint64_t seed) const {
  std::vector<float> array(size_);
  for (const auto& [node, spec, offset] : entries_) {
    Random random(seed, {shapeline::internal::HashOf("weight", spec.name)});
    const double bound = 1 / std::sqrt(static_cast<double>(spec.fan_in));
    std::generate_n(array.begin() + offset, spec.shape.elements(), [&] {
      return static_cast<float>(random.Uniform(-bound, bound));
    });
  }
  return array;
}

void WeightTable::Split(const std::vector<float>& array,
                        const std::string& prefix, TensorMap& tensors) const {
  for (const auto& [node, spec, offset] : entries_) {
    tensors[prefix + spec.name] = Tensor(TensorRef{
        .data = reinterpret_cast<const std::byte*>(array.data() + offset),
        .shape = spec.shape});
  }
}

absl::StatusOr<std::vector<float>> WeightTable::Gather(
    const TensorMap& tensors, const std::string& prefix) const {
  std::vector<float> array(size_);
  for (const auto& [node, spec, offset] : entries_) {
    const std::string name = prefix + spec.name;
    const auto found = tensors.find(name);
    if (found == tensors.end()) return Invalid(Quote(name), " is missing");
    const TensorRef tensor = found->second.ref();
    if (tensor.dtype != DType::kF32 || tensor.shape != spec.shape) {
      return Invalid(Quote(name), " should be f32", spec.shape, ", but is ",
                     tensor.dtype, tensor.shape);
    }
    std::copy_n(reinterpret_cast<const float*>(tensor.data),
                spec.shape.elements(), array.begin() + offset);
  }
  return array;
}

bool WeightTable::Contains(const std::string& name) const {
  return std::ranges::any_of(
      entries_, [&](const Entry& entry) { return entry.spec.name == name; });
}

}  // namespace shapeline::nn::internal
